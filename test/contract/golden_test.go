// Package contract pins what releases promise: the exported names, the JSON format and the checks.
// The files that it holds the code to are rewritten by
//
//	go test ./test/contract -update
//
// That adds what is new. It refuses to remove or change what was released.
package contract

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const root = "../.."

var update = flag.Bool("update", false, "rewrite the generated files")

// wantFile holds a file of the checkout to what the code gives now.
func wantFile(t *testing.T, name, want string) {
	t.Helper()
	path := filepath.Join(root, name)
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(string(got), "\n"), strings.Split(want, "\n")); diff != "" {
		t.Errorf("%s is out of date; run: go test ./test/contract -update\n%s", name, diff)
	}
}

// wantPromises is wantFile for a list that may only grow, one promise a line.
func wantPromises(t *testing.T, name string, promises []string) {
	t.Helper()
	released, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(promises)
	promises = slices.Compact(promises)
	var broken []string
	for line := range strings.Lines(string(released)) {
		promise := strings.TrimSpace(line)
		if !slices.Contains(promises, promise) {
			broken = append(broken, promise)
		}
	}
	if len(broken) > 0 {
		t.Fatalf("these lines of %s were released, and are gone or changed; restore them in the code:\n%s", name, strings.Join(broken, "\n"))
	}
	wantFile(t, name, strings.Join(promises, "\n")+"\n")
}

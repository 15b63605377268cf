// Package contract pins what releases promise: the exported names, the JSON format and the checks.
// The files that it holds the code to are rewritten by
//
//	go test ./test/contract -update
//
// Such a change may add lines. It must not remove a name or a field.
package contract

import (
	"flag"
	"os"
	"path/filepath"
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
		t.Errorf("%s is out of date; if the change only adds, run: go test ./test/contract -update\n%s", name, diff)
	}
}

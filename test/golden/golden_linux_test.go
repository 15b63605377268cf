package golden

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/test/testlab"
)

var update = flag.Bool("update", false, "rewrite the files in testdata/want")

// wantGolden holds a text to a file in testdata/want.
func wantGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", "want", name)
	if *update {
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("%s differs (-want +got); if that is intended, run: go test ./test/golden -update\n%s", path, diff)
	}
}

// forEachSaved runs a subtest for each recording in a folder of testdata.
func forEachSaved(t *testing.T, folder string, test func(t *testing.T, name, path string)) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", folder, "*.json"))
	must(t, err)
	if len(paths) == 0 {
		t.Fatalf("no recordings in testdata/%s", folder)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name, path)
		})
	}
}

func load[T any](t *testing.T, path string) T {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return decode[T](t, string(data))
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	must(t, json.Unmarshal([]byte(text), &value))
	return value
}

func encode(t *testing.T, value any) string {
	t.Helper()
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	must(t, encoder.Encode(value))
	return text.String()
}

// judgedAgain is what today's checks make of a saved report's measurements.
// It keeps the saved version, so that a new release alone changes no golden file.
func judgedAgain(saved report.Report) report.Report {
	report := checks.Evaluate(saved.Measurements)
	report.Version = saved.Version
	return report
}

// output is what a command printed, which must be no error.
func output(t *testing.T, res testlab.Result) string {
	t.Helper()
	if res.Stdout == "" {
		t.Fatalf("no output, and exit code %d: %s", res.ExitCode, res.Stderr)
	}
	return res.Stdout
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

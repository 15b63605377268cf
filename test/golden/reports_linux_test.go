package golden

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

// object is a JSON object whose values are left as they were written.
type object map[string]json.RawMessage

func TestEvaluate(t *testing.T) {
	forEachSaved(t, "reports", func(t *testing.T, name, path string) {
		report := judgedAgain(load[report.Report](t, path))
		verdicts := decode[object](t, encode(t, report))
		delete(verdicts, "measurements")
		wantGolden(t, "evaluate/"+name+".json", encode(t, verdicts))
	})
}

// show prints the verdicts as they were saved, so these files change with a renderer and never with a check.
func TestShow(t *testing.T) {
	forEachSaved(t, "reports", func(t *testing.T, name, path string) {
		show := func(format string) testlab.Result {
			return testlab.Run(t, testlab.Command{Args: []string{"show", path, "-o", format}})
		}
		saved := load[any](t, path)

		wantGolden(t, "show/"+name+".txt", withExitCode(t, show("text")))
		verbose := testlab.Run(t, testlab.Command{Args: []string{"show", path, "-v"}})
		for _, result := range load[report.Report](t, path).Results {
			if !strings.Contains(verbose.Stdout, result.ID+"  "+result.Subject) {
				t.Errorf("-v leaves out %s %s", result.ID, result.Subject)
			}
		}
		wantGolden(t, "show/"+name+".prom", output(t, show("prometheus")))
		wantWhole(t, "json", saved, decode[any](t, output(t, show("json"))))

		events, report, _ := strings.Cut(output(t, show("ndjson")), `,"report":`)
		wantGolden(t, "show/"+name+".ndjson", events+"}\n")
		wantWhole(t, "ndjson", saved, decode[any](t, strings.TrimSuffix(report, "}\n")))
	})
}

// This is what a user reads today of the faults in the recordings.
func TestTextOfTodaysVerdicts(t *testing.T) {
	forEachSaved(t, "reports", func(t *testing.T, name, path string) {
		report := judgedAgain(load[report.Report](t, path))
		show := func(format string) testlab.Result {
			return testlab.Run(t, testlab.Command{Args: []string{"show", "-", "-o", format}, Stdin: encode(t, report)})
		}
		text := show("text")
		wantGolden(t, "text/"+name+".txt", withExitCode(t, text))
		isBrief := strings.Contains(text.Stdout, "--verbose")
		isOneFault := len(report.Diagnoses) <= 1 && !strings.Contains(text.Stdout, "UNKNOWN")
		if lines := strings.Count(text.Stdout, "\n"); isBrief && isOneFault && lines >= 24 {
			t.Errorf("one fault takes %d lines", lines)
		}
		wantWhole(t, "json", decode[any](t, encode(t, report)), decode[any](t, output(t, show("json"))))
	})
}

func TestDiff(t *testing.T) {
	for name, pair := range map[string][2]string{
		"same":           {"reports/pod-healthy", "reports/pod-healthy"},
		"links-appear":   {"reports/pod-healthy", "reports/pod-links"},
		"links-go":       {"reports/pod-links", "reports/pod-healthy"},
		"figures-move":   {"reports/pod-heavy-probe", "reports/pod-links"},
		"access-is-lost": {"reports/pod-links", "reports/pod-no-access"},
		"probes":         {"reports/pod-unnamed-probe", "reports/pod-heavy-probe"},
		"other-checks":   {"reports/demo-syn-loss", "reports/demo-dns"},
		"node":           {"reports/node", "reports/node-no-access"},
		"fleet-fixed":    {"fleets/loss", "fleets/fixed"},
		"fleet-broken":   {"fleets/fixed", "fleets/loss"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			before := filepath.Join("testdata", pair[0]+".json")
			after := filepath.Join("testdata", pair[1]+".json")
			diff := func(format string) testlab.Result {
				return testlab.Run(t, testlab.Command{Args: []string{"diff", before, after, "-o", format}})
			}
			wantGolden(t, "diff/"+name+".txt", withExitCode(t, diff("text")))
			wantGolden(t, "diff/"+name+".json", output(t, diff("json")))
		})
	}
}

func withExitCode(t *testing.T, res testlab.Result) string {
	t.Helper()
	return fmt.Sprintf("%s[exit code %d]\n", output(t, res), res.ExitCode)
}

// wantWhole checks that all of a saved JSON value came out again. Objects may have gained fields.
func wantWhole(t *testing.T, path string, saved, got any) {
	t.Helper()
	switch saved := saved.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range saved {
			wantWhole(t, path+"."+name, value, fields[name])
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(saved) {
			t.Errorf("%s has %d items, and was saved with %d", path, len(items), len(saved))
			return
		}
		for i, item := range saved {
			wantWhole(t, fmt.Sprintf("%s[%d]", path, i), item, items[i])
		}
	default:
		if saved != got {
			t.Errorf("%s is %v, and was saved as %v", path, got, saved)
		}
	}
}

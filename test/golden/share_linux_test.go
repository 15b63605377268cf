package golden

import (
	"html"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

func TestSharedFormatsHoldTheVerdicts(t *testing.T) {
	forEachSaved(t, "reports", func(t *testing.T, _, path string) {
		report := judgedAgain(load[report.Report](t, path))
		show := func(format string) string {
			return output(t, testlab.Run(t, testlab.Command{Args: []string{"show", "-", "-o", format}, Stdin: encode(t, report)}))
		}
		page := html.UnescapeString(show("html"))
		for _, result := range report.Results {
			if !strings.Contains(page, result.Summary) {
				t.Errorf("the page leaves out %q", result.Summary)
			}
		}
		if report.Measurements.Manifests != nil {
			return // lint shows no diagnoses
		}
		markdown := withoutCodeSpans(show("markdown"))
		for _, d := range report.Diagnoses {
			if !strings.Contains(markdown, withoutCodeSpans(d.Summary)) || !strings.Contains(page, d.Summary) {
				t.Errorf("%q is left out of the page, or of\n%s", d.Summary, markdown)
			}
		}
	})
}

// withoutCodeSpans drops the backticks that keep text literal, and the spaces that pad them.
func withoutCodeSpans(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(text, "`", "")), " ")
}

func TestShowReadsASavedFleet(t *testing.T) {
	const path = "testdata/fleets/loss.json"
	for format, want := range map[string]string{
		"text": "6 of 180 connects", "markdown": "6 of 180 connects", "html": "6 of 180 connects",
		"json": "6 of 180 connects", "ndjson": `{"event":"pod"`, "prometheus": `pod="web-2"`,
	} {
		res := testlab.Run(t, testlab.Command{Args: []string{"show", path, "-o", format}})
		if res.ExitCode != 1 || !strings.Contains(output(t, res), want) {
			t.Errorf("%s: exit code %d; want 1, and %q in\n%s", format, res.ExitCode, want, res.Stdout)
		}
	}
	damaged := `{"schema": 1, "status": "ok", "kind": "pod", "findings": [], "pods": [{"name": "a", "status": "fine"}]}`
	res := testlab.Run(t, testlab.Command{Args: []string{"show", "-"}, Stdin: damaged})
	if res.ExitCode != 2 || !strings.Contains(res.Stderr, "pod 1 lacks a valid status") {
		t.Errorf("a damaged fleet: exit code %d, %s", res.ExitCode, res.Stderr)
	}
}

func TestDiffIsShared(t *testing.T) {
	for _, format := range []string{"markdown", "html"} {
		res := testlab.Run(t, testlab.Command{Args: []string{"diff", "testdata/fleets/fixed.json", "testdata/fleets/loss.json", "-o", format}})
		if res.ExitCode != 1 || !strings.Contains(res.Stdout, "Regression") || !strings.Contains(res.Stdout, "6 of 180 connects") {
			t.Errorf("%s: exit code %d\n%s", format, res.ExitCode, res.Stdout)
		}
	}
}

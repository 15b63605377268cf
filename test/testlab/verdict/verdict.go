//go:build linux

// Package verdict reads podtriage's JSON report in tests:
//
//	report := verdict.Parse(t, res.Stdout)
//	loss := report.Want(t, "connect.syn-loss", target, report.Critical)
//	report.WantFigure(t, "connect.syn-loss", target, "syns_lost", dropped)
//	report.WantNoAlarm(t)
//
// It is apart from testlab, which the tests inside probes could not import if it imported checks.
package verdict

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"podtriage/checks/report"
)

// A Report is a report with lookups and assertions.
type Report struct{ report.Report }

// Parse decodes output that holds one JSON report and nothing else, and holds it to the schema.
func Parse(t testing.TB, output string) Report {
	t.Helper()
	var r Report
	if err := json.Unmarshal([]byte(output), &r.Report); err != nil || r.Schema != report.SchemaVersion {
		t.Fatalf("not a report (%v):\n%s", err, output)
	}
	r.wantContract(t, output)
	return r
}

// All returns one check's results, worst first.
func (r Report) All(id string) []report.Result {
	return slices.DeleteFunc(slices.Clone(r.Results), func(result report.Result) bool { return result.ID != id })
}

// Find returns a result, if there is one.
func (r Report) Find(id, subject string) (report.Result, bool) {
	for _, result := range r.All(id) {
		if result.Subject == subject {
			return result, true
		}
	}
	return report.Result{}, false
}

// Get returns a result, and ends the test if there is none.
func (r Report) Get(t testing.TB, id, subject string) report.Result {
	t.Helper()
	result, ok := r.Find(id, subject)
	if !ok {
		t.Fatalf("no result %s for %q in:\n%s", id, subject, r)
	}
	return result
}

// Want is Get that also fails the test unless the result has one of the statuses.
func (r Report) Want(t testing.TB, id, subject string, statuses ...report.Status) report.Result {
	t.Helper()
	result := r.Get(t, id, subject)
	if !slices.Contains(statuses, result.Status) {
		t.Errorf("want %v, got:\n%s", statuses, describe(result))
	}
	return result
}

// WantFigure fails the test unless a result has this count.
func (r Report) WantFigure(t testing.TB, id, subject, figure string, want int) {
	t.Helper()
	result := r.Get(t, id, subject)
	if got, ok := result.Figures[figure]; !ok || got != float64(want) {
		t.Errorf("want %s = %d, got:\n%s", figure, want, describe(result))
	}
}

// WantDiagnosis returns the first diagnosis, and fails the test unless it has this cause. Its
// subject must contain subject, so that ":5432" does for a peer, and "" for any.
func (r Report) WantDiagnosis(t testing.TB, cause report.Cause, subject string) report.Diagnosis {
	t.Helper()
	if len(r.Diagnoses) == 0 {
		t.Fatalf("want the diagnosis %s, got none in:\n%s", cause, r)
	}
	first := r.Diagnoses[0]
	if first.Cause != cause || !strings.Contains(first.Subject, subject) {
		t.Errorf("want the diagnosis %s of %q first, got:\n%s", cause, subject, r)
	}
	return first
}

// WantNoAlarm fails the test for each warning or critical result, but for those of the excepted checks.
func (r Report) WantNoAlarm(t testing.TB, exceptIDs ...string) {
	t.Helper()
	if len(r.Results) == 0 {
		t.Error("the report has no results")
	}
	for _, result := range r.Results {
		if result.Status.AtLeast(report.Warning) && !slices.Contains(exceptIDs, result.ID) {
			t.Errorf("false alarm:\n%s", describe(result))
		}
	}
}

// String lists the diagnoses and the results, one a line.
func (r Report) String() string {
	var lines strings.Builder
	for _, diagnosis := range r.Diagnoses {
		fmt.Fprintf(&lines, "diagnosis %s %q: %v\n", diagnosis.Cause, diagnosis.Subject, diagnosis.Results)
	}
	for _, result := range r.Results {
		fmt.Fprintln(&lines, headline(result))
	}
	return lines.String()
}

// Commands returns the shell commands in a result's fix.
func Commands(result report.Result) []string {
	var commands []string
	for line := range strings.SplitSeq(result.Fix, "\n") {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			commands = append(commands, command)
		}
	}
	return commands
}

func headline(result report.Result) string {
	return fmt.Sprintf("%s %s %q: %s", result.Status, result.ID, result.Subject, result.Summary)
}

func describe(result report.Result) string {
	return fmt.Sprintf("%s\n%s\n%v", headline(result), strings.Join(result.Evidence, "\n"), result.Figures)
}

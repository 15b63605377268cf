package catalog

import (
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

func rowOf(id string, results ...report.Result) Row {
	return Row{Check: report.Check{ID: id}, Evaluate: func(*record.Snapshot) []report.Result { return results }}
}

func TestABrokenCheckIsUnknownAndTheRestSurvives(t *testing.T) {
	panics := rowOf("broken")
	panics.Evaluate = func(s *record.Snapshot) []report.Result { return []report.Result{{Subject: s.App.Name}} }
	for cause, broken := range map[string]Row{
		"nil pointer": panics,
		"no status":   rowOf("broken", report.Result{Subject: "app"}),
	} {
		rows := []Row{rowOf("fine", report.Result{Status: report.OK}), broken, rowOf("bad", report.Result{Status: report.Critical})}
		results := Evaluate(rows, record.Snapshot{})
		if len(results) != 3 || results[0].ID != "bad" || results[2].ID != "fine" {
			t.Fatalf("%s: %+v", cause, results)
		}
		got := results[1]
		if got.Status != report.Unknown || !strings.Contains(got.Summary, "broken") || !strings.Contains(got.Evidence[0], cause) {
			t.Errorf("%s: %+v", cause, got)
		}
	}
}

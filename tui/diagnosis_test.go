package tui

import (
	"slices"
	"strings"
	"testing"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

func screenAt(m *model, width, height int) string {
	var text strings.Builder
	for _, l := range m.draw(width, height) {
		text.WriteString(l.Clip(width).String() + "\n")
	}
	return text.String()
}

func diagnosedReport() report.Report {
	long := strings.Repeat(" and so on", 40)
	return report.Report{
		Complete: true,
		Results: []report.Result{
			{ID: "a.effect", Status: report.Critical, Summary: "Requests queue", Fix: "$ add workers"},
			{ID: "a.cause", Subject: "db", Status: report.Critical, Summary: "The peer is silent", Fix: "$ its own"},
			{ID: "a.other", Status: report.Warning, Summary: "Zombies pile up"},
			{ID: "a.hidden", Status: report.Unknown, Summary: "Could not read the cgroup"},
		},
		Diagnoses: []report.Diagnosis{{
			Cause: report.CauseSlowDependency, Status: report.Critical, Confidence: report.Likely, Summary: "All workers wait for db",
			Evidence: []string{"Nothing came back" + long}, Effects: []string{"Clients give up" + long}, Fix: "Look there:\n$ kubectl podtriage service/db",
			Results: []report.ResultRef{{ID: "a.cause", Subject: "db"}, {ID: "a.effect"}},
		}, {
			Cause: report.CauseZombies, Status: report.Warning, Summary: "Nobody reaps", Fix: "Add an init",
			Results: []report.ResultRef{{ID: "a.other"}},
		}},
	}
}

func TestTheFirstDiagnosisShowsWithNoKeyAtAnySize(t *testing.T) {
	for _, size := range [][2]int{{60, 15}, {80, 24}, {250, 70}} {
		screen := screenAt(newModel(diagnosedReport(), nil, Options{}), size[0], size[1])
		wantText(t, screen, "All workers wait for db", "(likely", "Nothing came back", "Clients give up",
			"kubectl podtriage service/db", "Nobody reaps", "a.hidden")
	}
}

func TestADiagnosisLeadsToItsResultsAndBack(t *testing.T) {
	m := newModel(diagnosedReport(), nil, Options{})
	wantText(t, after(m, "enter G"), "from cause to effect", "The peer is silent", "Requests queue")
	wantText(t, after(m, "enter"), "a.effect", "Cause      All workers wait for db")
	wantText(t, after(m, "esc"), "from cause to effect")
	wantText(t, after(m, "esc j enter"), "Add an init", "Zombies pile up")
}

func TestCopyingTakesTheFixOfTheDiagnosis(t *testing.T) {
	for keys, want := range map[string]string{
		"C": "kubectl podtriage service/db", "enter c": "Look there:\nkubectl podtriage service/db", "j c": "Add an init",
		"enter G C": "kubectl podtriage service/db",
	} {
		m := newModel(diagnosedReport(), nil, Options{})
		after(m, keys)
		if m.copied != want {
			t.Errorf("%q copied %q, want %q", keys, m.copied, want)
		}
	}
}

func TestFindingsWithNoDiagnosisStillComeFirst(t *testing.T) {
	rep := diagnosedReport()
	rep.Diagnoses = nil
	screen := after(newModel(rep, nil, Options{}), "")
	wantText(t, screen, "Requests queue", "The peer is silent", "Zombies pile up")
	if strings.Contains(screen, "No cause") {
		t.Errorf("the findings are denied:\n%s", screen)
	}
}

func TestNoCauseClaimsNoMoreThanWasExamined(t *testing.T) {
	catalog := checks.Catalog()
	check := catalog[slices.IndexFunc(catalog, func(c report.Check) bool { return c.Topic != "" })]
	clean := []report.Result{{ID: check.ID, Status: report.OK}}
	blind := []report.Result{{ID: check.ID, Status: report.Unknown}}
	running := record.Snapshot{Progress: []record.Progress{{Sensor: check.Sensor, State: record.Running}}}
	for want, m := range map[string]*model{
		"No cause found.":                  newModel(report.Report{Complete: true, Results: clean}, nil, Options{}),
		"Ruled out  " + check.Topic:        newModel(report.Report{Complete: true, Results: clean}, nil, Options{}),
		"one may hide in 1 unknown result": newModel(report.Report{Complete: true, Results: blind}, nil, Options{}),
		"but the run was cut short":        newModel(report.Report{Results: clean}, nil, Options{}),
		"Nothing was examined":             newModel(report.Report{Complete: true}, nil, Options{}),
		"Looking for a cause":              newModel(report.Report{Results: clean, Measurements: running}, &fakeRun{}, Options{}),
	} {
		wantText(t, after(m, ""), want)
	}
}

func TestTheScreenOpensOnALiveBudget(t *testing.T) {
	rep := report.Report{
		Measurements: record.Snapshot{Progress: []record.Progress{{State: record.Running}}},
		Budgets:      []report.Budget{{}},
	}
	wantText(t, after(newModel(rep, &fakeRun{}, Options{}), ""), "No requests so far")

	rep.Budgets = []report.Budget{{RequestMS: 20, Shares: []report.TimeShare{
		{Kind: report.SharePeer, Name: "Service db", Share: 0.8, MS: 16}, {Kind: report.ShareCPU, Share: 0.2, MS: 4},
	}}}
	wantText(t, after(newModel(rep, &fakeRun{}, Options{}), ""), "Requests take 20 ms: 80% db, 20% CPU", "███", "16 ms  Service db")

	slow := diagnosedReport()
	slow.Budgets = rep.Budgets
	slow.Diagnoses[0].Share = 0.8
	slow.Diagnoses[0].Code = []report.Code{{Function: "orders", File: "a.py", Line: 8, Share: 1}}
	slow.Diagnoses[0].Stacks = []report.Stack{{Share: 1, Frames: []report.Frame{{Function: "recv"}, {Function: "orders", Own: true}}}}
	for _, size := range [][2]int{{60, 15}, {80, 24}} {
		wantText(t, screenAt(newModel(slow, nil, Options{}), size[0], size[1]), "16 ms  Service db", "orders (a.py:8)", "service/db")
	}
	wantText(t, after(newModel(slow, nil, Options{}), "enter G"), "Its stacks", "recv", "> orders")
	wantText(t, after(newModel(slow, nil, Options{}), "j enter"), "Add an init")
}

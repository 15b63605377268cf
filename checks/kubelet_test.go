package checks_test

import (
	"testing"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

func TestASlowStartIsToldFromOtherEnds(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*record.History)
		want   report.Cause
	}{
		"killed at the first chance": {func(*record.History) {}, report.CauseSlowStart},
		"with no right to events":    {func(h *record.History) { h.Killer.Kills, h.Killer.KilledAfterS, h.EventsError = 0, 0, "no" }, report.CauseSlowStart},
		"killed after passing":       {func(h *record.History) { h.Killer.KilledAfterS = 40 }, report.CauseCrash},
		"ready before the kill":      {func(h *record.History) { h.ReadyInLastRun = true }, report.CauseCrash},
		"killed by something else":   {func(h *record.History) { h.Killer.Kills, h.Killer.KilledAfterS = 0, 0 }, report.CauseCrash},
		"a probe of the wrong path": {func(h *record.History) {
			h.ProbeFailures = []record.ProbeFailure{{Kind: "liveness", Message: "HTTP probe failed with statuscode: 404"}}
		}, report.CauseCrash},
	} {
		history := record.History{Container: "app", LastRunS: 45, Killer: &record.KillingProbe{
			Kind: "liveness", Handler: "exec", PeriodS: 5, TimeoutS: 1, FailureThreshold: 3, GraceS: 30, Kills: 2, KilledAfterS: 15,
		}}
		tc.change(&history)
		rep := checks.Evaluate(record.Snapshot{
			Histories:  []record.History{history},
			Containers: []record.ContainerState{{Name: "app", App: true, Waiting: "CrashLoopBackOff", Restarts: 2, Previous: &record.ContainerExit{Code: 137}}},
		})
		if len(rep.Diagnoses) != 1 || rep.Diagnoses[0].Cause != tc.want {
			t.Errorf("%s: want %s, got %+v", name, tc.want, rep.Diagnoses)
		}
	}
}

func TestACrashOnTooManyLinksLeadsWithThem(t *testing.T) {
	for code, want := range map[int]report.Cause{126: report.CauseServiceLinks, 1: report.CauseCrash} {
		env := record.Environment{Origin: record.OriginSelf}
		env.Variables = 6000
		env.LinkVariables = 5990
		env.NameListBytes = 140 << 10
		env.UsedBytes = 300 << 10
		env.LimitBytes = 2 << 20
		rep := checks.Evaluate(record.Snapshot{
			Env:        &record.Env{Sources: []record.Environment{env}},
			Containers: []record.ContainerState{{Name: "app", App: true, Waiting: "CrashLoopBackOff", Restarts: 2, Previous: &record.ContainerExit{Code: code}}},
		})
		if rep.Diagnoses[0].Cause != want {
			t.Errorf("exit code %d: want %s, got %+v", code, want, rep.Diagnoses)
		}
	}
}

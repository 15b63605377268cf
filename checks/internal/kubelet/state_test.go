package kubelet

import (
	"strings"
	"testing"

	"podtriage/checks/internal/shared/catalog/catalogtest"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

func stateSnapshot(c record.ContainerState) record.Snapshot {
	c.Name, c.App = "app", true
	return record.Snapshot{Place: record.Place{InPod: true, Pod: "web", Namespace: "shop", UID: 1}, App: &record.App{}, Containers: []record.ContainerState{c}}
}

func TestStateVerdicts(t *testing.T) {
	type state = record.ContainerState
	failed, done := &record.ContainerExit{Code: 1, Reason: "Error"}, &record.ContainerExit{Reason: "Completed"}
	killed := &record.ContainerExit{Code: 137, Reason: "OOMKilled"}
	const events, previous = "$ kubectl events --for pod/web -n shop", "$ kubectl logs web -n shop -c app --previous"
	for name, tc := range map[string]struct {
		state state
		want  report.Status
		fix   string
	}{
		"ready":                     {state{Running: true, Ready: true, AgeS: 5}, report.OK, ""},
		"not ready":                 {state{Running: true, Started: true, AgeS: 60, ReadyByS: 10}, report.Critical, events},
		"before its first probe":    {state{Running: true, Started: true, AgeS: 12, ReadyByS: 10}, report.Info, events},
		"in its initial delay":      {state{Running: true, Started: true, AgeS: 100, ReadyByS: 190}, report.Info, "again in 111 s"},
		"under its startup probe":   {state{Running: true, AgeS: 200, ReadyByS: 310, StartupS: 300}, report.Info, events},
		"just past a startup probe": {state{Running: true, Started: true, AgeS: 200, ReadyByS: 10, StartupS: 300}, report.Unknown, events},
		"long past a startup probe": {state{Running: true, Started: true, AgeS: 900, ReadyByS: 10, StartupS: 300}, report.Critical, events},
		"an old file of its start":  {state{Running: true, AgeS: 9000, ReadyByS: 310, StartupS: 300}, report.Unknown, events},
		"no longer ready":           {state{Running: true, WasReady: true, AgeS: 12, ReadyByS: 10, StartupS: 300}, report.Critical, events},
		"out of memory once":        {state{Running: true, Ready: true, AgeS: 50, Restarts: 1, Previous: killed, MemoryLimit: "1Gi"}, report.Warning, "1Gi"},
		"out of memory long ago":    {state{Running: true, Ready: true, AgeS: 9000, Restarts: 1, Previous: killed}, report.OK, ""},
		"being deleted":             {state{Running: true, Deleting: true, AgeS: 900}, report.Info, ""},
		"backing off":               {state{Waiting: "CrashLoopBackOff", Restarts: 4, Previous: failed}, report.Critical, previous},
		"just crashed":              {state{Ended: failed}, report.Critical, "-c app\n"},
		"between two crashes":       {state{Running: true, Ready: true, AgeS: 3, Restarts: 4, Previous: failed}, report.Warning, previous},
		"restarted once":            {state{Running: true, Ready: true, AgeS: 30, Restarts: 1, Previous: failed}, report.Info, previous},
		"restarted long ago":        {state{Running: true, Ready: true, AgeS: 9000, Restarts: 40, Previous: failed}, report.OK, ""},
		"a Job's, done at last":     {state{Ended: done, Restarts: 1, Previous: failed}, report.Info, ""},
		"a server that keeps going": {state{Ended: done, Restarts: 2, Previous: done}, report.Critical, "-c app\n"},
		"being made":                {state{Waiting: "ContainerCreating"}, report.Info, events},
		"with no image":             {state{Waiting: "ImagePullBackOff"}, report.Critical, events},
	} {
		result := catalogtest.Evaluate(Rows(), stateSnapshot(tc.state))[0]
		if result.ID != "app.state" || result.Status != tc.want || !strings.Contains(result.Fix, tc.fix) {
			t.Errorf("%s: want %s and %q, got %+v", name, tc.want, tc.fix, result)
		}
	}
}

func TestStateCauses(t *testing.T) {
	type state = record.ContainerState
	failed, killed := &record.ContainerExit{Code: 1, Reason: "Error"}, &record.ContainerExit{Code: 137, Reason: "OOMKilled"}
	for want, container := range map[report.Cause]state{
		report.CauseFailingProbe: {Running: true, Started: true, AgeS: 9000, Restarts: 1, Previous: killed},
		report.CauseOOMKill:      {Running: true, Ready: true, AgeS: 3, Restarts: 4, Previous: killed},
		report.CauseCrash:        {Waiting: "CrashLoopBackOff", Restarts: 4, Previous: failed},
		report.CauseCannotStart:  {Waiting: "ImagePullBackOff"},
		"":                       {Running: true, Ready: true, AgeS: 30, Restarts: 1, Previous: failed},
	} {
		result := catalogtest.Evaluate(Rows(), stateSnapshot(container))[0]
		if result.Cause != want || result.Notable != (want == "") {
			t.Errorf("want %q, or a notable note, got %+v", want, result)
		}
	}
}

func TestASIGKILLThatNoProbeExplainsMayBeAnOOMKill(t *testing.T) {
	liveness := func(kills int) *record.KillingProbe { return &record.KillingProbe{Kind: "liveness", Kills: kills} }
	for name, tc := range map[string]struct {
		code    int
		history record.History
		want    report.Cause
	}{
		"it has no probe":       {137, record.History{}, report.CauseOOMKill},
		"its probe passed":      {137, record.History{Killer: liveness(0), ReadyInLastRun: true}, report.CauseOOMKill},
		"its probe killed it":   {137, record.History{Killer: liveness(1), ReadyInLastRun: true}, ""},
		"the events are closed": {137, record.History{Killer: liveness(0), ReadyInLastRun: true, EventsError: "forbidden"}, ""},
		"it ended by itself":    {1, record.History{}, ""},
	} {
		s := stateSnapshot(record.ContainerState{
			Running: true, Ready: true, AgeS: 30, Restarts: 1, Previous: &record.ContainerExit{Code: tc.code, Reason: "Error"},
		})
		tc.history.Container = "app"
		s.Histories = []record.History{tc.history}
		result := catalogtest.Evaluate(Rows(), s)[0]
		if result.Cause != tc.want || (result.Confidence == report.Possible) != (tc.want != "") {
			t.Errorf("%s: want %q, got %+v", name, tc.want, result)
		}
	}
}

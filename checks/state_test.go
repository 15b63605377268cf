package checks

import (
	"strings"
	"testing"

	"podtriage/probes/record"
)

func stateSnapshot(c record.ContainerState) record.Snapshot {
	c.Name, c.App = "app", true
	return record.Snapshot{Place: record.Place{InPod: true, Pod: "web", Namespace: "shop", UID: 1}, App: &record.App{}, Containers: []record.ContainerState{c}}
}

func TestStateVerdicts(t *testing.T) {
	type state = record.ContainerState
	failed, done := &record.ContainerExit{Code: 1, Reason: "Error"}, &record.ContainerExit{Reason: "Completed"}
	const events, previous = "$ kubectl events --for pod/web -n shop", "$ kubectl logs web -n shop -c app --previous"
	for name, tc := range map[string]struct {
		state state
		want  Status
		fix   string
	}{
		"ready":                     {state{Running: true, Ready: true, AgeS: 5}, OK, ""},
		"not ready":                 {state{Running: true, Started: true, AgeS: 60, ReadyByS: 10}, Critical, events},
		"before its first probe":    {state{Running: true, Started: true, AgeS: 12, ReadyByS: 10}, Info, events},
		"in its initial delay":      {state{Running: true, Started: true, AgeS: 100, ReadyByS: 190}, Info, "again in 111 s"},
		"under its startup probe":   {state{Running: true, AgeS: 200, ReadyByS: 310, StartupS: 300}, Info, events},
		"just past a startup probe": {state{Running: true, Started: true, AgeS: 200, ReadyByS: 10, StartupS: 300}, Unknown, events},
		"long past a startup probe": {state{Running: true, Started: true, AgeS: 900, ReadyByS: 10, StartupS: 300}, Critical, events},
		"an old file of its start":  {state{Running: true, AgeS: 9000, ReadyByS: 310, StartupS: 300}, Unknown, events},
		"being deleted":             {state{Running: true, Deleting: true, AgeS: 900}, Info, ""},
		"backing off":               {state{Waiting: "CrashLoopBackOff", Restarts: 4, Previous: failed}, Critical, previous},
		"just crashed":              {state{Ended: failed}, Critical, "-c app\n"},
		"between two crashes":       {state{Running: true, Ready: true, AgeS: 3, Restarts: 4, Previous: failed}, Warning, previous},
		"restarted once":            {state{Running: true, Ready: true, AgeS: 30, Restarts: 1, Previous: failed}, Info, previous},
		"restarted long ago":        {state{Running: true, Ready: true, AgeS: 9000, Restarts: 40, Previous: failed}, OK, ""},
		"a Job's, done at last":     {state{Ended: done, Restarts: 1, Previous: failed}, Info, ""},
		"a server that keeps going": {state{Ended: done, Restarts: 2, Previous: done}, Critical, "-c app\n"},
		"being made":                {state{Waiting: "ContainerCreating"}, Info, events},
		"with no image":             {state{Waiting: "ImagePullBackOff"}, Critical, events},
	} {
		result := Evaluate(stateSnapshot(tc.state)).Results[0]
		if result.ID != "app.state" || result.Status != tc.want || !strings.Contains(result.Fix, tc.fix) {
			t.Errorf("%s: want %s and %q, got %+v", name, tc.want, tc.fix, result)
		}
	}
}

func TestNoCommandTargetsAContainerThatIsNotRunning(t *testing.T) {
	s := stateSnapshot(record.ContainerState{Waiting: "CrashLoopBackOff"})
	s.Watch, s.Vitals = &record.Watch{Done: true, Blind: record.WatchOwnNamespace}, &record.Vitals{Done: true, Sockets: &record.SocketVitals{}}
	for _, result := range Evaluate(s).Results {
		if strings.Contains(result.Fix, "--target") {
			t.Errorf("%s: %s", result.ID, result.Fix)
		}
	}
	if command := rerunCommand(&s, "dns"); strings.Contains(command, "--target") {
		t.Error(command)
	}
	if s.Containers[0].Running = true; !strings.Contains(accessFix(&s), " --target=app --profile") {
		t.Error(accessFix(&s))
	}
}

func TestAFailingProbeIsNotSaidToNeedNoChange(t *testing.T) {
	schedule := watchSchedule(10, 1, 0, record.ExecRun{WallMs: 2, CPUMs: 2})
	schedule.Spec.Kind = "readiness"
	for ready, want := range map[bool]string{true: "needs no change", false: "see app.state"} {
		s := watchSnapshot(record.Watch{Done: true, WatchedS: 35, Schedules: []record.ExecSchedule{schedule}})
		s.Containers = []record.ContainerState{{Name: "app", Running: true, Ready: ready, AgeS: 900}}
		if fix := evaluateExecProbes(s)[0].Fix; !strings.Contains(fix, want) {
			t.Errorf("want %q in: %s", want, fix)
		}
	}
}

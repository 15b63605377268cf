package kubelet

import (
	"fmt"
	"strings"
	"testing"

	"podtriage/checks/internal/shared/catalog/catalogtest"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// watchSchedule is a probe with three like runs. A timeout of 0 stands for no pod file.
func watchSchedule(periodS float64, timeoutS int, limitCores float64, run record.ExecRun) record.ExecSchedule {
	schedule := record.ExecSchedule{
		Command: "bash -c check", Container: "app", Shell: "bash", PeriodS: periodS, CPULimitCores: limitCores,
		RunCount: 3, Runs: []record.ExecRun{run, run, run},
	}
	if timeoutS > 0 {
		schedule.Spec = &record.ExecSpec{Kind: "liveness", PeriodS: int(periodS), TimeoutS: timeoutS, FailureThreshold: 3}
	}
	return schedule
}

func watchSnapshot(watch record.ExecProbes) *record.Snapshot {
	return &record.Snapshot{
		Request: record.Request{Sensors: []record.Sensor{record.SensorExecProbes}},
		Place:   record.Place{InPod: true, Pod: "web"}, App: &record.App{PID: 1, Container: "app"}, ExecProbes: &watch,
	}
}

func TestWatchVerdicts(t *testing.T) {
	type run = record.ExecRun
	for name, tc := range map[string]struct {
		schedule      record.ExecSchedule
		cost, timeout report.Status
	}{
		"cheap every 10 s":        {watchSchedule(10, 1, 0, run{WallMs: 5, CPUMs: 3}), report.Info, report.OK},
		"cheap every 5 s":         {watchSchedule(5, 0, 0, run{WallMs: 5, CPUMs: 3}), report.Info, report.OK},
		"fast":                    {watchSchedule(3, 0, 0, run{WallMs: 5, CPUMs: 3}), report.Warning, report.OK},
		"heavy":                   {watchSchedule(10, 5, 0, run{WallMs: 400, CPUMs: 380}), report.Warning, report.OK},
		"slow to set up":          {watchSchedule(10, 1, 0, run{WallMs: 5, CPUMs: 3, SetupCPUMs: 220}), report.Warning, report.OK},
		"heavy for its limit":     {watchSchedule(10, 5, 0.05, run{WallMs: 900, CPUMs: 80}), report.Warning, report.OK},
		"cheap under a tiny one":  {watchSchedule(10, 1, 0.01, run{WallMs: 700, PausedMs: 690, CPUMs: 3, SetupCPUMs: 20}), report.Info, report.Unknown},
		"slowed by its own CPU":   {watchSchedule(10, 1, 0.2, run{WallMs: 800, PausedMs: 640, CPUMs: 170}), report.Info, report.Warning},
		"near its timeout":        {watchSchedule(10, 1, 0, run{WallMs: 600, CPUMs: 3}), report.Info, report.Warning},
		"far from a long timeout": {watchSchedule(10, 5, 0, run{WallMs: 1200, CPUMs: 3}), report.Info, report.OK},
		"timeout not known":       {watchSchedule(10, 0, 0, run{WallMs: 1200, CPUMs: 3}), report.Info, report.Unknown},
		"timing out":              {watchSchedule(10, 1, 0, run{WallMs: 1002, CPUMs: 3}), report.Info, report.Critical},
	} {
		s := watchSnapshot(record.ExecProbes{Done: true, WatchedS: 35, PlannedS: 35, Schedules: []record.ExecSchedule{tc.schedule}})
		cost, timeout := evaluateExecProbes(s)[0], evaluateProbeTimeouts(s)[0]
		if cost.Status != tc.cost || timeout.Status != tc.timeout {
			t.Errorf("%s: got %s and %s, want %s and %s", name, cost.Status, timeout.Status, tc.cost, tc.timeout)
		}
		if text := strings.Join(cost.Evidence, "\n"); !strings.Contains(text, "could have missed") || !strings.Contains(text, "probes -d 2m") {
			t.Errorf("%s: no limits of the watch in:\n%s", name, text)
		}
	}
}

func TestWatchThatFoundNothing(t *testing.T) {
	for name, tc := range map[string]struct {
		watch record.ExecProbes
		want  report.Status
	}{
		"thorough":         {record.ExecProbes{Done: true, WatchedS: 35}, report.OK},
		"a default run":    {record.ExecProbes{Done: true, WatchedS: 9.5}, report.Info},
		"with a pod file":  {record.ExecProbes{Done: true, WatchedS: 8.7, HasPodFile: true}, report.OK},
		"going on":         {record.ExecProbes{WatchedS: 31}, report.Unknown},
		"cut short":        {record.ExecProbes{Done: true, WatchedS: 2}, report.Unknown},
		"a few unseen":     {record.ExecProbes{Done: true, WatchedS: 35, UnseenProcesses: 3}, report.Info},
		"many unseen":      {record.ExecProbes{Done: true, WatchedS: 35, UnseenProcesses: 300}, report.Unknown},
		"unseen in pauses": {record.ExecProbes{Done: true, WatchedS: 35, UnseenProcesses: 3, PausedMs: 9000}, report.Unknown},
		"no --target":      {record.ExecProbes{Done: true, Blind: record.WatchOwnNamespace}, report.Unknown},
		"no /proc":         {record.ExecProbes{Done: true, Blind: record.WatchDenied}, report.Unknown},
		"outside a pod":    {record.ExecProbes{Done: true, Blind: record.WatchNoPod}, report.Unknown},
	} {
		result := evaluateExecProbes(watchSnapshot(tc.watch))[0]
		if result.Status != tc.want || tc.want == report.Unknown && !strings.Contains(result.Fix, "\n$ ") {
			t.Errorf("%s: want %s, got %+v", name, tc.want, result)
		}
	}
}

func TestWatchBlamesServiceLinksOnlyIfTheProbePaysForThem(t *testing.T) {
	times := func(ms float64) record.StartTimes {
		return record.StartTimes{WallMs: ms, CPUMs: ms, SamplesMs: []float64{ms}}
	}
	const cause = "This bash probe spends about 460 ms importing Service links, and its timeout is 1 s"
	for cpuMs, want := range map[float64]bool{520: true, 5: false} {
		s := watchSnapshot(record.ExecProbes{Schedules: []record.ExecSchedule{watchSchedule(10, 1, 0, record.ExecRun{WallMs: cpuMs, CPUMs: cpuMs})}})
		s.Exec = &record.Exec{Timings: []record.ExecTiming{
			{Workload: record.WorkloadShell, Program: "bash", Origin: record.OriginApp, Full: times(462), WithoutLinks: times(2)},
			{Workload: record.WorkloadShell, Program: "bash", Origin: record.OriginSelf, Full: times(900), WithoutLinks: times(2)},
		}}
		result := evaluateExecProbes(s)[0]
		if strings.Contains(strings.Join(result.Evidence, "\n"), cause) != want || strings.Contains(result.Fix, "enableServiceLinks") != want {
			t.Errorf("with %v ms of CPU: %+v", cpuMs, result)
		}
	}
}

func TestWatchGivesNoCostForACommandThatItMissed(t *testing.T) {
	missed := watchSchedule(10, 0, 0, record.ExecRun{SetupCPUMs: 9})
	missed.Command = "[unknown]"
	s := watchSnapshot(record.ExecProbes{Done: true, WatchedS: 35, Schedules: []record.ExecSchedule{missed}})
	result := evaluateExecProbes(s)[0]
	if _, has := result.Figures["wall_ms"]; has || strings.Contains(result.Summary, " ms") || len(evaluateProbeTimeouts(s)) > 0 {
		t.Errorf("a cost that was not measured: %+v", result)
	}
}

func TestADefaultRunAmongTheNodesProcesses(t *testing.T) {
	for name, tc := range map[string]struct {
		app   *record.App
		watch record.ExecProbes
		want  report.Status
	}{
		"beside an app":      {&record.App{PID: 4242}, record.ExecProbes{Blind: record.WatchHostNamespace}, report.Unknown},
		"with no exec probe": {&record.App{PID: 4242}, record.ExecProbes{Blind: record.WatchHostNamespace, NoneDeclared: true}, report.OK},
		"in a node's pod":    {nil, record.ExecProbes{Blind: record.WatchNoPod}, ""},
	} {
		s := record.Snapshot{Place: record.Place{InPod: true, HostPID: true, HostNetwork: true}, App: tc.app, ExecProbes: &tc.watch}
		if got := catalogtest.Status(Rows(), s, "probes.exec"); got != tc.want {
			t.Errorf("%s: %q, want %q", name, got, tc.want)
		}
	}
}

func TestARunThatTheWatchCutOffDoesNotCountAsPassing(t *testing.T) {
	type runs = []record.ExecRun
	killed, quick, cutOff := record.ExecRun{WallMs: 1005}, record.ExecRun{WallMs: 5}, record.ExecRun{WallMs: 300, Running: true}
	for name, tc := range map[string]struct {
		kind    string
		runs    runs
		want    report.Status
		summary string
	}{
		"always, cut off":  {"readiness", runs{killed, killed, cutOff}, report.Critical, "in 2 of 2 runs"},
		"always, two runs": {"liveness", runs{killed, killed}, report.Critical, "in 2 of 2 runs"},
		"one run":          {"liveness", runs{killed, cutOff}, report.Warning, "in 1 of 1 run"},
		"now and then":     {"liveness", runs{quick, killed, killed}, report.Warning, "in 2 of 3 runs"},
		"while starting":   {"startup", runs{killed, killed}, report.Warning, "in 2 of 2 runs"},
	} {
		schedule := watchSchedule(5, 1, 0, quick)
		schedule.Spec.Kind, schedule.Runs, schedule.RunCount = tc.kind, tc.runs, len(tc.runs)
		s := watchSnapshot(record.ExecProbes{Done: true, WatchedS: 13, Schedules: []record.ExecSchedule{schedule}})
		if got := evaluateProbeTimeouts(s)[0]; got.Status != tc.want || !strings.HasSuffix(got.Summary, tc.summary) {
			t.Errorf("%s: %s: %s", name, got.Status, got.Summary)
		}
		if fix := evaluateExecProbes(s)[0].Fix; !strings.Contains(fix, "see probes.timeout") {
			t.Errorf("%s: %s", name, fix)
		}
	}
}

func TestAPodFileLeavesNoProbeToWatchLongerFor(t *testing.T) {
	schedule := watchSchedule(5, 1, 0, record.ExecRun{WallMs: 5, CPUMs: 3, SetupCPUMs: 189})
	s := watchSnapshot(record.ExecProbes{Done: true, WatchedS: 13, HasPodFile: true, Schedules: []record.ExecSchedule{schedule}})
	text := strings.Join(evaluateExecProbes(s)[0].Evidence, "\n")
	if strings.Contains(text, "missed") || strings.Contains(text, "\n$ ") || !strings.Contains(text, "an assumed 35 ms") {
		t.Error(text)
	}
}

func TestAFailingProbeIsNotSaidToNeedNoChange(t *testing.T) {
	schedule := watchSchedule(10, 1, 0, record.ExecRun{WallMs: 2, CPUMs: 2})
	schedule.Spec.Kind = "readiness"
	for ready, want := range map[bool]string{true: "needs no change", false: "see app.state"} {
		s := watchSnapshot(record.ExecProbes{Done: true, WatchedS: 35, Schedules: []record.ExecSchedule{schedule}})
		s.Containers = []record.ContainerState{{Name: "app", Running: true, Ready: ready, AgeS: 900}}
		if fix := evaluateExecProbes(s)[0].Fix; !strings.Contains(fix, want) {
			t.Errorf("want %q in: %s", want, fix)
		}
	}
}

func TestADefaultRunListsARareProbeWithTheCommandThatWaitsForIt(t *testing.T) {
	for periodS, want := range map[float64]report.Status{10: report.Unknown, 15: report.Info, 60: report.Info} {
		unseen := watchSchedule(periodS, 2, 0, record.ExecRun{})
		unseen.Runs, unseen.RunCount = nil, 0
		s := watchSnapshot(record.ExecProbes{Done: true, WatchedS: 10.9, PlannedS: 10.9, HasPodFile: true, Schedules: []record.ExecSchedule{unseen}})
		s.Request = record.Request{}
		got := evaluateExecProbes(s)[0]
		waits := got.Notable && strings.Contains(got.Fix, fmt.Sprintf("probes -d %.0fs", periodS+3))
		if got.Status != want || waits != (want == report.Info) {
			t.Errorf("every %v s: want %s, got %+v", periodS, want, got)
		}
	}
}

func TestAProbeInItsInitialDelayIsNotMissing(t *testing.T) {
	for delayLeftS, want := range map[int]report.Status{110: report.Info, 7: report.Info, 2: report.Unknown, 0: report.Unknown} {
		unseen := record.ExecSchedule{Command: "redis-cli ping", PeriodS: 5, Spec: &record.ExecSpec{Kind: "liveness", PeriodS: 5, DelayLeftS: delayLeftS}}
		s := watchSnapshot(record.ExecProbes{Done: true, WatchedS: 10, HasPodFile: true, Schedules: []record.ExecSchedule{unseen}})
		if got := evaluateExecProbes(s)[0]; got.Status != want {
			t.Errorf("%d s left: %+v", delayLeftS, got)
		}
	}
}

func TestATimeoutOnGKEIsCriticalOnlyIfTheKubeletActs(t *testing.T) {
	schedule := watchSchedule(10, 1, 0, record.ExecRun{WallMs: 2500})
	for restarts, want := range map[int]report.Status{0: report.Warning, 4: report.Critical} {
		s := watchSnapshot(record.ExecProbes{Done: true, WatchedS: 35, OnGKE: true, Schedules: []record.ExecSchedule{schedule}})
		s.Containers = []record.ContainerState{{Name: "app", Running: true, Ready: true, Restarts: restarts}}
		if got := evaluateProbeTimeouts(s)[0]; got.Status != want || !strings.Contains(strings.Join(got.Evidence, " "), "only from version 1.35") {
			t.Errorf("with %d restarts, want %s: %+v", restarts, want, got)
		}
	}
}

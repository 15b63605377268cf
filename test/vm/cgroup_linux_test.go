package vm

import (
	"slices"
	"testing"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// wantCause does not ask for the first place, as an emulated node is often short of CPU too.
func wantCause(t *testing.T, r verdict.Report, cause report.Cause, want bool) {
	t.Helper()
	if got := slices.ContainsFunc(r.Diagnoses, func(d report.Diagnosis) bool { return d.Cause == cause }); got != want {
		t.Errorf("the diagnosis %s: got %v, want %v", cause, got, want)
	}
}

func TestThrottlingAndItsIdleTwin(t *testing.T) {
	t.Parallel()
	const limits = "resources: {limits: {cpu: 50m, memory: 64Mi}}"
	n := newNode(t)
	n.start(t,
		testlab.App{Name: "busy", Spec: roomForUs, Container: limits, Command: []string{"sh", "-c", "while :; do :; done"}},
		testlab.App{Name: "idle", Spec: roomForUs, Container: limits},
	)
	stat := "cat " + n.cgroup(t, "busy") + "/cpu.stat"
	before := n.count(t, stat, "nr_throttled")
	busy := n.examine(t, "busy", "app")
	throttling := busy.Want(t, "app.cpu-throttling", "app", checks.Critical, checks.Warning)
	wantPartOf(t, "throttled periods", throttling.Figures["throttled_periods"], n.count(t, stat, "nr_throttled")-before)
	if cpu := busy.Measurements.Vitals.CPU; cpu.Cgroup != 2 || cpu.LimitCores != 0.05 {
		t.Errorf("want a limit of 0.05 cores on cgroup v2: %+v", cpu)
	}
	wantCause(t, busy, report.CauseCPULimit, true)

	idle := n.examine(t, "idle", "app")
	idle.WantFigure(t, "app.memory", "app", "limit_bytes", 64<<20)
	idle.WantNoAlarm(t)
}

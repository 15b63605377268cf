package vm

import (
	"slices"
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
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
	throttling := busy.Want(t, "app.cpu-throttling", "app", report.Critical, report.Warning)
	wantPartOf(t, "throttled periods", throttling.Figures["throttled_periods"], n.count(t, stat, "nr_throttled")-before)
	if cpu := busy.Measurements.Vitals.CPU; cpu.Cgroup != 2 || cpu.LimitCores != 0.05 {
		t.Errorf("want a limit of 0.05 cores on cgroup v2: %+v", cpu)
	}
	wantCause(t, busy, report.CauseCPULimit, true)

	// systemd names a pod's cgroup in a way of its own.
	ranked := parse(t, n.plugin(t, "node/"+testlab.VMName, "-o", "json", "--", "-d", "5s").Stdout).Measurements.Node.Pods
	isBusy := func(pod record.PodUse) bool {
		return pod.Namespace == n.Namespace && pod.Pod == "busy" && pod.CPUMS > 0
	}
	if ranked == nil || !slices.ContainsFunc(ranked.Busiest, isBusy) {
		t.Errorf("the busy pod is not among the node's busiest: %+v", ranked)
	}

	idle := n.examine(t, "idle", "app")
	idle.WantFigure(t, "app.memory", "app", "limit_bytes", 64<<20)
	idle.WantNoAlarm(t)
}

// On cgroup v2 the whole container is killed, and its successor's cgroup knows nothing of that.
func TestOOMKillOfTheWholeContainer(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.start(t, testlab.App{
		Name: "app", Spec: roomForUs + "volumes: [{name: tmp, emptyDir: {}}]",
		Container: "resources: {limits: {memory: 32Mi}}\nvolumeMounts: [{name: tmp, mountPath: /tmp}]",
		// The pause lets containerd begin to watch the cgroup.
		Command: []string{"sh", "-c", "mkdir /tmp/once && sleep 10 && dd if=/dev/zero of=/dev/null bs=100M count=1; exec sleep inf"},
	})
	const status = "jsonpath={.status.containerStatuses[0]['restartCount', 'started']}"
	testlab.Eventually(t, "the restart", func() bool { return n.Kubectl(t, "get", "pod", "app", "-o", status) == "1 true" })
	reason := n.Kubectl(t, "get", "pod", "app", "-o", "jsonpath={.status.containerStatuses[0].lastState.terminated.reason}")

	r := parse(t, n.plugin(t, "app", "-o", "json").Stdout)
	r.WantFigure(t, "app.state", "app", "restarts", 1)
	// Now and then systemd removes the cgroup before containerd has read why it ended.
	t.Logf("the kubelet's reason is %s", reason)
	wantCause(t, r, report.CauseOOMKill, true)
}

// Both use the one slow disk, and so take turns.
func TestSlowDiskAndThrashingAreToldApart(t *testing.T) {
	t.Parallel()
	t.Run("slow disk", func(t *testing.T) {
		n := newNode(t)
		n.startStuck(t, "", "disk")
		pressure := "grep some " + n.cgroup(t, "app") + "/io.pressure"
		before := n.count(t, pressure, "total")
		r := n.examine(t, "app", "app")
		if n.count(t, pressure, "total") == before {
			t.Fatal("the kernel saw no wait for the disk")
		}
		if readers := threadGroup(t, r.Measurements.Vitals.Threads, "disk"); readers.InDisk < 2 {
			t.Errorf("four threads do nothing but wait for the disk: %+v", readers)
		}
		wantCause(t, r, report.CauseDiskSlow, true)
		wantCause(t, r, report.CauseMemoryThrash, false)
	})
	t.Run("thrashing", func(t *testing.T) {
		const pageBytes = 4096
		n := newNode(t)
		n.startStuck(t, "resources: {limits: {memory: 32Mi}}", "thrash")
		stat := "cat " + n.cgroup(t, "app") + "/memory.stat"
		var before float64
		testlab.Eventually(t, "the app to reread its pages", func() bool {
			before = n.count(t, stat, "workingset_refault_file")
			return before > 0
		})
		r := n.examine(t, "app", "app")
		paging := r.Want(t, "app.paging", "app", report.Critical, report.Warning)
		wantPartOf(t, "pages reread", paging.Figures["refault_bytes"]/pageBytes, n.count(t, stat, "workingset_refault_file")-before)
		wantCause(t, r, report.CauseMemoryThrash, true)
		wantCause(t, r, report.CauseDiskSlow, false)
	})
}

func TestProcessLimit(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.startStuck(t, "", "fork")
	group := n.cgroup(t, "app")
	refused := func() float64 { return n.count(t, "cat "+group+"/pids.events", "max") }
	n.OnVM(t, "echo 2 >"+group+"/pids.max") // as a runtime's pids_limit does
	testlab.Eventually(t, "a refused fork", func() bool { return refused() > 0 })

	r := n.examine(t, "app", "app")
	limit := r.Want(t, "app.process-limit", "app", report.Critical)
	r.WantFigure(t, "app.process-limit", "app", "limit", 2)
	wantPartOf(t, "refused forks", limit.Figures["refused"], refused())
	wantCause(t, r, report.CauseProcessLimit, true)
}

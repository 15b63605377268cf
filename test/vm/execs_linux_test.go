package vm

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"podtriage/probes/record"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// atTheEdges is the runs that may straddle the start and the end of a watch.
const atTheEdges = 2

// probed is a pod whose exec probe writes a line to the pod's log.
func probed(runtimeClass string, periodS int) testlab.App {
	app := testlab.App{Name: "app", Container: fmt.Sprintf(
		`readinessProbe: {exec: {command: [sh, -c, "echo run >/proc/1/fd/1; sleep 1; true"]}, periodSeconds: %d, timeoutSeconds: 60}`, periodS)}
	if runtimeClass != "" {
		app.Spec = "runtimeClassName: " + runtimeClass
	}
	return app
}

// loggedRuns counts the probe's runs in a report's last seconds. The node's clock stamped both.
func (n node) loggedRuns(t *testing.T, report verdict.Report, watchedS float64) (runs int) {
	t.Helper()
	for line := range strings.Lines(n.Kubectl(t, "logs", "--timestamps", "app", "-c", "app")) {
		stamp, _, _ := strings.Cut(line, " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			t.Fatal(err)
		}
		beforeEndS := report.Measurements.ElapsedS - at.Sub(report.StartedAt).Seconds()
		if beforeEndS >= 0 && beforeEndS <= watchedS {
			runs++
		}
	}
	return runs
}

func wantRuns(t *testing.T, got, logged int) {
	t.Helper()
	if got == 0 || math.Abs(float64(got-logged)) > atTheEdges {
		t.Errorf("saw %d runs, and the pod logged %d", got, logged)
	}
}

func TestExecProbesAreSeenUnderEachRuntime(t *testing.T) {
	t.Parallel()
	for name, runtimeClass := range map[string]string{"runc 1.4": "", "crun": "crun"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t)
			n.start(t, probed(runtimeClass, 7))
			n.WaitReady(t, "app")
			report := n.examine(t, "app", "probes", "-d", "35s")
			watch := report.Measurements.ExecProbes
			runs := 0
			for _, schedule := range watch.Schedules {
				if strings.Contains(schedule.Command, "echo run") {
					runs += schedule.RunCount
				}
			}
			t.Logf("%+v", watch)
			wantRuns(t, runs, n.loggedRuns(t, report, watch.WatchedS))
		})
	}
}

// Runc 1.1 makes a mount for each exec, which systemd must follow. The test counts
// the whole node's work, so it runs alone.
func TestSystemdsShareOfExecsUnderTheOldRunc(t *testing.T) {
	const (
		msPerTick = 10
		// The fields 14 and 15 of a process's stat are its own CPU time.
		script = `ticks() { read -ra stat </proc/1/stat; echo $((stat[13] + stat[14])); }
			before=$(ticks); report=$(podtriage node -d 20s -o json); echo $(($(ticks) - before)); echo "$report"`
	)
	n := newNode(t)
	n.start(t, probed("runc-old", 5))
	n.WaitReady(t, "app")
	ticks, report := n.witnessed(t, testlab.Debug{Pod: "node/" + testlab.VMName, Profile: "general"}, script)
	measured := report.Measurements.Node
	if measured.ExecLoad == nil {
		t.Fatalf("no runtime was found: %+v", measured)
	}
	t.Logf("systemd used %s ticks: %+v", ticks, measured.ExecLoad)
	cores := report.Get(t, "node.exec-load", "node").Figures["systemd_cores"]
	const rounding = 2 * msPerTick
	wantPartOf(t, "systemd's CPU in ms", cores*measured.WatchedS*1000, number(t, ticks)*msPerTick+rounding)

	busiest := measured.ExecLoad.Busiest
	at := slices.IndexFunc(busiest, func(b record.ContainerExecs) bool { return b.Namespace == n.Namespace && b.Pod == "app" })
	if at < 0 {
		t.Fatalf("the pod is not among the busiest: %+v", busiest)
	}
	wantRuns(t, busiest[at].Execs, n.loggedRuns(t, report, measured.WatchedS))
}

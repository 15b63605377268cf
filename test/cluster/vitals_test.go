//go:build linux

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// vitalsThrottled reads the app's own count of throttled periods, with the app's own tools.
func vitalsThrottled(t *testing.T, c *testlab.Cluster, pod string) (periods float64) {
	t.Helper()
	stat := c.Kubectl(t, "exec", pod, "-c", "app", "--", "sh", "-c", "cat /sys/fs/cgroup/cpu.stat /sys/fs/cgroup/cpu/cpu.stat 2>/dev/null; true")
	_, row, _ := strings.Cut(stat, "nr_throttled")
	if _, err := fmt.Sscan(row, &periods); err != nil {
		t.Fatalf("%v in %q", err, stat)
	}
	return periods
}

func TestVitalsInRealPods(t *testing.T) {
	t.Parallel()
	const small, queue = "resources: {limits: {cpu: 100m, memory: 64Mi}}", "0.0.0.0:8080"
	c := testlab.NewRestrictedCluster(t)
	image := c.ImageWith(t, sickAppPackage)
	sick := func(name, container string, args ...string) testlab.App {
		return testlab.App{Name: name, Image: image, Container: container, Command: append([]string{"sickapp"}, args...)}
	}
	c.StartApps(t,
		sick("busy", small, "-burn"), sick("busy-unread", small, "-burn"), sick("idle", small, "-serve", ":8080"), sick("idle-unread", small),
		sick("backlog", "", "-stuck", queue, "-backlog", "3", "-dial", "127.0.0.1:8080"),
		sick("full", "resources: {limits: {memory: 256Mi}}", "-memory", "232"),
		sick("killed", "resources: {limits: {memory: 64Mi}}", "-oom"),
	)
	run := func(t *testing.T, d testlab.Debug) verdict.Report {
		t.Helper()
		d.Args = append(d.Args, "-o", "json")
		return verdict.Parse(t, c.Debug(t, d).Stdout)
	}
	asApp := func(pod string, args ...string) testlab.Debug {
		return testlab.Debug{Pod: pod, Target: "app", Custom: testlab.SameUserAsApp, Args: args}
	}
	cases := map[string]func(*testing.T){
		"a throttled app is found": func(t *testing.T) {
			before := vitalsThrottled(t, c, "busy")
			result := run(t, asApp("busy")).Want(t, "app.cpu-throttling", "app", report.Critical, report.Warning)
			if got, around := result.Figures["throttled_periods"], vitalsThrottled(t, c, "busy")-before; got > around || result.Figures["limit_cores"] != 0.1 {
				t.Errorf("the app's cgroup has a limit of 0.1 and counted %v around the run: %v", around, result.Figures)
			}
			t.Log(result.Summary, result.Figures)
		},
		"and without access, by its run-queue wait": func(t *testing.T) {
			rep := run(t, testlab.Debug{Pod: "busy-unread", Target: "app"})
			result := rep.Want(t, "app.cpu-throttling", "app", report.Warning)
			if !strings.Contains(result.Summary, "run-queue") || !strings.Contains(result.Fix, `"runAsUser":1000`) {
				t.Errorf("want the fallback named, and the command that reads the cgroup: %+v", result)
			}
			rep.Want(t, "app.memory", "app", report.Unknown)
			t.Log(result.Summary, result.Figures)
		},
		"an idle app is not": func(t *testing.T) {
			rep := run(t, asApp("idle"))
			rep.Want(t, "app.cpu-throttling", "app", report.OK)
			rep.Want(t, "app.memory", "app", report.OK)
			rep.WantFigure(t, "app.memory", "app", "limit_bytes", 64<<20)
			rep.WantNoAlarm(t)
			t.Logf("%+v", rep.Measurements.Vitals.CPU)
		},
		"nor without access": func(t *testing.T) {
			run(t, testlab.Debug{Pod: "idle-unread", Target: "app"}).Want(t, "app.cpu-throttling", "app", report.OK)
		},
		"a small backlog is found even without --target": func(t *testing.T) {
			rep := run(t, testlab.Debug{Pod: "backlog", Args: []string{"app", "-d", "4s"}})
			rep.Want(t, "app.listen-queue", queue, report.Critical, report.Warning)
			rep.WantFigure(t, "app.listen-queue", queue, "backlog", 3)
			for _, id := range []string{"app.cpu-throttling", "app.memory", "app.zombies", "app.file-limit"} {
				if result := rep.Want(t, id, "app", report.Unknown); !strings.Contains(result.Fix, "--target=") {
					t.Errorf("%s does not say how to look: %q", id, result.Fix)
				}
			}
		},
		"a worker's OOM kill is found": func(t *testing.T) {
			run(t, asApp("killed", "app")).Want(t, "app.memory", "app", report.Critical)
		},
		"the node's memory is not the app's limit": func(t *testing.T) {
			run(t, asApp("backlog", "app", "-d", "1s")).WantFigure(t, "app.memory", "app", "limit_bytes", 0)
		},
		"memory near the limit is found": func(t *testing.T) {
			testlab.Eventually(t, "the app to fill its memory", func() bool { return strings.Contains(c.Log(t, "full", "app"), "ready") })
			run(t, asApp("full", "app", "-d", "1s")).Want(t, "app.memory", "app", report.Warning)
		},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func TestAContainersUseOfTheCPUIncludesItsExecProbes(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{
		Name: "web", Container: `livenessProbe: {exec: {command: [bash, -c, "for ((i = 0; i < 30000; i++)); do :; done"]}, periodSeconds: 1, timeoutSeconds: 30}`,
	})
	res := c.Debug(t, testlab.Debug{Pod: "web", Target: "app", Custom: testlab.SameUserAsApp, Args: []string{"app", "-d", "5s", "-o", "json"}})
	if cpu := verdict.Parse(t, res.Stdout).Measurements.Vitals.CPU; !cpu.UsedByCgroup || cpu.UsedCores < 0.005 {
		t.Errorf("the app sleeps, but its probe does not: %+v", cpu)
	}
}

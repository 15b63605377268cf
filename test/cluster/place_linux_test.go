package cluster

import (
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func TestAsAPodsOwnCommand(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.CreateApps(t, testlab.App{Name: "job", Image: c.Image(t), Command: []string{"podtriage", "env", "--fail-on", "unknown"}, Spec: "restartPolicy: Never"})
	res := c.AwaitExit(t, "job", "app")
	res.WantExit(t, 0)
	if !strings.Contains(res.Stdout, "App: none") || strings.Contains(res.Stdout, "next restart") {
		t.Errorf("want a report on its own container alone:\n%s", res.Stdout)
	}
}

func TestNoChildIsStartedNearTheMemoryLimit(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{
		Name: "full", Image: c.ImageWith(t, sickAppPackage), Command: []string{"sickapp", "-memory", "110"},
		// A child's need grows with its environment, which makes room for the debug container's own start.
		Container: "resources: {limits: {memory: 128Mi}}\nenv:" + bulkVariables(10),
	})
	testlab.Eventually(t, "the app to fill its memory", func() bool { return strings.Contains(c.Log(t, "full", "app"), "ready") })
	res := c.Debug(t, testlab.Debug{Pod: "full", Target: "app", Custom: testlab.SameUserAsApp, Args: []string{"exec", "-o", "json"}})
	res.WantExit(t, 3)
	rep := verdict.Parse(t, res.Stdout)
	if shell := rep.Want(t, "exec.shell", "shell", report.Unknown); !strings.Contains(shell.Summary, "memory") || len(rep.Measurements.Exec.Timings) > 0 {
		t.Errorf("want nothing timed, for want of memory: %+v", shell)
	}
	if restarts := c.Kubectl(t, "get", "pod", "full", "-o", "jsonpath={.status.containerStatuses[0].restartCount}"); restarts != "0" {
		t.Errorf("the app was restarted %s times", restarts)
	}
}

// bulkVariables is a YAML list of variables of 100 kB each.
func bulkVariables(count int) string {
	var list strings.Builder
	for i := range count {
		list.WriteString("\n- {name: BULK" + strings.Repeat("_", i) + ", value: " + strings.Repeat("x", 100_000) + "}")
	}
	return list.String()
}

func TestTheNodesSocketsAreNotAHostNetworkApps(t *testing.T) {
	t.Parallel()
	const address = "127.0.0.1:18472"
	c := testlab.NewCluster(t)
	c.StartApps(t, testlab.App{
		Name: "agent", Root: true, Image: c.ImageWith(t, sickAppPackage), Command: []string{"sickapp", "-serve", address}, Spec: "hostNetwork: true",
	})
	run := func(d testlab.Debug) verdict.Report {
		d.Pod, d.Args = "agent", []string{"app", "-d", "1s", "-o", "json"}
		return verdict.Parse(t, c.Debug(t, d).Stdout)
	}
	for _, target := range []string{"", "app"} {
		rep := run(testlab.Debug{Target: target})
		rep.Want(t, "app.listen-queue", "app", report.Unknown)
		if sockets := rep.Measurements.Vitals.Sockets; sockets != nil {
			t.Errorf("with --target=%q, the app is given %+v", target, sockets)
		}
	}
	rep := run(testlab.Debug{Target: "app", Profile: "baseline", Custom: `{"securityContext": {"runAsUser": 0, "runAsGroup": 0}}`})
	rep.Want(t, "app.listen-queue", address, report.OK)
	if len(rep.All("app.listen-queue")) != 1 {
		t.Errorf("want the app's listener alone:\n%s", rep)
	}
}

func TestTheAppIsFoundAmongTheNodesProcesses(t *testing.T) {
	t.Parallel()
	c := testlab.NewCluster(t)
	c.StartApps(t, testlab.App{Name: "pid", Spec: "hostPID: true"}, testlab.App{Name: "both", Spec: "hostPID: true\nhostNetwork: true"})
	args := []string{"-d", "1s", "-o", "json"}
	for _, pod := range []string{"pid", "both"} {
		rep := verdict.Parse(t, c.Debug(t, testlab.Debug{Pod: pod, Target: "app", Custom: testlab.SameUserAsApp, Args: args}).Stdout)
		rep.Want(t, "app.memory", "app", report.OK)
		rep.Want(t, "probes.exec", "pod", report.Unknown)
		if app := rep.Measurements.App; app.Container != "app" || len(app.Others) > 0 {
			t.Errorf("in %s, the app is %+v", pod, app)
		}
	}
	rep := verdict.Parse(t, c.Debug(t, testlab.Debug{Pod: "node/" + testlab.NodeName, Profile: "general", Args: args}).Stdout)
	if rep.Measurements.App != nil || len(rep.All("probes.exec"))+len(rep.All("app.memory")) > 0 {
		t.Errorf("a node's pod has no app:\n%s", rep)
	}
}

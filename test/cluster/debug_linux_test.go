package cluster

import (
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// debugReport runs podtriage under the restricted profile, aimed at the pod's app.
func debugReport(t *testing.T, c *testlab.Cluster, pod string, args ...string) (verdict.Report, testlab.Result) {
	t.Helper()
	res := c.Debug(t, testlab.Debug{Pod: pod, Target: "app", Args: append(args, "-o", "json")})
	return verdict.Parse(t, res.Stdout), res
}

// kubeletVariables lists a process's variables with the pod's own tools.
func kubeletVariables(t *testing.T, c *testlab.Cluster, pod string) []string {
	t.Helper()
	environ := c.Kubectl(t, "exec", pod, "-c", "app", "--", "cat", "/proc/1/environ")
	return strings.Split(strings.TrimSuffix(environ, "\x00"), "\x00")
}

func TestNamespaceOf1250Services(t *testing.T) {
	const services = 1250
	c := testlab.NewRestrictedCluster(t)
	c.CreateServices(t, services)
	c.StartApps(t, testlab.App{Name: "bloated"}, testlab.App{Name: "fixed", Spec: "enableServiceLinks: false"})

	t.Run("links are counted and the shell is flagged", func(t *testing.T) {
		links := 0
		for _, variable := range kubeletVariables(t, c, "bloated") {
			if strings.HasPrefix(variable, "SVC_") || strings.HasPrefix(variable, "KUBERNETES_") {
				links++
			}
		}
		rep, _ := debugReport(t, c, "bloated")
		rep.WantFigure(t, "env.service-links", "self", "services", services+1) // with the API Service
		rep.WantFigure(t, "env.service-links", "self", "link_variables", links)
		shell := rep.Want(t, "exec.shell", "bash", report.Critical, report.Warning)
		if !strings.Contains(shell.Fix, "enableServiceLinks") {
			t.Errorf("the fix does not name enableServiceLinks: %q", shell.Fix)
		}
	})

	t.Run("clean with links off", func(t *testing.T) {
		rep, res := debugReport(t, c, "fixed")
		rep.WantFigure(t, "env.service-links", "self", "services", 1)
		rep.Want(t, "exec.shell", "bash", report.OK)
		rep.WantNoAlarm(t)
		res.WantExit(t, 0)
	})
}

func TestSYNsDroppedOnTheNode(t *testing.T) {
	t.Parallel()
	const target = "db.example.com:5432"
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "lossy"})
	c.Outside.Accept(t, ":5432")
	c.Node.Filter(t, "forward", "ip saddr "+c.PodIP(t, "lossy")+
		` tcp dport 5432 tcp flags == syn numgen inc mod 20 == 10 counter drop comment "lossy-syn"`)

	rep, res := debugReport(t, c, "lossy", target)
	rep.Want(t, "connect.syn-loss", target, report.Critical)
	rep.WantFigure(t, "connect.syn-loss", target, "syns_lost", c.Node.Counter(t, "lossy-syn"))
	rep.WantFigure(t, "connect.syn-loss", testlab.APIService, "syns_lost", 0)
	rep.WantNoAlarm(t, "connect.syn-loss")
	res.WantExit(t, 1)
}

func TestHealthyPodInTightLimits(t *testing.T) {
	t.Parallel()
	const target = testlab.OutsideName + ":5433"
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "tight", Container: "resources: {limits: {cpu: 100m, memory: 64Mi}}"})
	c.Outside.Accept(t, ":5433")

	for name, custom := range map[string]string{"as the image's user": "", "as the app's user": testlab.SameUserAsApp} {
		t.Run(name, func(t *testing.T) {
			res := c.Debug(t, testlab.Debug{Pod: "tight", Target: "app", Custom: custom, Args: []string{"-o", "json", target}})
			res.WantExit(t, 0)
			rep := verdict.Parse(t, res.Stdout)
			rep.WantNoAlarm(t)
			rep.Want(t, "exec.shell", "bash", report.OK)
			rep.WantFigure(t, "connect.syn-loss", target, "syns_lost", 0)
		})
	}
}

func TestImageWorksWithAReadOnlyRoot(t *testing.T) {
	t.Parallel()
	const readOnly = `{"securityContext": {"readOnlyRootFilesystem": true}}`
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web"})

	write := c.Debug(t, testlab.Debug{Pod: "web", Custom: readOnly, Program: "sh", Args: []string{"-c", ": >/tmp/file"}})
	if !strings.Contains(write.Stdout, "Read-only file system") {
		t.Fatalf("the root is not read-only: %+v", write)
	}
	res := c.Debug(t, testlab.Debug{Pod: "web", Target: "app", Custom: readOnly, Args: []string{"-o", "json"}})
	res.WantExit(t, 0)
	rep := verdict.Parse(t, res.Stdout)
	rep.WantNoAlarm(t)
	rep.Want(t, "exec.shell", "bash", report.OK)
	rep.Want(t, "connect.syn-loss", testlab.APIService, report.OK)
}

func TestSharedProcessNamespace(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web", Spec: "shareProcessNamespace: true", Container: "env: [{name: OWN, value: x}]"})
	if first := c.Kubectl(t, "exec", "web", "--", "cat", "/proc/1/comm"); first != "pause\n" {
		t.Fatalf("process 1 is %q", first)
	}
	variables := strings.Count(c.Kubectl(t, "exec", "web", "--", "sh", "-c", "cat /proc/$(pidof sleep)/environ"), "\x00")

	res := c.Debug(t, testlab.Debug{Pod: "web", Custom: testlab.SameUserAsApp, Args: []string{"env", "-o", "json"}})
	rep := verdict.Parse(t, res.Stdout)
	if app := rep.Measurements.App; app == nil || app.Name != "sleep" {
		t.Errorf("took %+v for the app, want sleep", app)
	}
	rep.WantFigure(t, "env.service-links", "app", "variables", variables)
	rep.WantNoAlarm(t)
}

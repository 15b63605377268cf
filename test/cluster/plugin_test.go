//go:build linux

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// pluginCommand goes through kubectl, which must find the plugin on PATH.
func pluginCommand(t *testing.T, c *testlab.Cluster, args ...string) testlab.Command {
	t.Helper()
	command := c.Command(t, "kubectl", append([]string{"podtriage"}, args...)...)
	command.Env[0] += ":" + filepath.Dir(testlab.Plugin(t))
	return command
}

func pluginRun(t *testing.T, c *testlab.Cluster, args ...string) testlab.Result {
	t.Helper()
	return testlab.Run(t, pluginCommand(t, c, args...))
}

// pluginContainers names the debug containers of the pod web.
func pluginContainers(t *testing.T, c *testlab.Cluster) []string {
	t.Helper()
	return strings.Fields(c.Kubectl(t, "get", "pod", "web", "-o", "jsonpath={.spec.ephemeralContainers[*].name}"))
}

func pluginWantText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func pluginReadFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestPluginReadsANonRootAppInARestrictedNamespace(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web", Container: `
env: [{name: PASSWORD, value: hunter2}]
readinessProbe: {exec: {command: [sleep, "0.2"]}, periodSeconds: 2, timeoutSeconds: 30}`})
	variables := strings.Count(c.Kubectl(t, "exec", "web", "--", "cat", "/proc/1/environ"), "\x00")
	saved := filepath.Join(t.TempDir(), "report.json")

	res := pluginRun(t, c, "web", "--", "--save", saved, "--fail-on", "never", "-v")
	res.WantExit(t, 0)
	rep := verdict.Parse(t, pluginReadFile(t, saved))
	rep.WantFigure(t, "env.service-links", "app", "variables", variables)
	if rep.Pod != "web" || rep.Namespace != c.Namespace || rep.Node != testlab.NodeName {
		t.Errorf("the report is of pod %s/%s on %s", rep.Namespace, rep.Pod, rep.Node)
	}
	if place := rep.Measurements.Place; place.UID != testlab.AppUID || place.GID != testlab.AppGID || len(place.Capabilities) > 0 {
		t.Errorf("ran as %+v", place)
	}
	pluginWantText(t, res.Stdout, "pod "+c.Namespace+"/web", "env.service-links app", "readiness")
	if names := pluginContainers(t, c); len(names) != 1 {
		t.Errorf("debug containers: %v, want one", names)
	}
}

func TestPluginScoutsOnceForAnAppWithUndeclaredIDs(t *testing.T) {
	t.Parallel()
	c := testlab.NewCluster(t)
	c.StartApps(t, testlab.App{Name: "web", Root: true})
	for _, want := range []int{2, 3} {
		res := pluginRun(t, c, "web", "-o", "json", "--", "env")
		res.WantExit(t, 0)
		rep := verdict.Parse(t, res.Stdout)
		rep.Want(t, "env.service-links", "app", report.OK)
		if caps := rep.Measurements.Place.Capabilities; len(caps) > 0 || res.Stderr != "" {
			t.Errorf("ran with %v, and said: %s", caps, res.Stderr)
		}
		if names := pluginContainers(t, c); len(names) != want {
			t.Errorf("debug containers: %v, want %d", names, want)
		}
	}
}

func TestPluginStaysWithinThePodSecurityLevel(t *testing.T) {
	t.Parallel()
	c := testlab.NewCluster(t)
	// With a capability beyond the default set, only SYS_PTRACE reads the app; baseline admits neither.
	c.StartApps(t, testlab.App{Name: "web", Root: true, Container: "securityContext: {capabilities: {add: [SYS_NICE]}}"})
	res := pluginRun(t, c, "web", "-o", "json", "--", "env")
	res.WantExit(t, 0)
	verdict.Parse(t, res.Stdout).Want(t, "env.service-links", "app", report.OK)

	c.Kubectl(t, "label", "--overwrite", "namespace", c.Namespace, "pod-security.kubernetes.io/enforce=baseline")
	testlab.Eventually(t, "the level to be enforced", func() bool {
		probe := c.Command(t, "kubectl", "run", "x", "--image=x", "--privileged", "--dry-run=server")
		return strings.Contains(testlab.Run(t, probe).Stderr, "violates PodSecurity")
	})
	// The pod itself now breaks the level, so the cluster refuses any debug container.
	res = pluginRun(t, c, "web", "--", "env")
	res.WantExit(t, 3)
	pluginWantText(t, res.Stderr, "baseline level forbids", "admission policy refused it", "violates PodSecurity")
	res = pluginRun(t, c, "node/"+testlab.NodeName)
	res.WantExit(t, 3)
	pluginWantText(t, res.Stderr, "admission policy refused it", "a namespace that admits privileged pods")
}

func TestPluginExaminesANodeAndDeletesItsPod(t *testing.T) {
	t.Parallel()
	c := testlab.NewCluster(t)
	res := pluginRun(t, c, "node/"+testlab.NodeName, "-o", "json", "--fail-on", "never", "--", "-d", "2s")
	res.WantExit(t, 0)
	rep := verdict.Parse(t, res.Stdout)
	limit := strings.TrimSpace(c.OnNode(t, "cat", "/proc/sys/net/netfilter/nf_conntrack_max"))
	if got := fmt.Sprintf("%.0f", rep.Get(t, "node.conntrack", "node").Figures["max_entries"]); got != limit || rep.Node != testlab.NodeName {
		t.Errorf("node %q has room for %s entries, want %s", rep.Node, got, limit)
	}
	if snat := rep.Get(t, "node.snat", "node"); snat.Status == report.Unknown {
		t.Errorf("the NAT rules were not read: %s", snat.Summary)
	}
	pluginWantText(t, c.Kubectl(t, "get", "events", "-o", "name"), "podtriage-")
	testlab.Eventually(t, "the node's pod to go", func() bool { return c.Kubectl(t, "get", "pods", "-o", "name") == "" })
}

func TestPluginProvesTheExecLimit(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web"})
	// Long names and many ports reach the limit with few objects.
	const services, ports = 45, 100
	var manifests strings.Builder
	for n := range services {
		fmt.Fprintf(&manifests, "---\napiVersion: v1\nkind: Service\nmetadata: {name: %s%02d, labels: {service.kubernetes.io/service-proxy-name: none}}\nspec:\n  ports:\n",
			strings.Repeat("s", 60), n)
		for port := 1000; port < 1000+ports; port++ {
			fmt.Fprintf(&manifests, "  - {name: p%d, port: %[1]d}\n", port)
		}
	}
	c.Apply(t, manifests.String())
	c.CreateServices(t, 1) // waits for the kubelet
	saved := filepath.Join(t.TempDir(), "report.json")

	res := pluginRun(t, c, "web", "--save", saved)
	res.WantExit(t, 1)
	rep := verdict.Parse(t, pluginReadFile(t, saved))
	limit := rep.Want(t, "env.size-limit", "self", report.Critical)
	rep.WantFigure(t, "env.size-limit", "self", "services", services+2)
	rep.WantFigure(t, "env.size-limit", "self", "link_variables", services*(3+5*ports)+2*testlab.LinksPerService)
	if limit.Figures["used_bytes"] <= limit.Figures["limit_bytes"] || rep.Complete {
		t.Errorf("complete: %v, figures: %v", rep.Complete, limit.Figures)
	}
	pluginWantText(t, res.Stdout, "argument list too long", "enableServiceLinks")

	res = pluginRun(t, c, "lint", "-o", "json")
	res.WantExit(t, 1)
	verdict.Parse(t, res.Stdout).WantFigure(t, "lint.service-links", c.Namespace, "used_bytes", int(limit.Figures["used_bytes"]))
	res = pluginRun(t, c, "lint", "-A", "-o", "json")
	verdict.Parse(t, res.Stdout).Want(t, "lint.service-links", c.Namespace, report.Critical)
	verdict.Parse(t, res.Stdout).Get(t, "lint.service-links", "default")
	res = pluginRun(t, c, "lint", "-n", c.Namespace+"-typo")
	res.WantExit(t, 2)
	pluginWantText(t, res.Stderr, "not found")
}

func TestPluginKeepsArgumentsLiteralAndPrintsCommandsThatRun(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web"})
	const shell = "/no/$(PODTRIAGE_NODE) $$ 'a',b"
	res := pluginRun(t, c, "web", "--", "exec", "--shell", shell)
	res.WantExit(t, 2)
	pluginWantText(t, res.Stderr, "refused its arguments", shell)

	res = pluginRun(t, c, "web", "--dry-run", "--", "env")
	res.WantExit(t, 0)
	if names := pluginContainers(t, c); len(names) != 1 {
		t.Fatalf("--dry-run changed the pod: %v", names)
	}
	debug, logs, _ := strings.Cut(res.Stdout, "\n")
	testlab.Run(t, c.Command(t, "bash", "-ec", debug)).WantExit(t, 0)
	c.AwaitExit(t, "web", c.LastDebugContainer(t, "web")).WantExit(t, 0)
	verdict.Parse(t, testlab.Run(t, c.Command(t, "bash", "-ec", logs)).Stdout).Want(t, "env.service-links", "app", report.OK)
}

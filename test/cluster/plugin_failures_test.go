//go:build linux

package cluster

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func TestPluginSaysWhyItCannotRun(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.CreateApps(t, testlab.App{Name: "pending", Spec: "nodeSelector: {no: such}"})
	c.StartApps(t, testlab.App{Name: "web"})
	for _, test := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"nobody"}, 2, `pods "nobody" not found`},
		{[]string{"-l", "no=such"}, 2, "nothing that runs matches -l no=such"},
		{[]string{"web", "-c", "db"}, 2, `no container "db", only app`},
		{[]string{"pending"}, 3, "pod pending is not running but Pending (no node has taken it)"},
		{[]string{"web", "--image", testlab.BusyboxImage, "--image-pull-policy", "Never"}, 3, "holds no podtriage"},
		// Nothing listens on that port of the lab's own loopback.
		{[]string{"web", "--image", "127.0.0.1:1/podtriage:1"}, 3, "cannot pull the image 127.0.0.1:1/podtriage:1 on node lab"},
	} {
		res := pluginRun(t, c, test.args...)
		res.WantExit(t, test.code)
		pluginWantText(t, res.Stderr, test.want)
		if res.Stdout != "" {
			t.Errorf("%v printed a report:\n%s", test.args, res.Stdout)
		}
	}
}

// kubeconfigWithNoRights is that of the namespace's default service account.
func kubeconfigWithNoRights(t *testing.T, c *testlab.Cluster) string {
	t.Helper()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	admin := c.Kubectl(t, "config", "view", "--raw")
	adminToken := c.Kubectl(t, "config", "view", "--raw", "-o", "jsonpath={.users[0].user.token}")
	token := strings.TrimSpace(c.Kubectl(t, "create", "token", "default"))
	if err := os.WriteFile(kubeconfig, []byte(strings.Replace(admin, adminToken, token, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	return kubeconfig
}

// grant gives that account a right, and waits until it holds.
func grant(t *testing.T, c *testlab.Cluster, kubeconfig, verb, resource, subresource string) {
	t.Helper()
	role := "role" + subresource
	c.Kubectl(t, "create", "role", role, "--verb="+verb, "--resource="+strings.TrimSuffix(resource+"/"+subresource, "/"))
	c.Kubectl(t, "create", "rolebinding", role, "--role="+role, "--serviceaccount="+c.Namespace+":default")
	testlab.Eventually(t, "the right to be granted", func() bool {
		ask := c.Command(t, "kubectl", "auth", "can-i", "--kubeconfig", kubeconfig, verb, resource, "--subresource="+subresource)
		return testlab.Run(t, ask).ExitCode == 0
	})
}

func TestPluginNamesEachMissingRight(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web"})
	kubeconfig := kubeconfigWithNoRights(t, c)
	for _, right := range []struct{ verb, resource, subresource, want string }{
		{"get", "pods", "", `cannot get resource "pods"`},
		{"get", "pods", "log", "get on pods/log"},
		{"patch", "pods", "ephemeralcontainers", `cannot patch resource "pods/ephemeralcontainers"`},
	} {
		res := pluginRun(t, c, "web", "--kubeconfig", kubeconfig, "--", "env")
		res.WantExit(t, 3)
		pluginWantText(t, res.Stderr, "you lack a right", right.want)
		grant(t, c, kubeconfig, right.verb, right.resource, right.subresource)
	}
	if names := pluginContainers(t, c); len(names) > 0 {
		t.Errorf("the refused runs left %v", names)
	}
	res := pluginRun(t, c, "web", "--kubeconfig", kubeconfig, "-o", "json", "--", "env")
	res.WantExit(t, 0)
	verdict.Parse(t, res.Stdout).Want(t, "env.service-links", "app", report.OK)
}

// pluginAwaitRunning waits until the pod's debug container runs.
func pluginAwaitRunning(t *testing.T, c *testlab.Cluster, pod string) {
	t.Helper()
	testlab.Eventually(t, "the debug container to run", func() bool {
		return c.Kubectl(t, "get", "pod", pod, "-o", "jsonpath={.status.ephemeralContainerStatuses[0].state.running}") != ""
	})
}

func TestPluginNoticesAPodThatVanishes(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web"})
	plugin := testlab.Start(t, pluginCommand(t, c, "web", "--", "app", "-d", "10m"))
	pluginAwaitRunning(t, c, "web")
	c.Kubectl(t, "delete", "pod", "web", "--wait=false")
	res := plugin.Wait(t)
	res.WantExit(t, 3)
	pluginWantText(t, res.Stderr, "pod web was deleted during the run")
}

func TestPluginsNodePodMountsLittleAndGoesWhenInterrupted(t *testing.T) {
	t.Parallel()
	c := testlab.NewCluster(t)
	plugin := testlab.Start(t, pluginCommand(t, c, "node/"+testlab.NodeName, "--", "-d", "10m"))
	testlab.Eventually(t, "the node's pod", func() bool { return strings.Contains(plugin.Stderr(), "Made pod") })
	testlab.Eventually(t, "it to run", func() bool {
		return c.Kubectl(t, "get", "pods", "-o", "jsonpath={.items[0].status.phase}") == "Running"
	})
	pod := c.Kubectl(t, "get", "pods", "-o", "name")
	const listMounts = `while read -r _ _ _ _ point options _; do echo "$point ${options%%,*}"; done </proc/self/mountinfo`
	mounts := c.Kubectl(t, "exec", strings.TrimSpace(pod), "--", "sh", "-c", listMounts)
	for mount := range strings.Lines(mounts) {
		allowed := regexp.MustCompile(`^/host(/var/log/containers|/sys/fs/cgroup\S*) ro\n`).MatchString(mount)
		if strings.HasPrefix(mount, "/host") && !allowed || strings.Contains(mount, "serviceaccount") {
			t.Errorf("the node's pod mounts %s", mount)
		}
	}
	pluginWantText(t, mounts, "/host/var/log/containers ro")
	pluginWantText(t, c.Kubectl(t, "get", "pods", "-o", "json"), "activeDeadlineSeconds")
	plugin.Signal(t, os.Interrupt)
	plugin.Wait(t).WantExit(t, 3)
	testlab.Eventually(t, "the node's pod to go", func() bool { return c.Kubectl(t, "get", "pods", "-o", "name") == "" })
}

func TestPluginReportsTheKubeletsWordOnAContainer(t *testing.T) {
	t.Parallel()
	c := testlab.NewRestrictedCluster(t)
	c.CreateApps(t, testlab.App{Name: "crash", Command: []string{"sh", "-c", "exit 7"}})
	c.StartApps(t, testlab.App{Name: "unready", Container: `readinessProbe: {grpc: {port: 9999}, periodSeconds: 1}`},
		testlab.App{Name: "late", Container: `readinessProbe: {grpc: {port: 9999}, initialDelaySeconds: 3600}`})
	run := func(pod string) verdict.Report {
		return verdict.Parse(t, pluginRun(t, c, pod, "-o", "json", "--", "app", "-d", "1s").Stdout)
	}
	run("late").Want(t, "app.state", "app", report.Info)
	testlab.Eventually(t, "the container to have had its time", func() bool { return run("unready").All("app.state")[0].Status == report.Critical })

	// By then the kubelet waits long enough between restarts for a run to fit in.
	testlab.Eventually(t, "a crash loop", func() bool {
		restarts := c.Kubectl(t, "get", "pod", "crash", "-o", "jsonpath={.status.containerStatuses[0].restartCount} {.status.containerStatuses[0].state.running}")
		count, err := strconv.Atoi(strings.TrimSpace(restarts))
		return err == nil && count >= 2
	})
	rep := run("crash")
	pluginWantText(t, rep.Want(t, "app.state", "app", report.Critical).Summary, "crash loop", "code 7")
	if fix := rep.Want(t, "app.memory", "app", report.Unknown).Fix; strings.Contains(fix, "--target") {
		t.Errorf("this would never start: %s", fix)
	}
}

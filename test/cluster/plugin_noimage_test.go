//go:build linux

package cluster

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// installed is a user who has the two programs, and no image of podtriage.
type installed struct {
	*testlab.Cluster
	folder string
	env    []string
}

func install(t testing.TB, c *testlab.Cluster) *installed {
	t.Helper()
	folder := t.TempDir()
	testlab.WriteProgram(t, filepath.Join(folder, "kubectl-podtriage"), pluginReadFile(t, testlab.Plugin(t)))
	testlab.WriteProgram(t, filepath.Join(folder, "podtriage-linux-"+runtime.GOARCH), pluginReadFile(t, testlab.Podtriage(t)))
	return &installed{Cluster: c, folder: folder}
}

func (u *installed) command(program string, args ...string) testlab.Command {
	command := u.CommandWithNoImage(program, args...)
	command.Env[0] = "PATH=" + u.folder + ":" + strings.TrimPrefix(command.Env[0], "PATH=")
	command.Env = append(command.Env, u.env...)
	return command
}

func (u *installed) run(t testing.TB, args ...string) testlab.Result {
	t.Helper()
	return testlab.Run(t, u.command("kubectl", append([]string{"podtriage"}, args...)...))
}

func (u *installed) report(t testing.TB, args ...string) verdict.Report {
	t.Helper()
	res := u.run(t, append([]string{"-o", "json", "--fail-on", "never"}, args...)...)
	res.WantExit(t, 0)
	return verdict.Parse(t, res.Stdout)
}

// wantImages holds the debug containers of all pods to these images.
func (u *installed) wantImages(t *testing.T, want ...string) {
	t.Helper()
	if got := u.Kubectl(t, "get", "pods", "-o", "jsonpath={.items[*].spec.ephemeralContainers[*].image}"); got != strings.Join(want, " ") {
		t.Errorf("the debug containers have the images %q, want %q", got, want)
	}
}

func TestNoImageBesideAReadOnlyAppInARestrictedNamespace(t *testing.T) {
	t.Parallel()
	u := install(t, testlab.NewRestrictedCluster(t))
	u.StartApps(t, testlab.App{Name: "web", Container: `securityContext: {readOnlyRootFilesystem: true, runAsUser: 1000, runAsGroup: 2000,
  runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}`})

	rep := u.report(t, "web", "--", "exec")
	if place := rep.Measurements.Place; place.UID != 1000 || !rep.Measurements.App.Readable {
		t.Errorf("ran as %+v beside %+v", place, rep.Measurements.App)
	}
	pluginWantText(t, strings.Join(rep.All("exec.shell")[0].Evidence, " "), "the app's own shell: /bin/")
	u.wantImages(t, testlab.BusyboxImage)
	if files := u.Kubectl(t, "exec", "web", "--", "ls", "-A", "/tmp", "/dev/shm"); strings.Contains(files, "podtriage") {
		t.Errorf("the app's container has:\n%s", files)
	}
}

func TestNoImageForAnAppWithNoShell(t *testing.T) {
	t.Parallel()
	u := install(t, testlab.NewRestrictedCluster(t))
	bare := u.ImageWithNoShell(t)
	u.StartApps(t, testlab.App{Name: "web", Image: bare})

	rep := u.report(t, "web", "--base-image", testlab.BusyboxImage, "--", "env")
	rep.Want(t, "env.service-links", "app", report.OK)
	u.wantImages(t, bare, testlab.BusyboxImage)

	// The next run does not try the app's image again.
	res := u.run(t, "web", "--base-image", "lab/absent", "--image-pull-policy", "Never", "--", "env")
	res.WantExit(t, 3)
	pluginWantText(t, res.Stderr, "cannot pull the image lab/absent", "with --base-image", "with --image")
	u.wantImages(t, bare, testlab.BusyboxImage, "lab/absent")
}

func TestNoImageOnANodeWithAKubercThatAsksBeforeItDeletes(t *testing.T) {
	t.Parallel()
	u := install(t, testlab.NewCluster(t))
	kuberc := filepath.Join(u.folder, "kuberc")
	testlab.WriteProgram(t, kuberc, `{apiVersion: kubectl.config.k8s.io/v1beta1, kind: Preference, defaults: [
  {command: delete, options: [{name: interactive, default: "true"}]}, {command: logs, options: [{name: tail, default: "1"}]}]}`)
	u.env = []string{"KUBERC=" + kuberc}

	rep := u.report(t, "node/"+testlab.NodeName, "-n", u.Namespace, "--base-image", testlab.BusyboxImage, "--", "-d", "1s")
	if snat := rep.Get(t, "node.snat", "node"); snat.Status == report.Unknown {
		t.Errorf("the NAT rules were not read: %s", snat.Summary)
	}
	for _, result := range rep.Results {
		if strings.Contains(result.Fix, "kubectl debug") {
			t.Errorf("%s advises: %s", result.ID, result.Fix)
		}
	}
	testlab.Eventually(t, "the node's pod to go", func() bool { return u.Kubectl(t, "get", "pods", "-o", "name") == "" })
}

func TestNoImageAddsOneContainerToEachPodOfARootFleet(t *testing.T) {
	t.Parallel()
	u := install(t, testlab.NewCluster(t))
	labels := map[string]string{"app": "web"}
	u.StartApps(t, testlab.App{Name: "a", Labels: labels, Root: true}, testlab.App{Name: "b", Labels: labels, Root: true})

	res := u.run(t, "-l", "app=web", "-o", "json", "--", "env")
	res.WantExit(t, 0)
	var fleet struct {
		Pods []struct{ Report json.RawMessage }
	}
	if err := json.Unmarshal([]byte(res.Stdout), &fleet); err != nil || len(fleet.Pods) != 2 {
		t.Fatalf("%v in %s", err, res.Stdout)
	}
	for _, pod := range fleet.Pods {
		verdict.Parse(t, string(pod.Report)).Want(t, "env.service-links", "app", report.OK)
	}
	u.wantImages(t, testlab.BusyboxImage, testlab.BusyboxImage)
}

func TestNoImageAsksForTheRightToExecAndThenStreamsEvents(t *testing.T) {
	t.Parallel()
	u := install(t, testlab.NewRestrictedCluster(t))
	u.StartApps(t, testlab.App{Name: "web"})
	kubeconfig := kubeconfigWithNoRights(t, u.Cluster)
	grant(t, u.Cluster, kubeconfig, "get", "pods", "")
	grant(t, u.Cluster, kubeconfig, "get", "pods", "log")
	grant(t, u.Cluster, kubeconfig, "patch", "pods", "ephemeralcontainers")
	args := []string{"web", "--kubeconfig", kubeconfig, "-o", "ndjson", "--", "env"}

	refused := u.run(t, args...)
	refused.WantExit(t, 3)
	pluginWantText(t, refused.Stderr, "create on pods/exec", "--image")
	u.wantImages(t)

	grant(t, u.Cluster, kubeconfig, "create", "pods", "exec")
	res := u.run(t, args...)
	res.WantExit(t, 0)
	for line := range strings.Lines(res.Stdout) {
		var event struct{ Event string }
		if err := json.Unmarshal([]byte(line), &event); err != nil || event.Event == "" {
			t.Errorf("%q is no event: %v", line, err)
		}
	}
	pluginWantText(t, res.Stdout, "env.service-links")
}

func TestNoImageRunsNoDamagedUpload(t *testing.T) {
	t.Parallel()
	u := install(t, testlab.NewRestrictedCluster(t))
	u.StartApps(t, testlab.App{Name: "web"})
	kubectl := u.CommandWithNoImage("kubectl").Program
	testlab.WriteProgram(t, filepath.Join(u.folder, "kubectl"), `#!/bin/sh
case "$*" in *"--stdin "*) head -c 100000 | `+kubectl+` "$@" ;; *) exec `+kubectl+` "$@" ;; esac`)

	res := testlab.Run(t, u.command(filepath.Join(u.folder, "kubectl-podtriage"), "web", "--", "env"))
	res.WantExit(t, 3)
	pluginWantText(t, res.Stderr, "arrived damaged", "--image")
	u.AwaitExit(t, "web", u.LastDebugContainer(t, "web")).WantExit(t, 0)
}

func TestNoImageSavesFromTheLiveScreenOnTheUsersMachine(t *testing.T) {
	t.Parallel()
	u := install(t, testlab.NewRestrictedCluster(t))
	u.StartApps(t, testlab.App{Name: "web"})
	cmd := exec.Command(testlab.NeedTool(t, "nsenter"), "--net="+u.Node.Path(), filepath.Join(u.folder, "kubectl-podtriage"), "web", "--", "env")
	cmd.Env = slices.Concat(u.command("kubectl").Env, []string{"TERM=xterm"})
	cmd.Dir = t.TempDir()
	taken := filepath.Join(cmd.Dir, "mine.json")
	testlab.WriteProgram(t, taken, "keep")
	const columns, rows = 100, 60
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: columns, Rows: rows})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), terminal.Close() })
	screen := vt.NewSafeEmulator(columns, rows)
	go func() { _, _ = io.Copy(terminal, screen) }() // its answers to queries
	go func() { _, _ = io.Copy(screen, terminal) }()
	pressAfter := func(shown, keys string) {
		testlab.Eventually(t, "the screen to show "+shown, func() bool { return strings.Contains(screen.Render(), shown) })
		if _, err := terminal.WriteString(keys); err != nil {
			t.Fatal(err)
		}
	}

	pressAfter("env.drift", "s")
	pressAfter("Save as:", "mine\r")
	saved := filepath.Join(cmd.Dir, "mine-2.json")
	testlab.Eventually(t, "the file, while the screen is still up", func() bool {
		_, err := os.Stat(saved)
		return err == nil
	})
	pressAfter("Sent to your machine", "q")
	pressAfter("podtriage show mine-2.json", "")
	if err := cmd.Wait(); err != nil || pluginReadFile(t, taken) != "keep" {
		t.Errorf("%v, or the older file was replaced", err)
	}
	verdict.Parse(t, pluginReadFile(t, saved)).Want(t, "env.service-links", "app", report.OK)
}

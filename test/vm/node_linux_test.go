package vm

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const (
	onVM = "nodeName: " + testlab.VMName + "\n"
	// roomForUs keeps a container's limits from becoming the pod's, within which
	// the emulated podtriage would take minutes.
	roomForUs = "initContainers: [{name: unlimited, image: " + testlab.BusyboxImage + `, imagePullPolicy: Never, command: ["true"]}]` + "\n"
)

// A node is a test's namespace in a lab with the emulated node.
type node struct{ *testlab.Cluster }

func newNode(t *testing.T) node {
	t.Helper()
	n := node{testlab.NewVMCluster(t)}
	n.Image(t)
	return n
}

// start runs pods on the emulated node, as the usual user. They have no seccomp
// filter, which the runtime would spend seconds on for each container and exec.
func (n node) start(t *testing.T, apps ...testlab.App) {
	t.Helper()
	for i := range apps {
		apps[i].Spec = onVM + "automountServiceAccountToken: false\n" + apps[i].Spec
		apps[i].Container = fmt.Sprintf("securityContext: {runAsUser: %d, runAsGroup: %d}\n", testlab.AppUID, testlab.AppGID) + apps[i].Container
	}
	n.StartApps(t, apps...)
}

// startStuck runs testdata/stuckapp as the pod "app", with the slow disk.
func (n node) startStuck(t *testing.T, container string, ways ...string) {
	t.Helper()
	app := testlab.App{
		Name: "app", Image: n.ImageWith(t, "./test/vm/testdata/stuckapp"), Command: append([]string{"stuckapp"}, ways...),
		Spec:      "volumes: [{name: slow, hostPath: {path: /slow}}, {name: tmp, emptyDir: {}}]\n",
		Container: "volumeMounts: [{name: slow, mountPath: /slow}, {name: tmp, mountPath: /tmp}]\n" + container,
	}
	if container != "" {
		app.Spec += roomForUs
	}
	n.start(t, app)
	testlab.Eventually(t, "the app to get stuck", func() bool { return strings.Contains(n.Log(t, "app", "app"), "ready") })
}

// examine runs podtriage beside a pod's app, with the app's IDs.
func (n node) examine(t *testing.T, pod string, args ...string) verdict.Report {
	t.Helper()
	debug := testlab.Debug{Pod: pod, Target: "app", Profile: "baseline", Custom: testlab.SameUserAsApp, Args: append(args, "-o", "json")}
	return parse(t, n.Debug(t, debug).Stdout)
}

// witnessed runs a bash script in a debug container. It must print one line of its own, and then a report.
func (n node) witnessed(t *testing.T, debug testlab.Debug, script string) (string, verdict.Report) {
	t.Helper()
	debug.Program = "sh"
	debug.Args = []string{"-c", script}
	line, report, _ := strings.Cut(n.Debug(t, debug).Stdout, "\n")
	return line, parse(t, report)
}

func (n node) plugin(t *testing.T, args ...string) testlab.Result {
	t.Helper()
	command := n.Command(t, "kubectl", append([]string{"podtriage"}, args...)...)
	command.Env[0] += ":" + filepath.Dir(testlab.Plugin(t))
	return testlab.Run(t, command)
}

func parse(t *testing.T, output string) verdict.Report {
	t.Helper()
	report := verdict.Parse(t, output)
	t.Logf("\n%s", report)
	return report
}

// cgroup returns the folder of the app's cgroup on the node.
func (n node) cgroup(t *testing.T, pod string) string {
	t.Helper()
	id := n.Kubectl(t, "get", "pod", pod, "-o", "jsonpath={.status.containerStatuses[0].containerID}")
	return n.OnVM(t, "find /sys/fs/cgroup/kubepods.slice -name '*"+strings.TrimPrefix(id, "containerd://")+".scope' 2>/dev/null || true")
}

// count runs a script on the node and adds up the numbers that follow a label in its output.
func (n node) count(t *testing.T, script, label string) (sum float64) {
	t.Helper()
	output := n.OnVM(t, script)
	words := strings.FieldsFunc(output, func(r rune) bool { return strings.ContainsRune(" \t\n=(),", r) })
	found := false
	for i := 1; i < len(words); i++ {
		if words[i-1] == label {
			sum += number(t, words[i])
			found = true
		}
	}
	if !found {
		t.Fatalf("%s printed no %s:\n%s", script, label, output)
	}
	return sum
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// wantPartOf holds a figure to a witness that began to count before podtriage, and ended after it.
func wantPartOf(t *testing.T, what string, got, witness float64) {
	t.Helper()
	if got <= 0 || got > witness {
		t.Errorf("%s: got %v, and the node counted %v around the run", what, got, witness)
	}
}

// The other tests prove nothing on a node that lacks any of this.
func TestTheNodeIsWhatItIsSaidToBe(t *testing.T) {
	n := newNode(t)
	for script, want := range map[string]string{
		"uname -r":                               "6.1.",
		"cat /proc/1/comm":                       "systemd",
		"stat -fc %T /sys/fs/cgroup":             "cgroup2fs",
		"cat /proc/sys/kernel/yama/ptrace_scope": "1",
		"/lab/runc/bin/runc --version":           "runc version 1.4.",
		"/usr/sbin/runc --version":               "runc version 1.1.",
	} {
		if got := n.OnVM(t, script); !strings.HasPrefix(got, want) {
			t.Errorf("%s printed %q, want %q", script, got, want)
		}
	}
}

//go:build linux

package testlab

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// The addresses of the cluster lab.
const (
	NodeName    = "lab"
	NodeIP      = "10.200.0.1" // also the pods' DNS server
	OutsideIP   = "10.200.0.2" // pods reach it through SNAT
	OutsideName = "api.example.com"
	APIService  = "10.96.0.1:443"
)

const (
	clusterVariable = "PODTRIAGE_TEST_CLUSTER"
	// clusterLockPath is machine-wide, as a machine has room for one lab.
	clusterLockPath = "/run/podtriage-lab.lock"
)

// A Cluster is one test's share of the lab.
type Cluster struct {
	Namespace string // the test's own, and kubectl's default
	// Node and Outside are the networks of the node and of the host beyond it. All
	// tests share them: narrow rules to a pod's address, and listen on unused ports.
	Node, Outside *Namespace

	lab        *runningLab
	api        apiClient
	kubeconfig string
	hasVM      bool
}

type runningLab struct {
	script, pid, kubeconfig, kubectl string
	lock                             *os.File // held until the process ends
}

var findLab = sync.OnceValues(func() (*runningLab, error) {
	src, err := findSources()
	if err != nil {
		return nil, err
	}
	lab := &runningLab{script: filepath.Join(src.root, "scripts", "lab")}
	if lab.lock, err = lockFile(clusterLockPath); err != nil {
		return nil, err
	}
	out, err := exec.Command(lab.script, "status").CombinedOutput()
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if err != nil || len(lines) != 3 {
		return nil, fmt.Errorf("scripts/lab status: %s", out)
	}
	lab.pid, lab.kubeconfig, lab.kubectl = lines[0], lines[1], lines[2]
	return lab, nil
})

// NewCluster makes a Kubernetes namespace that is deleted when the test ends.
func NewCluster(t testing.TB) *Cluster {
	t.Helper()
	return newCluster(t, "privileged")
}

// NewRestrictedCluster is NewCluster with the restricted Pod Security level enforced.
func NewRestrictedCluster(t testing.TB) *Cluster {
	t.Helper()
	return newCluster(t, "restricted")
}

func newCluster(t testing.TB, securityLevel string) *Cluster {
	t.Helper()
	Need(t, os.Getenv(clusterVariable) == "1",
		"needs the lab; as root: scripts/lab up && %s=1 go test ./test/cluster", clusterVariable)
	return joinLab(t, securityLevel)
}

func joinLab(t testing.TB, securityLevel string) *Cluster {
	t.Helper()
	NeedRoot(t)
	Podtriage(t) // compile before taking the lab from others
	lab, err := findLab()
	must(t, err)

	c := &Cluster{Namespace: "test-" + strings.ToLower(rand.Text()[:8]), lab: lab}
	c.Node = c.openNetwork(t, "ns/net")
	c.Outside = c.openNetwork(t, "root/run/netns/outside")
	kubeconfig, err := os.ReadFile(lab.kubeconfig)
	must(t, err)
	c.api = newAPIClient(t, c.Node, kubeconfig)
	c.kubeconfig = writeTemp(t, strings.Replace(string(kubeconfig), "namespace: default", "namespace: "+c.Namespace, 1))

	must(t, c.api.post("/namespaces", fmt.Sprintf(
		`{"metadata": {"name": %q, "labels": {"pod-security.kubernetes.io/enforce": %q}}}`, c.Namespace, securityLevel)))
	t.Cleanup(func() { c.remove(t) })
	Eventually(t, "the default service account", func() bool {
		_, err := c.api.call(http.MethodGet, c.path("serviceaccounts/default"), "")
		return err == nil
	})
	return c
}

func (c *Cluster) openNetwork(t testing.TB, path string) *Namespace {
	t.Helper()
	file, err := os.Open(filepath.Join("/proc", c.lab.pid, path))
	must(t, err)
	t.Cleanup(func() { file.Close() })
	return &Namespace{file: file, table: c.Namespace}
}

// remove waits until the pods have stopped, so that they do not disturb the next test.
func (c *Cluster) remove(t testing.TB) {
	t.Helper()
	if t.Failed() {
		t.Logf("the namespace at the end:\n%s", Run(t, c.kubectl("get", "pods,events")).Stdout)
	}
	for _, path := range []string{"/namespaces/" + c.Namespace, c.path("pods?gracePeriodSeconds=1")} {
		_, err := c.api.call(http.MethodDelete, path, "")
		must(t, err)
	}
	Eventually(t, "the pods to go", func() bool {
		var pods struct{ Items []struct{} }
		return c.api.get(c.path("pods"), &pods) == nil && len(pods.Items) == 0
	})
}

func (c *Cluster) path(resource string) string {
	return "/namespaces/" + c.Namespace + "/" + resource
}

// Command returns a command as a user would run it on a laptop: kubectl is on
// PATH and leads to the test's namespace, and PODTRIAGE_IMAGE names [Cluster.Image].
func (c *Cluster) Command(t testing.TB, program string, args ...string) Command {
	t.Helper()
	command := c.CommandWithNoImage(program, args...)
	command.Env = append(command.Env, "PODTRIAGE_IMAGE="+c.Image(t))
	return command
}

// CommandWithNoImage is Command without PODTRIAGE_IMAGE.
func (c *Cluster) CommandWithNoImage(program string, args ...string) Command {
	command := c.kubectl(args...)
	if program != "kubectl" {
		command.Program = program
	}
	return command
}

// Cmd is Command for a caller that starts it itself, as on a terminal.
func (c *Cluster) Cmd(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	command := c.Command(t, program, args...)
	cmd := exec.Command(NeedTool(t, "nsenter"), append([]string{"--net=" + c.Node.Path(), command.Program}, args...)...)
	cmd.Env = command.Env
	return cmd
}

func (c *Cluster) kubectl(args ...string) Command {
	return Command{Program: c.lab.kubectl, Args: args, Net: c.Node, Env: []string{
		Path + ":" + filepath.Dir(c.lab.kubectl),
		"KUBECONFIG=" + c.kubeconfig,
		"KUBECACHEDIR=" + filepath.Join(filepath.Dir(c.lab.kubeconfig), "kubectl-cache"),
	}}
}

// Kubectl runs kubectl, which must succeed, and returns its standard output.
func (c *Cluster) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	res := Run(t, c.kubectl(args...))
	res.WantExit(t, 0)
	return res.Stdout
}

// Apply applies YAML or JSON manifests.
func (c *Cluster) Apply(t testing.TB, manifests string) {
	t.Helper()
	// On the server, so that kubectl need not fetch the whole API's schema.
	c.Kubectl(t, "apply", "--server-side", "--validate=false", "-f", writeTemp(t, manifests))
}

// OnNode runs a command as root in all the node's namespaces and returns its output.
func (c *Cluster) OnNode(t testing.TB, command ...string) string {
	t.Helper()
	return runScript(t, c.lab.script, append([]string{"run"}, command...)...)
}

func runScript(t testing.TB, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command(script, args...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func writeTemp(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.json")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

//go:build linux

package testlab

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// SameUserAsApp is the [Debug.Custom] that may read a non-root [App]'s environment.
const SameUserAsApp = `{"securityContext": {"runAsUser": 1000, "runAsGroup": 2000}}`

// A Debug is a call of kubectl debug with podtriage's image.
type Debug struct {
	Pod     string // or "node/" + NodeName
	Target  string // the container whose processes it sees; none if empty
	Profile string // "restricted" if empty
	Custom  string // the JSON for --custom
	Image   string // this checkout's if empty
	Program string // podtriage if empty
	Args    []string
	Stdin   string
}

// Debug runs kubectl debug and waits for the container's end. The result's
// Stdout is the container's log, which holds both streams.
func (c *Cluster) Debug(t testing.TB, d Debug) Result {
	t.Helper()
	pod, container := c.StartDebug(t, d)
	return c.AwaitExit(t, pod, container)
}

// StartDebug runs kubectl debug and returns the names for [Cluster.AwaitExit].
// Given a Stdin, it returns only when the container has ended.
func (c *Cluster) StartDebug(t testing.TB, d Debug) (pod, container string) {
	t.Helper()
	pod, container = d.Pod, uniqueName("debug")
	image := d.Image
	if image == "" {
		image = c.Image(t)
	}
	args := []string{
		"debug", d.Pod, "--container=" + container, "--profile=" + cmp.Or(d.Profile, "restricted"),
		"--image=" + image, "--image-pull-policy=Never", "--env=PODTRIAGE_IMAGE=" + image,
	}
	if d.Target != "" {
		args = append(args, "--target="+d.Target)
	}
	if d.Custom != "" {
		args = append(args, "--custom="+writeTemp(t, d.Custom))
	}
	if d.Stdin != "" {
		args = append(args, "-i")
	}
	command := c.kubectl(append(append(args, "--", cmp.Or(d.Program, "podtriage")), d.Args...)...)
	command.Stdin = d.Stdin
	res := Run(t, command)
	res.WantExit(t, 0)
	if _, rest, ok := strings.Cut(res.Stdout, "Creating debugging pod "); ok {
		pod, _, _ = strings.Cut(rest, " ")
	}
	return pod, container
}

// AwaitExit waits for a container's end and returns its exit code, with its log
// as Stdout and the reason and message of its status as Stderr.
func (c *Cluster) AwaitExit(t testing.TB, pod, container string) Result {
	t.Helper()
	state := c.awaitPod(t, pod, "to end "+container, func(s podStatus) bool {
		state := s.container(container)
		return state.Terminated != nil || state.Waiting.Reason == "CreateContainerConfigError" ||
			state.Waiting.Reason == "ErrImageNeverPull"
	}).container(container)
	if state.Terminated == nil {
		t.Fatalf("%s in %s cannot start: %+v", container, pod, state.Waiting)
	}
	return Result{
		Stdout:   c.Log(t, pod, container),
		Stderr:   state.Terminated.Reason + ": " + state.Terminated.Message,
		ExitCode: state.Terminated.ExitCode,
	}
}

// Log returns a container's log so far.
func (c *Cluster) Log(t testing.TB, pod, container string) string {
	t.Helper()
	log, err := c.api.call(http.MethodGet, c.path("pods/"+pod+"/log?container="+container), "")
	must(t, err)
	return string(log)
}

// LastDebugContainer returns the name of the pod's newest debug container, whoever made it.
func (c *Cluster) LastDebugContainer(t testing.TB, pod string) string {
	t.Helper()
	return c.Kubectl(t, "get", "pod", pod, "-o", "jsonpath={.spec.ephemeralContainers[-1:].name}")
}

var namesGiven atomic.Int64

func uniqueName(prefix string) string {
	return fmt.Sprintf("%s-%d", prefix, namesGiven.Add(1))
}

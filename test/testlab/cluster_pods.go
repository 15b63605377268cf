//go:build linux

package testlab

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"
)

// The IDs of an [App] that is not root. They differ from the podtriage image's.
const (
	AppUID = 1000
	AppGID = 2000
)

// An App is a pod whose one container is named "app". Unless it is root, it
// meets the restricted Pod Security level.
type App struct {
	Name    string
	Labels  map[string]string
	Image   string   // BusyboxImage if empty
	Command []string // sleeps if empty
	Root    bool
	// Spec and Container are YAML mappings whose fields are set in the pod's spec
	// and in the container, such as "resources: {limits: {cpu: 100m}}".
	Spec, Container string
}

func (a App) manifest(t testing.TB) string {
	t.Helper()
	type object = map[string]any
	container := object{"name": "app", "image": cmp.Or(a.Image, BusyboxImage), "imagePullPolicy": "Never", "command": a.Command}
	spec := object{"containers": []object{container}, "terminationGracePeriodSeconds": 1}
	if !a.Root {
		container["securityContext"] = object{
			"runAsUser": AppUID, "runAsGroup": AppGID, "runAsNonRoot": true, "allowPrivilegeEscalation": false,
			"capabilities": object{"drop": []string{"ALL"}}, "seccompProfile": object{"type": "RuntimeDefault"},
		}
	}
	must(t, yaml.Unmarshal([]byte(a.Container), &container))
	must(t, yaml.Unmarshal([]byte(a.Spec), &spec))
	manifest, err := json.Marshal(object{"metadata": object{"name": a.Name, "labels": a.Labels}, "spec": spec})
	must(t, err)
	return string(manifest)
}

// CreateApps creates pods and does not wait for them.
func (c *Cluster) CreateApps(t testing.TB, apps ...App) {
	t.Helper()
	for _, app := range apps {
		must(t, c.api.post(c.path("pods?fieldValidation=Strict"), app.manifest(t)))
	}
}

// StartApps creates pods and waits until they run, ready or not.
func (c *Cluster) StartApps(t testing.TB, apps ...App) {
	t.Helper()
	c.CreateApps(t, apps...)
	for _, app := range apps {
		c.awaitPod(t, app.Name, "to run", func(s podStatus) bool {
			return s.Phase == "Running" && s.PodIP != "" && s.container("app").Running != nil
		})
	}
}

// WaitReady waits until the pods exist and pass their readiness probes.
func (c *Cluster) WaitReady(t testing.TB, pods ...string) {
	t.Helper()
	for _, pod := range pods {
		c.awaitPod(t, pod, "to be ready", func(s podStatus) bool {
			return slices.Contains(s.Conditions, podCondition{"Ready", "True"})
		})
	}
}

// PodIP returns a pod's address.
func (c *Cluster) PodIP(t testing.TB, pod string) string {
	t.Helper()
	return c.awaitPod(t, pod, "to get an address", func(s podStatus) bool { return s.PodIP != "" }).PodIP
}

type podStatus struct {
	Phase, PodIP                                  string
	Conditions                                    []podCondition
	ContainerStatuses, EphemeralContainerStatuses []containerStatus
}

type podCondition struct{ Type, Status string }

type containerStatus struct {
	Name  string
	State containerState
}

type containerState struct {
	Running    *struct{}
	Waiting    struct{ Reason, Message string }
	Terminated *struct {
		ExitCode        int
		Reason, Message string
	}
}

func (s podStatus) container(name string) containerState {
	for _, status := range slices.Concat(s.ContainerStatuses, s.EphemeralContainerStatuses) {
		if status.Name == name {
			return status.State
		}
	}
	return containerState{}
}

func (c *Cluster) awaitPod(t testing.TB, name, what string, done func(podStatus) bool) (status podStatus) {
	t.Helper()
	Eventually(t, "pod "+name+" "+what, func() bool {
		var pod struct{ Status podStatus }
		err := c.api.get(c.path("pods/"+name), &pod)
		status = pod.Status
		return err == nil && done(status)
	})
	return status
}

// LinksPerService is the number of variables for each Service of [Cluster.CreateServices].
const LinksPerService = 8

// CreateServices creates the Services svc-0000, svc-0001 and so on, each with
// the port 80 named "http", and waits until the kubelet gives their links to new
// containers. They carry no traffic, so that kube-proxy has nothing to do.
func (c *Cluster) CreateServices(t testing.TB, count int) {
	t.Helper()
	const writers = 8 // enough to keep the API server busy
	create := func(n int) error {
		return c.api.post(c.path("services"), fmt.Sprintf(`{"spec": {"ports": [{"name": "http", "port": 80}]},
			"metadata": {"name": "svc-%04d", "labels": {"service.kubernetes.io/service-proxy-name": "none"}}}`, n))
	}
	var wg sync.WaitGroup
	errs := make([]error, writers)
	for w := range writers {
		wg.Go(func() {
			for n := w; n < count-1 && errs[w] == nil; n += writers {
				errs[w] = create(n)
			}
		})
	}
	wg.Wait()
	must(t, errors.Join(errs...))
	must(t, create(count-1)) // the kubelet learns of Services in order
	c.awaitLink(t, fmt.Sprintf("SVC_%04d_PORT", count-1))
}

// awaitLink starts short-lived pods until one has the variable, or is past the exec limit.
func (c *Cluster) awaitLink(t testing.TB, variable string) {
	t.Helper()
	const absent = 7
	Eventually(t, "the kubelet to know the Services", func() bool {
		name := uniqueName("links")
		c.CreateApps(t, App{
			Name: name, Spec: "restartPolicy: Never",
			Command: []string{"sh", "-c", fmt.Sprintf(`[ -n "$%s" ] || exit %d`, variable, absent)},
		})
		code := c.AwaitExit(t, name, "app").ExitCode
		c.Kubectl(t, "delete", "pod", name)
		return code != absent
	})
}

// Package remote runs podtriage in a pod or on a node through kubectl debug, and fetches its report.
package remote

import (
	"cmp"
	"fmt"
	"slices"

	"podtriage/internal/human"
	"podtriage/internal/manifest"
	"podtriage/internal/sidecars"
)

const defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// Target is a pod or a node to examine.
type Target struct {
	Pod  *manifest.Pod // nil for a node
	Node string

	other otherContainer // zero for the app
	blind bool           // the pod has a memory limit, and its use is not known
}

// PodTarget examines a pod.
func PodTarget(pod *manifest.Pod) Target { return Target{Pod: pod, Node: pod.Spec.NodeName} }

// Name is the pod's, or else the node's.
func (t Target) Name() string {
	if t.Pod == nil {
		return t.Node
	}
	return t.Pod.Metadata.Name
}

// Namespace is empty for a node.
func (t Target) Namespace() string {
	if t.Pod == nil {
		return ""
	}
	return t.Pod.Metadata.Namespace
}

// String is the target as kubectl names it.
func (t Target) String() string {
	if t.Pod == nil {
		return "node/" + t.Node
	}
	return "pod/" + t.Name()
}

// Runs is false for a pod that can take no debug container.
func (t Target) Runs() bool { return t.Pod == nil || checkRunning(t.Pod) == nil }

// CallError is a mistake in what the user asked for, as against a failure of the cluster.
type CallError struct{ Message string }

func (e *CallError) Error() string { return e.Message }

// checkRunning says why a pod can take no debug container.
func checkRunning(pod *manifest.Pod) error {
	name, status := pod.Metadata.Name, pod.Status
	switch {
	case pod.Metadata.DeletionTimestamp != "":
		return fmt.Errorf("pod %s is being deleted; pick another", name)
	case status.Phase == "Running":
		return nil
	}
	why := cmp.Or(status.Message, status.Reason)
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if waiting := container.State.Waiting; why == "" && waiting != nil {
			why = fmt.Sprintf("container %s: %s", container.Name, waiting.Reason)
		}
	}
	if pod.Spec.NodeName == "" {
		why = cmp.Or(why, "no node has taken it")
	}
	if why != "" {
		why = " (" + why + ")"
	}
	return fmt.Errorf("pod %s is not running but %s%s; see kubectl describe pod %[1]s, or try kubectl podtriage lint, which needs no pod",
		name, cmp.Or(status.Phase, "Unknown"), why)
}

// appContainer is the one named, else kubectl's default, else the first that is no known sidecar.
func appContainer(pod *manifest.Pod, named string) (manifest.Container, error) {
	containers := pod.Spec.LongRunning()
	var names []string
	for _, container := range containers {
		names = append(names, container.Name)
	}
	at := slices.Index(names, cmp.Or(named, pod.Metadata.Annotations[defaultContainerAnnotation]))
	switch {
	case at >= 0:
		return containers[at], nil
	case named != "" || len(names) == 0:
		return manifest.Container{}, &CallError{fmt.Sprintf("pod %s has no container %q, only %s",
			pod.Metadata.Name, named, human.List(names))}
	}
	at = slices.IndexFunc(pod.Spec.Containers, func(c manifest.Container) bool { return !sidecars.Known(c.Name) })
	return containers[max(at, 0)], nil
}

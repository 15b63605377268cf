package remote

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"podtriage/internal/manifest"
)

// containerVariable tells podtriage the name of the app's container.
const containerVariable = "PODTRIAGE_CONTAINER"

// maxHandIn keeps the variable well under the kernel's 128 KiB for one, and the pod's spec small.
const maxHandIn = 64 << 10

// encodePod gives the value of cli.PodVariable, or "" for a pod whose probes alone are too large.
func encodePod(pod *manifest.Pod) string {
	if pod == nil {
		return ""
	}
	for _, envNames := range []bool{true, false} {
		encoded := base64.StdEncoding.EncodeToString(mustJSON(trimPod(pod, envNames)))
		if len(encoded) <= maxHandIn {
			return encoded
		}
	}
	return ""
}

// trimPod keeps only what the sensors use.
func trimPod(pod *manifest.Pod, envNames bool) manifest.Pod {
	m := pod.Metadata
	spec := pod.Spec
	status := pod.Status
	trimmed := manifest.Pod{
		APIVersion: "v1", Kind: "Pod",
		Metadata: manifest.Metadata{
			Name: m.Name, GenerateName: m.GenerateName, Namespace: m.Namespace, UID: m.UID, OwnerReferences: m.OwnerReferences,
		},
		Spec: manifest.PodSpec{
			NodeName: spec.NodeName, HostNetwork: spec.HostNetwork, HostPID: spec.HostPID,
			ShareProcessNamespace: spec.ShareProcessNamespace, EnableServiceLinks: spec.EnableServiceLinks, Resources: spec.Resources,
		},
		Status: manifest.PodStatus{
			Phase: status.Phase, PodIP: status.PodIP, PodIPs: status.PodIPs, Conditions: status.Conditions,
			ContainerStatuses: trimStatuses(status.ContainerStatuses), InitContainerStatuses: trimStatuses(status.InitContainerStatuses),
		},
	}
	for _, c := range spec.LongRunning() {
		list := &trimmed.Spec.InitContainers
		if len(trimmed.Spec.Containers) < len(spec.Containers) {
			list = &trimmed.Spec.Containers
		}
		*list = append(*list, manifest.Container{
			Name: c.Name, Image: c.Image, Ports: c.Ports, Resources: c.Resources, RestartPolicy: c.RestartPolicy, Env: trimEnv(c, envNames),
			LivenessProbe: c.LivenessProbe, ReadinessProbe: c.ReadinessProbe, StartupProbe: c.StartupProbe, VolumeMounts: c.VolumeMounts,
			EnvFrom: c.EnvFrom,
		})
	}
	return trimmed
}

// trimEnv keeps a value only where the kubelet expands it into an exec probe's command.
func trimEnv(c manifest.Container, names bool) (env []manifest.EnvVar) {
	var commands string
	for _, probe := range c.Probes() {
		if probe.Exec != nil {
			commands += strings.Join(probe.Exec.Command, " ")
		}
	}
	for _, variable := range c.Env {
		if strings.Contains(commands, "$("+variable.Name+")") {
			env = append(env, variable)
		} else if names {
			env = append(env, manifest.EnvVar{Name: variable.Name, ValueFrom: variable.ValueFrom})
		}
	}
	return env
}

// trimStatuses drops the termination messages, which may hold the end of the app's log.
func trimStatuses(statuses []manifest.ContainerStatus) []manifest.ContainerStatus {
	statuses = slices.Clone(statuses)
	for i := range statuses {
		for _, state := range []*manifest.ContainerState{&statuses[i].State, &statuses[i].LastState} {
			for _, detail := range []**manifest.StateDetail{&state.Waiting, &state.Terminated} {
				if *detail != nil {
					*detail = &manifest.StateDetail{Reason: (*detail).Reason, StartedAt: (*detail).StartedAt, ExitCode: (*detail).ExitCode}
				}
			}
		}
	}
	return statuses
}

// Watch is how long a command watches exec probes unless told otherwise, and how long it may be made to.
type Watch struct{ Usual, Longest time.Duration }

// lastRunWait lets a run that starts at the end of the second period be seen to its end.
const lastRunWait = 3 * time.Second

// cover gives the time that shows two runs of each steady exec probe, or 0 where the usual one does.
// missed is the longest period that would take too long.
func (w Watch) cover(containers ...manifest.Container) (watch, missed time.Duration) {
	var all []manifest.NamedProbe
	for _, container := range containers {
		all = append(all, container.Probes()...)
	}
	for _, probe := range all {
		if probe.Exec == nil || probe.Kind == manifest.Startup || w.Longest == 0 {
			continue
		}
		switch needed := 2*probe.Period() + lastRunWait; {
		case needed > w.Longest:
			missed = max(missed, probe.Period())
		case needed > w.Usual:
			watch = max(watch, needed)
		}
	}
	return watch, missed
}

// inSight gives the containers whose exec probes can be watched from beside the app.
func inSight(pod *manifest.Pod, app manifest.Container) []manifest.Container {
	switch {
	case pod.Spec.HostPID:
		return nil
	case pod.Spec.ShareProcessNamespace:
		return pod.Spec.LongRunning()
	}
	return []manifest.Container{app}
}

// literal protects text from the kubelet, which expands $(NAME) and turns $$ into $.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// mustJSON is for plain data, which cannot fail to encode.
func mustJSON[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

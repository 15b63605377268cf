package remote

import (
	"cmp"
	"slices"

	"podtriage/internal/manifest"
	"podtriage/probes/record"
)

// podMemoryLimit is the limit of the pod's cgroup, as the kubelet sets it, or 0 if it has none.
func podMemoryLimit(pod *manifest.Pod) int64 {
	return podLimit(pod, func(l manifest.Limits) int64 { return l.Memory.Value() })
}

// podCPULimit is the same for CPU, in millicores.
func podCPULimit(pod *manifest.Pod) int64 {
	return podLimit(pod, func(l manifest.Limits) int64 { return l.CPU.MilliValue() })
}

func podLimit(pod *manifest.Pod, of func(manifest.Limits) int64) int64 {
	if own := of(pod.Spec.Resources.Limits); own > 0 {
		return own
	}
	var running, initPeak int64
	for i, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		limit := containerLimit(pod, c, of)
		switch {
		case limit == 0:
			return 0
		case i < len(pod.Spec.InitContainers) && !c.Sidecar():
			initPeak = max(initPeak, running+limit)
		default:
			running += limit
		}
	}
	return max(running, initPeak)
}

// containerLimit goes by the status too, since a resize in the spec may not have been carried out.
func containerLimit(pod *manifest.Pod, c manifest.Container, of func(manifest.Limits) int64) int64 {
	wanted, applied := of(c.Resources.Limits), of(pod.StatusOf(c.Name).Resources.Limits)
	return min(cmp.Or(wanted, applied), cmp.Or(applied, wanted))
}

// containerUse has a container's limits filled in.
func containerUse(pod *manifest.Pod, c manifest.Container, workingSet, millicores int64) record.ContainerUse {
	return record.ContainerUse{
		Name: quote(c.Name), WorkingSetBytes: workingSet, Millicores: millicores,
		LimitBytes:      containerLimit(pod, c, func(l manifest.Limits) int64 { return l.Memory.Value() }),
		LimitMillicores: containerLimit(pod, c, func(l manifest.Limits) int64 { return l.CPU.MilliValue() }),
	}
}

package manifest

import (
	"slices"
	"time"
)

// StatusOf gives the status of a container of any kind, or the zero value if the file has none.
func (p *Pod) StatusOf(container string) ContainerStatus {
	for _, status := range slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses, p.Status.EphemeralContainerStatuses) {
		if status.Name == container {
			return status
		}
	}
	return ContainerStatus{}
}

// GraceLeft is how much longer the kubelet lets a running container start before one of its probes
// counts against it: the probe's initial delay, or all that the startup probe allows.
func (p *Pod) GraceLeft(c *Container, probe *Probe, now time.Time) time.Duration {
	status := p.StatusOf(c.Name)
	if status.State.Running == nil {
		return 0
	}
	began, err := time.Parse(time.RFC3339, status.State.Running.StartedAt)
	if err != nil {
		return 0
	}
	seconds := probe.InitialDelaySeconds
	if startup := c.StartupProbe; startup != nil && !status.Started && !status.Ready {
		seconds = max(seconds, startup.AllowanceSeconds())
	}
	return max(began.Add(time.Duration(seconds)*time.Second).Sub(now), 0)
}

// UnreadySince is when the pod's containers were last all ready, or else when the kubelet took the pod.
// It is the zero time while they are ready, or if the file does not tell.
func (p *Pod) UnreadySince() time.Time {
	for _, condition := range p.Status.Conditions {
		if condition.Type == "ContainersReady" && condition.Status == "False" {
			return ParseTime(condition.LastTransitionTime)
		}
	}
	return time.Time{}
}

// ParseTime reads an RFC 3339 time. Anything else gives the zero time.
func ParseTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text)
	return parsed
}

// StatusLag is how long after a restart the kubelet may report that the run before it has ended.
const StatusLag = 5 * time.Second

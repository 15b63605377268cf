// Package podstate records what a pod's file says of its containers.
package podstate

import (
	"cmp"
	"time"

	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

const maxPorts, maxStateWordBytes = 32, 80

// Of is the state of one of the pod's containers.
func Of(pod *manifest.Pod, c *manifest.Container, now time.Time) record.ContainerState {
	status := pod.StatusOf(c.Name)
	state := record.ContainerState{
		Name: stateWord(c.Name), Deleting: pod.Metadata.DeletionTimestamp != "",
		Running: status.State.Running != nil, Ready: status.Ready, Started: status.Started, Restarts: status.RestartCount,
		Ended: exitOf(status.State.Terminated), Previous: exitOf(status.LastState.Terminated),
		MemoryLimit: stateWord(string(c.Resources.Limits.Memory)),
	}
	for _, port := range c.Ports[:min(len(c.Ports), maxPorts)] {
		state.Declared = cmp.Or(state.Declared, &record.DeclaredPorts{})
		state.Declared.Ports = append(state.Declared.Ports, port.ContainerPort)
	}
	if waiting := status.State.Waiting; waiting != nil {
		state.Waiting = stateWord(waiting.Reason)
	}
	if !state.Running {
		return state
	}
	if began, err := time.Parse(time.RFC3339, status.State.Running.StartedAt); err == nil {
		readiness := c.ReadinessProbe
		if readiness == nil {
			readiness = &manifest.Probe{}
		}
		state.WasReady = !state.Ready && pod.UnreadySince().After(began.Add(manifest.StatusLag))
		state.AgeS = max(now.Sub(began).Round(time.Second).Seconds(), 1)
		state.ReadyByS = pod.GraceLeft(c, readiness, began).Seconds() + float64(readiness.PeriodSeconds*readiness.SuccessThreshold)
	}
	if startup := c.StartupProbe; startup != nil {
		state.StartupS = float64(startup.AllowanceSeconds())
	}
	return state
}

// exitOf gives the exit code and reason. It leaves out the message, which may hold the end of the app's log.
func exitOf(end *manifest.StateDetail) *record.ContainerExit {
	if end == nil {
		return nil
	}
	return &record.ContainerExit{Code: end.ExitCode, Reason: stateWord(end.Reason)}
}

func stateWord(text string) string { return safetext.Clip(safetext.Escape(text), maxStateWordBytes) }

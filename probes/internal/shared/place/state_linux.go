package place

import (
	"cmp"
	"os"
	"time"

	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

const maxContainerStates, maxStateWordBytes = 64, 80

// ContainerStates is empty unless the pod file is this pod's, and has a status.
func ContainerStates(in *run.Inputs, now time.Time) (states []record.ContainerState) {
	if !IsThisPod(in.Pod, in.Place) {
		return nil
	}
	app := os.Getenv(containerVariable)
	if in.App != nil {
		app = cmp.Or(in.App.Container, app)
	}
	for _, c := range in.Pod.Spec.LongRunning() {
		// The file is older than a container whose command we are.
		ours := c.Name == in.Place.Container && (in.App == nil || !in.App.SameContainer)
		app = cmp.Or(app, c.Name)
		if ours || in.Pod.StatusOf(c.Name).State == (manifest.ContainerState{}) || len(states) == maxContainerStates {
			continue
		}
		state := stateOf(in.Pod, &c, now)
		state.App = c.Name == app
		states = append(states, state)
	}
	return states
}

func stateOf(pod *manifest.Pod, c *manifest.Container, now time.Time) record.ContainerState {
	status := pod.StatusOf(c.Name)
	state := record.ContainerState{
		Name: stateWord(c.Name), Deleting: pod.Metadata.DeletionTimestamp != "",
		Running: status.State.Running != nil, Ready: status.Ready, Started: status.Started, Restarts: status.RestartCount,
		Ended: exitOf(status.State.Terminated), Previous: exitOf(status.LastState.Terminated),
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
		state.AgeS = max(now.Sub(began).Round(time.Second).Seconds(), 1)
		state.ReadyByS = pod.GraceLeft(c, readiness, began).Seconds() + float64(readiness.PeriodSeconds*readiness.SuccessThreshold)
	}
	if startup := c.StartupProbe; startup != nil {
		state.StartupS = float64(startup.AllowanceSeconds())
	}
	return state
}

// exitOf leaves out the message, which may hold the end of the app's log.
func exitOf(end *manifest.StateDetail) *record.ContainerExit {
	if end == nil {
		return nil
	}
	return &record.ContainerExit{Code: end.ExitCode, Reason: stateWord(end.Reason)}
}

func stateWord(text string) string { return safetext.Clip(safetext.Escape(text), maxStateWordBytes) }

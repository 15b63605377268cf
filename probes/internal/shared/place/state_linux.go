package place

import (
	"cmp"
	"os"
	"time"

	"podtriage/internal/manifest"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/podstate"
	"podtriage/probes/record"
)

const maxContainerStates = 64

// ContainerStates gives the state of each container from the pod file. It is empty unless that file is this pod's, and
// has a status.
func ContainerStates(in *run.Inputs, now time.Time) (states []record.ContainerState) {
	if !IsThisPod(in.Pod, in.Place) {
		return nil
	}
	app := os.Getenv(containerVariable)
	if in.App != nil {
		app = cmp.Or(in.App.Container, app)
	}
	for _, c := range in.Pod.Spec.LongRunning() {
		// Skip the container that we are the command of, since the file was saved before it started.
		ours := c.Name == in.Place.Container && (in.App == nil || !in.App.SameContainer)
		app = cmp.Or(app, c.Name)
		if ours || in.Pod.StatusOf(c.Name).State == (manifest.ContainerState{}) || len(states) == maxContainerStates {
			continue
		}
		state := podstate.Of(in.Pod, &c, now)
		state.App = c.Name == app
		states = append(states, state)
	}
	return states
}

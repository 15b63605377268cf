package probes

import (
	"time"

	"podtriage/internal/manifest"
	"podtriage/probes/internal/shared/podstate"
	"podtriage/probes/record"
)

// ContainerStates records what a pod file says of its containers, as a run in that pod would. The kubectl plugin uses
// it when the app's container exits and kills the run.
func ContainerStates(podFile []byte, app string, now time.Time) (states []record.ContainerState, err error) {
	pod, err := manifest.ParsePod(podFile)
	if err != nil {
		return nil, err
	}
	for _, container := range pod.Spec.LongRunning() {
		state := podstate.Of(pod, &container, now)
		state.App = container.Name == app
		states = append(states, state)
	}
	return states, nil
}

package diagnose

import (
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/podstatus"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// What the plugin adds to a run: the kubelet's status and events, the other containers, and the owners of peers.

// addClusterFacts names each peer's owner, and gives each container's first diagnosis its events and log.
func (r *run) addClusterFacts(diagnoses []report.Diagnosis) {
	hasEvents := map[string]bool{}
	for i := range diagnoses {
		d := &diagnoses[i]
		if owner := advice.OwnerOf(r.Snapshot, d.Subject); owner != nil {
			d.Evidence = append(d.Evidence, d.Subject+" is "+advice.OwnerWords(owner)+".")
		}
		if !hasEvents[d.Container] {
			d.Evidence = append(d.Evidence, podstatus.Witnesses(r.Snapshot, d.Container)...)
		}
		hasEvents[d.Container] = true
	}
}

// isOffRequestPath is true of a fault in a container that takes no requests, such as a log shipper.
// It explains nothing outside that container.
func isOffRequestPath(root, effect *fault) bool {
	name := root.lead().Container
	other := find(root.run.OtherContainers, func(c record.OtherContainer) bool { return c.Name == name })
	return other != nil && len(other.Listens) == 0 && !sameContainer(root, effect)
}

// isOnRequestPath is true of a fault of the app's, or of a container in which the effect shows.
func isOnRequestPath(root, effect *fault) bool {
	name := root.lead().Container
	return name == "" || slices.ContainsFunc(effect.findings, func(f *finding) bool { return container(f) == name })
}

// killIsCurrent is false of a kill that the container has recovered from, which cannot delay current requests.
func killIsCurrent(kill *fault) bool {
	return critical(kill) || kill.has(func(f *finding) bool { return !isState(f) })
}

func isNotUpYet(start, probe *fault) bool {
	return sameContainer(start, probe) && critical(start) && !start.doubtful()
}

func overflowsArguments(environment, crash *fault) bool {
	s := crash.run.Snapshot
	return critical(environment) && podstatus.DiesOfLongArguments(s, advice.StateOf(s, crash.lead().Subject))
}

func failsByItself(root, crash *fault) bool {
	return sameContainer(root, crash) && !endedOnSignal(crash.lead())
}

package diagnose

import (
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/podstatus"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// What the plugin adds to a run: the kubelet's word, the other containers, and the owners of peers.

// addClusterFacts names each peer's owner, and gives each container's first diagnosis its events and log.
func (r *run) addClusterFacts(diagnoses []report.Diagnosis) {
	heard := map[string]bool{}
	for i := range diagnoses {
		d := &diagnoses[i]
		if owner := advice.OwnerOf(r.Snapshot, d.Subject); owner != nil {
			d.Evidence = append(d.Evidence, d.Subject+" is "+advice.OwnerWords(owner)+".")
		}
		if !heard[d.Container] {
			d.Evidence = append(d.Evidence, podstatus.Witnesses(r.Snapshot, d.Container)...)
		}
		heard[d.Container] = true
	}
}

// standsAside is true of a fault in a container that takes no requests, such as a log shipper.
// It explains nothing outside that container.
func standsAside(root, effect *fault) bool {
	name := root.lead().Container
	other := find(root.run.OtherContainers, func(c record.OtherContainer) bool { return c.Name == name })
	return other != nil && len(other.Listens) == 0 && !sameContainer(root, effect)
}

// onTheWay is true of a fault of the app's, or of a container in which the effect shows.
func onTheWay(root, effect *fault) bool {
	name := root.lead().Container
	return name == "" || slices.ContainsFunc(effect.findings, func(f *finding) bool { return container(f) == name })
}

// isNotOver is false of a kill that the container has come back from, which cannot hold up today's requests.
func isNotOver(kill *fault) bool {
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

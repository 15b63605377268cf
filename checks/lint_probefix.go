package checks

import (
	"slices"
	"strconv"

	"podtriage/probes"
)

// lintProbesFix gives a patch for each of the first n workloads.
func lintProbesFix(worst []probes.ManifestWorkload, n int) string {
	fix := "Use probes that start no process, or run a command less often. " +
		"A network probe comes to the pod's IP, so the app must listen there."
	for _, w := range worst[:min(n, len(worst))] {
		changes := lintProbeChanges(w.ExecProbes)
		where := lintWhere(w)
		if w.File != "" {
			where += " (" + w.File + ")"
		}
		switch {
		case len(changes) == 0:
		case lintPatchable(w.Kind, true):
			fix += "\nFor " + where + ":" + lintPatchCommand([]probes.ManifestWorkload{w}, true, changes...)
		default:
			fix += "\nFor " + where + ", change its manifest; a new handler replaces exec:" + lintFragment(lintInPodSpec(w.Kind, changes...))
		}
	}
	return fix
}

// lintProbeChanges gives the pod spec's lists of containers, with the probes that can be made cheaper.
func lintProbeChanges(execProbes []probes.ManifestProbe) (lists []lintField) {
	for _, p := range execProbes {
		change := lintField{key: p.Kind + "Probe", fields: lintCheaperProbe(p)}
		if change.fields == nil {
			continue
		}
		list, name := "containers", lintText("name", p.Container)
		if p.Sidecar {
			list = "initContainers"
		}
		i := slices.IndexFunc(lists, func(f lintField) bool { return f.key == list })
		if i < 0 {
			i, lists = len(lists), append(lists, lintField{key: list})
		}
		entries := lists[i].entries
		if len(entries) == 0 || entries[len(entries)-1][0].value != name.value {
			entries = append(entries, []lintField{name})
		}
		entries[len(entries)-1] = append(entries[len(entries)-1], change)
		lists[i].entries = entries
	}
	return lists
}

func lintCheaperProbe(p probes.ManifestProbe) []lintField {
	switch {
	case p.Port != 0:
		return []lintField{{key: "exec", value: "null"}, {key: "tcpSocket", fields: []lintField{{key: "port", value: strconv.Itoa(p.Port)}}}}
	case p.PeriodS < lintSlowPeriodS:
		return []lintField{{key: "periodSeconds", value: strconv.Itoa(lintSlowPeriodS)}}
	}
	return nil
}

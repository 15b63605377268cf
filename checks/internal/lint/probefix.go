package lint

import (
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/execprobe"
	"podtriage/probes/record"
)

// slowPeriodS is the period to suggest for a command that has to stay.
const slowPeriodS = 30

const cheaperAdvice = "Use probes that start no process, or run a command less often."

// probesFix gives a patch for each of the first few workloads, and what it changes.
func probesFix(s *record.Snapshot, worst []record.ManifestWorkload) string {
	worst = worst[:min(fixedWorkloads, len(worst))]
	return strings.TrimSpace(cheaperAdvice+" "+caveats(worst)) + probePatches(s, worst)
}

func probePatches(s *record.Snapshot, workloads []record.ManifestWorkload) (fix string) {
	for _, w := range workloads {
		changes := probeChanges(w.ExecProbes)
		where := whereIs(w)
		if w.File != "" {
			where += " (" + w.File + ")"
		}
		switch {
		case len(changes) == 0:
		case advice.Patchable(w.Kind, true):
			alone := []record.ManifestWorkload{w}
			patch := advice.Patch{Workloads: alone, PodSpec: changes, IntoList: true}
			fix += "\nFor " + where + "; this " + advice.PatchEffect(alone) + advice.Step(s, "", patch)
		default:
			fix += "\nFor " + where + ", merge this into its manifest and create it anew:" +
				advice.YAML(advice.InPodSpec(w.Kind, changes...))
		}
	}
	return fix
}

// probeChanges gives the pod spec's lists of containers, with the probes that can be made cheaper.
func probeChanges(execProbes []record.ManifestProbe) []advice.Field {
	var keys []string
	byKey := map[string][]record.ManifestProbe{}
	for _, p := range execProbes {
		if cheaperProbe(p) == nil {
			continue
		}
		key := "containers"
		if p.Sidecar {
			key = "initContainers"
		}
		if byKey[key] == nil {
			keys = append(keys, key)
		}
		byKey[key] = append(byKey[key], p)
	}
	var lists []advice.Field
	for _, key := range keys {
		lists = append(lists, advice.List(key, containerEntries(byKey[key])...))
	}
	return lists
}

// containerEntries gives one entry for each container. The probes of a container follow each other.
func containerEntries(execProbes []record.ManifestProbe) []advice.Field {
	var entries, changes []advice.Field
	for i, p := range execProbes {
		changes = append(changes, advice.Object(p.Kind+"Probe", cheaperProbe(p)...))
		lastOfContainer := i+1 == len(execProbes) || execProbes[i+1].Container != p.Container
		if lastOfContainer {
			entries = append(entries, advice.Entry(slices.Insert(changes, 0, advice.String("name", p.Container))...))
			changes = nil
		}
	}
	return entries
}

func cheaperProbe(p record.ManifestProbe) []advice.Field {
	if handler, equal := execprobe.HandlerFor(p.Command, p.Port); equal {
		return []advice.Field{advice.Null("exec"), handler.Field()}
	}
	if p.PeriodS < slowPeriodS {
		return []advice.Field{advice.Int("periodSeconds", slowPeriodS)}
	}
	return nil
}

// caveats says once what each kind of patch changes.
func caveats(workloads []record.ManifestWorkload) string {
	var sentences []string
	for _, w := range workloads {
		for _, p := range w.ExecProbes {
			caveat := execprobe.PeriodCaveat
			if _, equal := execprobe.HandlerFor(p.Command, p.Port); equal {
				caveat = execprobe.HandlerCaveat
			}
			if cheaperProbe(p) != nil && !slices.Contains(sentences, caveat) {
				sentences = append(sentences, caveat)
			}
		}
	}
	return strings.Join(sentences, " ")
}

package lint

import (
	"slices"
	"strconv"
	"strings"

	"podtriage/checks/internal/execprobes"
	"podtriage/probes/record"
)

// lintSlowPeriodS is the period to suggest for a command that has to stay.
const lintSlowPeriodS = 30

const lintCheaperAdvice = "Use probes that start no process, or run a command less often."

// lintProbesFix gives a patch for each of the first few workloads, and what it changes.
func lintProbesFix(worst []record.ManifestWorkload) string {
	worst = worst[:min(lintFixedWorkloads, len(worst))]
	return strings.TrimSpace(lintCheaperAdvice+" "+lintCaveats(worst)) + lintProbePatches(worst)
}

func lintProbePatches(workloads []record.ManifestWorkload) (fix string) {
	for _, w := range workloads {
		changes := lintProbeChanges(w.ExecProbes)
		where := lintWhere(w)
		if w.File != "" {
			where += " (" + w.File + ")"
		}
		switch {
		case len(changes) == 0:
		case lintPatchable(w.Kind, true):
			alone := []record.ManifestWorkload{w}
			fix += "\nFor " + where + "; this " + lintPatchEffect(alone) + ":" + lintPatchCommand(alone, true, changes...)
		default:
			fix += "\nFor " + where + ", merge this into its manifest and create it anew:" + lintFragment(lintInPodSpec(w.Kind, changes...))
		}
	}
	return fix
}

// lintProbeChanges gives the pod spec's lists of containers, with the probes that can be made cheaper.
func lintProbeChanges(execProbes []record.ManifestProbe) (lists []lintField) {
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

func lintCheaperProbe(p record.ManifestProbe) []lintField {
	handler, ok := lintHandler(p)
	if !ok && p.PeriodS < lintSlowPeriodS {
		return []lintField{{key: "periodSeconds", value: strconv.Itoa(lintSlowPeriodS)}}
	} else if !ok {
		return nil
	}
	fields := []lintField{{key: "port", value: strconv.Itoa(handler.Port)}}
	if handler.Path != "" {
		fields = append(fields, lintText("path", handler.Path))
	}
	if handler.HTTPS {
		fields = append(fields, lintText("scheme", "HTTPS"))
	}
	if handler.Service != "" {
		fields = append(fields, lintText("service", handler.Service))
	}
	return []lintField{{key: "exec", value: "null"}, {key: handler.Kind, fields: fields}}
}

// lintHandler is handlerFor for a patch, which must work as it stands: a request that rests on a
// variable, a hidden secret or credentials would fail, and get the app restarted.
func lintHandler(p record.ManifestProbe) (execprobes.ProbeHandler, bool) {
	words := strings.Fields(p.Command)
	if host := execprobes.FlagValue(words, "-h", "--host"); host != "" && !execprobes.IsOwnHost(strings.Trim(host, `'"`)) {
		return execprobes.ProbeHandler{}, false // It asks another host, whose port this pod need not have.
	}
	handler, ok := execprobes.HandlerFor(p.Command, p.Port)
	needsMore := slices.ContainsFunc(words, func(word string) bool {
		flag, _, _ := strings.Cut(word, "=")
		return slices.Contains([]string{"-H", "--header", "-u", "--user", "-X", "--request", "-d", "--data", "--cert"}, flag)
	})
	if handler.Kind != "tcpSocket" && (needsMore || strings.Contains(p.Command, "***") || strings.ContainsAny(handler.Path+handler.Service, "$`\\")) {
		handler = execprobes.ProbeHandler{Kind: "tcpSocket", Port: handler.Port, Caveat: execprobes.TcpCaveat}
	}
	return handler, ok
}

// lintCaveats gives each sentence once.
func lintCaveats(workloads []record.ManifestWorkload) (text string) {
	for _, w := range workloads {
		for _, p := range w.ExecProbes {
			handler, ok := lintHandler(p)
			for sentence := range strings.SplitAfterSeq(handler.Caveat+" ", ". ") {
				if ok && !strings.Contains(text, sentence) {
					text += sentence
				}
			}
		}
	}
	return text
}

package lint

import (
	"cmp"
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/execprobe"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// nodeCriticalRate is executions a second on one node. At 15, one cluster's systemd
	// ran out of its one thread and deployments stopped.
	nodeCriticalRate = 10
	// assumedNodes judges an input that names no node as a cluster of middling size.
	assumedNodes = 10
	// shownWorkloads is how many of the worst are listed, and fixedWorkloads how many get a patch.
	shownWorkloads = 5
	fixedWorkloads = 3
)

func evaluateExecProbes(s *record.Snapshot) []report.Result {
	if s.Manifests == nil {
		return nil
	}
	if s.Manifests.Workloads == 0 {
		return []report.Result{{
			Subject: "cluster", Status: report.Skipped, Summary: "The input holds no pods or workloads, so no probes were counted",
		}}
	}
	load := s.Manifests.ExecProbes
	results := []report.Result{clusterResult(s, load, s.Manifests.Workloads)}
	for _, node := range load.Nodes {
		result := loadResult(node.Name, node.Probes, node.ExecsPerSecond)
		if node.Name == "cluster" {
			result.Subject = "node/cluster"
		}
		result.Status = rateStatus(node.ExecsPerSecond)
		if result.Status != report.OK {
			result.Evidence = []string{
				fmt.Sprintf("Estimate: %s. The most come from %s.",
					phrase.Cores(node.ExecsPerSecond*execprobe.ExecProbeNodeMs), human.List(phrase.References(node.Worst))),
			}
			result.Fix = cheaperAdvice + probePatches(s, node.Worst[:min(1, len(node.Worst))])
		}
		results = append(results, result)
	}
	return results
}

func rateStatus(perNode float64) report.Status {
	// Sums of thirds fall a hair short of a whole number.
	perNode += 1e-9
	switch {
	case perNode >= nodeCriticalRate:
		return report.Critical
	case perNode >= execprobe.BusyNodeExecs:
		return report.Warning
	}
	return report.OK
}

func loadResult(subject string, count int, perSecond float64) report.Result {
	return report.Result{
		Subject: subject,
		Summary: fmt.Sprintf("%s executions a second from %s", phrase.Number(perSecond), human.Plural(count, "exec probe")),
		Figures: report.Figures{
			"exec_probes": float64(count), "execs_per_second": perSecond, "estimated_cores": perSecond * execprobe.ExecProbeNodeMs / 1000,
		},
	}
}

func clusterResult(s *record.Snapshot, load record.ManifestExecProbes, workloads int) report.Result {
	rate := load.ExecsPerSecond
	result := loadResult("cluster", load.Probes, rate)
	if load.Probes == 0 {
		result.Status = report.OK
		result.Summary = "No steady exec probe in " + human.Plural(workloads, "workload")
		return result
	}
	perNode := rate / float64(cmp.Or(load.NodeCount, assumedNodes))
	result.Status = rateStatus(perNode)
	if result.Status == report.OK {
		result.Status = report.Info
	}
	result.Evidence = []string{fmt.Sprintf("Estimate: starting them takes %s, at %d ms each; HTTP probes would take %s.",
		phrase.Cores(rate*execprobe.ExecProbeNodeMs), execprobe.ExecProbeNodeMs, phrase.Cores(rate*execprobe.HTTPProbeNodeMs))}
	result.Fix = probesFix(s, load.Worst)
	switch {
	case load.NodeCount > 0:
		result.Figures["nodes"] = float64(load.NodeCount)
		result.Summary += fmt.Sprintf(" on %s: %s a node", human.Plural(load.NodeCount, "node"), phrase.Number(perNode))
	case result.Status != report.Info:
		result.Evidence = append(result.Evidence,
			fmt.Sprintf("The input names no node, so this verdict assumes %d; --nodes gives the number.", assumedNodes))
	case rateStatus(rate) != report.OK:
		result.Status = report.Unknown
		result.Summary += fmt.Sprintf("; too many for %s or fewer, and the input names none",
			human.Plural(int(rate/execprobe.BusyNodeExecs+1e-9), "node"))
		result.Fix = advice.Step(s, "Give the number of nodes with --nodes, or lint what runs",
			advice.Lint{Kinds: "nodes,services,pods"}) + "\n" + result.Fix
	}
	result.Evidence = append(result.Evidence, loadEvidence(load)...)
	return result
}

func loadEvidence(load record.ManifestExecProbes) (evidence []string) {
	if load.UnplacedPerSecond > 0 && len(load.Nodes) > 0 {
		evidence = append(evidence, phrase.Number(load.UnplacedPerSecond)+" a second are of pods with no node yet, "+
			"and in no node's figure.")
	}
	if load.StartupProbes > 0 {
		evidence = append(evidence, "Not counted: "+human.Plural(load.StartupProbes, "startup probe")+".")
	}
	table := "The worst workloads:"
	for _, w := range load.Worst[:min(len(load.Worst), shownWorkloads)] {
		table += fmt.Sprintf("\n  %6s/s  %s, %s", phrase.Number(w.ExecsPerSecond), whereIs(w), human.Plural(w.Pods, "pod"))
		for _, p := range w.ExecProbes {
			table += fmt.Sprintf("\n            %s every %d s: %s", p.Kind, p.PeriodS, p.Command)
		}
	}
	return append(evidence, table)
}

func whereIs(w record.ManifestWorkload) string {
	where := phrase.Reference(w)
	if w.Namespace != "" {
		where += " in " + w.Namespace
	}
	return where
}

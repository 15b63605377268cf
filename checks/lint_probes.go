package checks

import (
	"cmp"
	"fmt"
	"strconv"

	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// lintNodeCriticalRate is executions a second on one node. At 15, one cluster's systemd
	// ran out of its one thread and deployments stopped.
	lintNodeCriticalRate = 10
	// lintAssumedNodes judges an input that names no node as a cluster of middling size.
	lintAssumedNodes = 10
	// lintShownWorkloads is how many of the worst are listed, and lintFixedWorkloads how many get a patch.
	lintShownWorkloads = 5
	lintFixedWorkloads = 3
)

func lintExecProbesCheck() Check {
	return Check{
		ID: "lint.exec-probes", Title: "The exec-probe budget", Subject: "cluster, then each node",
		Doc: "Each run of an exec probe makes the node's runtime start a process in the container. The cost shows in no " +
			"pod's metrics, and hundreds of such probes can stall a cluster.\n\n" +
			"lint adds up the liveness and readiness probes that run a command, in containers and sidecars. Startup probes " +
			"and finished pods are no steady load. A workload counts by its replicas, and not again beside its own pods. " +
			"The CPU is an estimate from the rate, and leaves out the commands' own work.",
		Verdicts: fmt.Sprintf("Warning from %d executions a second on a node, critical from %d; info for the cluster below that. "+
			"The cluster is judged by its mean per node. When neither the input nor --nodes tells their number, %d are assumed, "+
			"and a load that would be a warning on fewer is unknown.", busyNodeExecs, lintNodeCriticalRate, lintAssumedNodes),
		Figures: []FigureDoc{
			{"exec_probes", "liveness and readiness probes that run a command, over all pods"},
			{"execs_per_second", "their executions a second"},
			{"estimated_cores", "an estimate of the CPU that starting them takes"},
			{"nodes", "the number of nodes, when it is known"},
		},
		evaluate: evaluateLintExecProbes,
	}
}

func evaluateLintExecProbes(s *record.Snapshot) []Result {
	if s.Manifests == nil {
		return nil
	}
	if s.Manifests.Workloads == 0 {
		return []Result{{Subject: "cluster", Status: Skipped, Summary: "The input holds no pods or workloads, so no probes were counted"}}
	}
	load := s.Manifests.ExecProbes
	results := []Result{lintClusterResult(load, s.Manifests.Workloads)}
	for _, node := range load.Nodes {
		result := lintLoadResult(node.Name, node.Probes, node.ExecsPerSecond)
		if node.Name == "cluster" {
			result.Subject = "node/cluster"
		}
		if result.Status = lintRateStatus(node.ExecsPerSecond); result.Status != OK {
			result.Evidence = []string{fmt.Sprintf("Estimate: %s. The most come from %s.", lintCores(node.ExecsPerSecond*execProbeNodeMs), human.List(lintReferences(node.Worst)))}
			result.Fix = lintCheaperAdvice + lintProbePatches(node.Worst[:min(1, len(node.Worst))])
		}
		results = append(results, result)
	}
	return results
}

func lintRateStatus(perNode float64) Status {
	// Sums of thirds fall a hair short of a whole number.
	switch perNode += 1e-9; {
	case perNode >= lintNodeCriticalRate:
		return Critical
	case perNode >= busyNodeExecs:
		return Warning
	}
	return OK
}

func lintLoadResult(subject string, count int, perSecond float64) Result {
	return Result{
		Subject: subject,
		Summary: fmt.Sprintf("%s executions a second from %s", lintNumber(perSecond), human.Plural(count, "exec probe")),
		Figures: Figures{"exec_probes": float64(count), "execs_per_second": perSecond, "estimated_cores": perSecond * execProbeNodeMs / 1000},
	}
}

func lintClusterResult(load record.ManifestExecProbes, workloads int) Result {
	rate := load.ExecsPerSecond
	result := lintLoadResult("cluster", load.Probes, rate)
	if load.Probes == 0 {
		result.Status, result.Summary = OK, "No steady exec probe in "+human.Plural(workloads, "workload")
		return result
	}
	perNode := rate / float64(cmp.Or(load.NodeCount, lintAssumedNodes))
	if result.Status = lintRateStatus(perNode); result.Status == OK {
		result.Status = Info
	}
	result.Evidence = []string{fmt.Sprintf("Estimate: starting them takes %s, at %d ms each; HTTP probes would take %s.",
		lintCores(rate*execProbeNodeMs), execProbeNodeMs, lintCores(rate*httpProbeNodeMs))}
	result.Fix = lintProbesFix(load.Worst)
	switch {
	case load.NodeCount > 0:
		result.Figures["nodes"] = float64(load.NodeCount)
		result.Summary += fmt.Sprintf(" on %s: %s a node", human.Plural(load.NodeCount, "node"), lintNumber(perNode))
	case result.Status != Info:
		result.Evidence = append(result.Evidence, fmt.Sprintf("The input names no node, so this verdict assumes %d; --nodes gives the number.", lintAssumedNodes))
	case lintRateStatus(rate) != OK:
		result.Status = Unknown
		result.Summary += fmt.Sprintf("; too many for %s or fewer, and the input names none", human.Plural(int(rate/busyNodeExecs+1e-9), "node"))
		result.Fix = "Give the number of nodes with --nodes, or lint what runs:" +
			commandLine("kubectl get nodes,services,pods -A -o json | podtriage lint -") + "\n" + result.Fix
	}
	result.Evidence = append(result.Evidence, lintLoadEvidence(load)...)
	return result
}

func lintLoadEvidence(load record.ManifestExecProbes) (evidence []string) {
	if load.UnplacedPerSecond > 0 && len(load.Nodes) > 0 {
		evidence = append(evidence, lintNumber(load.UnplacedPerSecond)+" a second are of pods with no node yet, and in no node's figure.")
	}
	if load.StartupProbes > 0 {
		evidence = append(evidence, "Not counted: "+human.Plural(load.StartupProbes, "startup probe")+".")
	}
	table := "The worst workloads:"
	for _, w := range load.Worst[:min(len(load.Worst), lintShownWorkloads)] {
		table += fmt.Sprintf("\n  %6s/s  %s, %s", lintNumber(w.ExecsPerSecond), lintWhere(w), human.Plural(w.Pods, "pod"))
		for _, p := range w.ExecProbes {
			table += fmt.Sprintf("\n            %s every %d s: %s", p.Kind, p.PeriodS, p.Command)
		}
	}
	return append(evidence, table)
}

func lintWhere(w record.ManifestWorkload) string {
	where := lintReference(w)
	if w.Namespace != "" {
		where += " in " + w.Namespace
	}
	return where
}

// lintNumber keeps two or three digits: 0.07, 1.5, 163.
func lintNumber(n float64) string {
	switch {
	case n >= 99.95:
		return human.Count(int(n + 0.5))
	case n >= 0.995:
		return strconv.FormatFloat(n, 'f', 1, 64)
	}
	return strconv.FormatFloat(max(n, 0.01), 'f', 2, 64)
}

// lintCores writes the CPU for so many milliseconds of work a second.
func lintCores(millicores float64) string {
	if millicores >= 1000 {
		return lintNumber(millicores/1000) + " cores"
	}
	return human.Percent(millicores/1000) + " of a core"
}

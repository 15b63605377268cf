package node

import (
	"cmp"
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// busyNode is the load at which pods with small requests begin to wait.
const busyNode = 0.7

func podsRow() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.NodePods, Title: "The node's busiest pods", Subject: nodeSubject,
			Sensor: record.SensorNode, Panel: display.Node, Picture: display.Pods,
			Doc: "A pod that waits for a CPU or a disk cannot see who has it. This ranks the node's pods by both, from their cgroups. " +
				"It needs the node's /sys/fs/cgroup, which the general profile mounts under /host.",
			Verdicts: fmt.Sprintf("Info when the node is %s busy. Never a warning: only the pod that waits can tell whether it suffers.",
				phrase.Percent(busyNode)),
			Figures: []report.FigureDoc{
				{Name: "busy", Kind: report.Share, Meaning: "the load on all the node's CPUs"},
				{Name: "top_pod_cores", Kind: report.Share, Meaning: "the CPU of the busiest pod"},
			},
		},
		Evaluate: func(s *record.Snapshot) []report.Result {
			if s.Node == nil || s.Node.Pods == nil || s.Node.Pods.WatchedMS < 1000*shortestSampleS {
				return nil
			}
			return onNode(judgePods)(s)
		},
	}
}

func judgePods(s *record.Snapshot) report.Result {
	load := s.Node.Pods
	busy := min(load.BusyMS/load.WatchedMS/float64(max(load.CPUs, 1)), 1)
	result := report.Result{
		Status: report.OK, Figures: report.Figures{"busy": busy},
		Summary: fmt.Sprintf("The node is %s busy, on %s", human.Percent(busy), human.Plural(load.CPUs, "CPU")),
	}
	if len(load.Busiest) == 0 {
		result.Status = report.Info
		result.Summary += "; its pods are not ranked, as their cgroups are not mounted here"
		result.Fix = advice.Step(s, "The general profile mounts them", advice.OnNode.Run("node"))
		return result
	}
	if busy >= busyNode {
		result.Status = report.Info
	}
	top := load.Busiest[0]
	result.Figures["top_pod_cores"] = top.CPUMS / load.WatchedMS
	result.Summary += fmt.Sprintf("; %s uses most, %s", podName(top), phrase.Cores(1000*top.CPUMS/load.WatchedMS))
	seconds := load.WatchedMS / 1000
	byIO := slices.MaxFunc(load.Busiest, func(a, b record.PodUse) int { return cmp.Compare(a.Operations, b.Operations) })
	if byIO.Operations > 0 {
		result.Evidence = append(result.Evidence, podName(byIO)+" does most I/O.")
	}
	result.Evidence = append(result.Evidence, "The busiest of "+human.Plural(load.Pods, "pod")+", by CPU and then by I/O:")
	for _, pod := range load.Busiest {
		result.Evidence = append(result.Evidence, fmt.Sprintf("  %5.0fm %6.0f IOPS %9s/s  %s",
			pod.CPUMS/seconds, float64(pod.Operations)/seconds, human.Bytes(int64(float64(pod.Bytes)/seconds)), podName(pod)))
	}
	return result
}

func podName(pod record.PodUse) string {
	if pod.Pod == "" {
		return "the pod with UID " + pod.UID
	}
	return pod.Namespace + "/" + pod.Pod
}

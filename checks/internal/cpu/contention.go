package cpu

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/report"
	"podtriage/internal/human"
)

const (
	// busyNode is the utilization of the app's CPUs from which other workloads can starve it.
	busyNode = 0.7
	// starvedJob is how many times as long as it runs an app with no requests must wait.
	starvedJob = 4
)

func judgeContention(c usage.App) report.Result {
	if c.Snapshot.Vitals.Threads == nil {
		return report.Result{
			Status: report.Unknown, Summary: "Cannot see whether " + c.Snapshot.Owner.Name() + " waits for a CPU",
			Fix: advice.AccessFix(c.Snapshot),
		}
	}
	waiting, running := c.States.WaitingForCPU, c.States.Running
	result := report.Result{
		Status: report.OK, Figures: report.Figures{"waiting": waiting},
		Summary: c.Snapshot.Owner.Title() + " hardly waited for a CPU in " + c.Watched(),
	}
	if load := c.Load; load != nil {
		result.Figures["node_busy"] = load.BusyCores / float64(load.CPUs)
	}
	blame := c.Budget.Blame("", report.ShareCPUWait)
	result.Share = blame.Share
	if waiting < usage.NotableWait && !blame.Finding {
		result.Evidence = shareEvidence(c)
		return result
	}
	if c.CPU.Cgroup == 0 {
		return c.UnseenCgroup("Cannot tell whether " + c.Snapshot.Owner.Name() + " waits for a busy node or at its own limit")
	}
	wait := fmt.Sprintf("On average %s threads were ready and not running %s, and %s ran.",
		phrase.Number(waiting), c.When(), phrase.Number(running))
	result.Evidence = append([]string{wait}, shareEvidence(c)...)
	switch {
	case blame.Finding:
	case c.Throttled():
		result.Summary = c.Snapshot.Owner.Title() + " waits for a CPU at its own limit, which hides any wait for the node"
		result.Status = report.Skipped
		return result
	case c.Load != nil && result.Figures["node_busy"] < busyNode:
		result.Status = report.Info
		result.Summary = c.Snapshot.Owner.Title() +
			" waits for a CPU though the node has some to spare: its threads wake in bursts, or the pod is at a limit"
		return result
	case neighboursPart(c) < budget.Most:
		result.Status = report.Info
		result.Summary = c.Snapshot.Owner.Title() + "'s threads wait for each other's CPUs: more are ready than it has CPUs"
		return result
	}
	if !c.Throttled() {
		result.Evidence[0] += " It was not at its CPU limit."
	}
	result.Fix = advice.Step(c.Snapshot, "Raise resources.requests.cpu, which sets its share of a busy node, "+
		"or move it to another node. This names the neighbour",
		advice.OnNode.Run("node"))
	if !c.Snapshot.Place.InPod {
		result.Fix = advice.Step(c.Snapshot, "Give it a larger share of the machine's CPUs, or find what else uses them",
			advice.Here.Tool("top"))
	}
	holdsJob := c.Budget.NoListener && waiting >= max(usage.MostOfAThread, starvedJob*running)
	if !blame.Finding && !holdsJob {
		result.Status = report.Info
		result.Summary = "The node is busy and " + c.Snapshot.Owner.Name() +
			" waits for a CPU at times, but that is not seen to be what holds up requests"
		return result
	}
	result.Status, result.Confidence = report.Warning, report.Likely
	blame.Weigh(&result)
	result.Summary = c.Snapshot.Owner.Title() + " waits for a CPU that others on the node are using"
	return result
}

// shareEvidence compares the app's CPU request with the node's load.
func shareEvidence(c usage.App) []string {
	load := c.Load
	if load == nil {
		return nil
	}
	busy := human.Percent(load.BusyCores / float64(load.CPUs))
	line := fmt.Sprintf("The node was %s busy, on %s", busy, human.Plural(load.CPUs, "CPU"))
	if load.CPUs < load.NodeCPUs {
		line = fmt.Sprintf("It may run on %d of the node's %d CPUs, which had a load of %s", load.CPUs, load.NodeCPUs, busy)
	}
	line += ". " + c.Snapshot.Owner.Title() + " used " + phrase.Millicores(c.CPU.UsedCores)
	switch {
	case c.Spec == nil:
	case c.Spec.RequestCores == 0:
		line += ", and requests no CPU"
	default:
		line += ", and requests " + phrase.Millicores(c.Spec.RequestCores)
	}
	evidence := []string{line + "."}
	if stolen := load.StolenCores / float64(load.CPUs); stolen >= usage.ThrottledShare {
		evidence = append(evidence, "The hypervisor gave "+human.Percent(stolen)+" of their time to other machines.")
	}
	return evidence
}

package node

import (
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/execprobe"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// systemd has one thread, so near one core it can do no more.
	criticalSystemdCores = 0.8
	busySystemdCores     = 0.5
	// On a slow node far fewer are too many: the daemons then take heavyDaemonShare of all its CPUs at minExecsPerSecond.
	heavyDaemonShare, minExecsPerSecond = 0.5, 0.5
	// maxExecCPUMS caps the CPU counted for each exec. A daemon's reaped children may include a container that ran for
	// days.
	maxExecCPUMS = 2000
	// maxBlindShare is how much of the watch podtriage may miss and still report a low rate.
	maxBlindShare       = 0.15
	maxListedContainers = 5
)

func judgeExecLoad(s *record.Snapshot) report.Result {
	load, watched := s.Node.ExecLoad, s.Node.WatchedS
	switch {
	case load == nil && s.Node.Network != record.NetworkOfPod && !s.Place.InPod && s.Node.Network != record.NetworkOfNode:
		return report.Result{Status: report.Skipped, Summary: "No container runtime is among the visible processes"}
	case load == nil:
		return report.Result{
			Status: report.Unknown, Fix: lookOnNode(s, false),
			Summary: "The node's processes are not visible from here, so its execs cannot be counted",
		}
	case watched < shortestSampleS:
		return report.Result{
			Status: report.Unknown, Summary: sampledFor(s) + " is too short to measure a rate",
			Fix: advice.Step(s, "Watch for longer", advice.Here.Run("node")),
		}
	}
	rate := float64(load.Execs) / watched
	result := report.Result{
		Status: report.OK,
		Summary: fmt.Sprintf("%.1f execs a second: %s into %s in %s",
			rate, human.Count(load.Execs), human.Plural(load.Containers, "container"), sampledFor(s)),
		Figures:  report.Figures{"execs": float64(load.Execs), "execs_per_second": rate},
		Evidence: busiestContainerLines(s, load, watched),
	}
	const fewer = "Move the busiest containers' probes to httpGet, tcpSocket or grpc, or run them less often."
	switch {
	case load.Unread != "":
		result.Status = report.Unknown
		result.Summary = "Execs could not be counted: " + load.Unread
		result.Fix = lookOnNode(s, false)
		result.Figures = report.Figures{}
	case rate >= execprobe.BusyNodeExecs:
		result.Status, result.Fix = report.Warning, fewer
		cores := phrase.Cores(rate * execprobe.ExecProbeNodeMs)
		estimate := "Estimate: starting them takes " + cores + ", which shows in no pod's metrics."
		result.Evidence = slices.Insert(result.Evidence, 0, estimate)
	case rate >= minExecsPerSecond && daemonShare(s.Node) >= heavyDaemonShare:
		result.Evidence = append([]string{result.Summary + "."}, result.Evidence...)
		result.Status, result.Confidence, result.Fix = report.Warning, report.Likely, fewer
		result.Summary = fmt.Sprintf("The daemons that run execs take %s of the node's CPUs, at %.1f execs a second",
			human.Percent(daemonShare(s.Node)), rate)
	case load.BlindS > maxBlindShare*watched:
		result.Summary = "Execs may have been missed, as podtriage was short of CPU; it saw " + result.Summary
		result.Status = report.Unknown
		result.Fix = advice.Step(s, "Run it again, with no CPU limit", advice.OnNode.Run("node"))
	case load.Execs > 0:
		result.Status = report.Info
	default:
		result.Summary = "No container was entered in " + sampledFor(s)
	}
	if load.BlindS > maxBlindShare*watched {
		result.Evidence = append(result.Evidence,
			fmt.Sprintf("We were held up for %.1f s of that time, so the count is a lower bound.", load.BlindS))
	}
	addDaemonCPU(&result, load, watched)
	if systemd := result.Figures["systemd_cores"]; systemd >= busySystemdCores {
		result.Evidence = append([]string{result.Summary + "."}, result.Evidence...)
		result.Status = report.Warning
		result.Summary = "systemd uses " + human.Percent(systemd) + " of its one thread; near 100%, pods stop starting"
		if systemd >= criticalSystemdCores {
			result.Status = report.Critical
		}
		result.Fix = fewer + " Upgrade runc to 1.1.15 or later: older ones make a mount for each exec, which systemd must follow."
		if load.Execs == 0 {
			result.Fix = advice.Step(s, "No exec was seen, so look for what else keeps it busy, on the node",
				advice.OnNode.Tool("journalctl _PID=1 --since=-5min"))
		}
	}
	return result
}

// daemonShare is the daemons' part of all the node's CPUs, or 0 if their number is not known.
func daemonShare(node *record.Node) float64 {
	if node.Pods == nil || node.Pods.CPUs == 0 {
		return 0
	}
	var own, children float64
	for _, daemon := range node.ExecLoad.Daemons {
		own += daemon.CPUMS
		children += daemon.ChildrenCPUMS
	}
	spentMS := own + min(children, float64(node.ExecLoad.Execs*maxExecCPUMS))
	return min(spentMS/1000/node.WatchedS/float64(node.Pods.CPUs), 1)
}

func addDaemonCPU(result *report.Result, load *record.ExecLoad, watchedS float64) {
	result.Evidence = append(result.Evidence, "CPU, as a share of one core, for execs and all else that they do:")
	for _, daemon := range load.Daemons {
		own := daemon.CPUMS / 1000 / watchedS
		children := daemon.ChildrenCPUMS / 1000 / watchedS
		result.Figures["daemon_cores"] += own + children
		if daemon.Name == "systemd" {
			result.Figures["systemd_cores"] = own
		}
		result.Evidence = append(result.Evidence,
			fmt.Sprintf("  %-11s %6s, and %s in reaped children", daemon.Name, human.Percent(own), human.Percent(children)))
	}
}

func busiestContainerLines(s *record.Snapshot, load *record.ExecLoad, watchedS float64) []string {
	listed := load.Busiest[:min(len(load.Busiest), maxListedContainers)]
	if len(listed) == 0 {
		return nil
	}
	lines := []string{"The busiest containers:"}
	for _, c := range listed {
		name := c.ID
		if c.Pod != "" {
			name = fmt.Sprintf("%s/%s, container %s", c.Namespace, c.Pod, c.Container)
		}
		lines = append(lines, fmt.Sprintf("  %4.1f/s  %s", float64(c.Execs)/watchedS, name))
	}
	if i := slices.IndexFunc(listed, func(c record.ContainerExecs) bool { return c.Pod == "" }); i >= 0 {
		lines = append(lines, advice.StepLines(s, "This finds the pod of an ID", advice.PodOfContainer(listed[i].ID))...)
	}
	return lines
}

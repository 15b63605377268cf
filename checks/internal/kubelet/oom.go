package kubelet

import (
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/podstatus"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// The exit codes of a container that SIGKILL or SIGTERM ended.
const killed, terminated = 137, 143

func outOfMemory(end *record.ContainerExit) bool { return end != nil && end.Reason == "OOMKilled" }

// killedWithoutProbe reports a SIGKILL that no failed probe explains. An OOM kill looks like that when systemd
// removes the container's cgroup before the runtime has read why it ended.
func killedWithoutProbe(s *record.Snapshot, c *record.ContainerState) bool {
	history, last := podstatus.HistoryOf(s, c.Name), podstatus.LastExit(c)
	if history == nil || last == nil || last.Code != killed || last.Reason != "Error" {
		return false
	}
	probe := history.Killer
	if probe == nil {
		return true
	}
	failed := slices.ContainsFunc(history.ProbeFailures, func(f record.ProbeFailure) bool { return f.Kind != "readiness" })
	return history.EventsError == "" && probe.Kills == 0 && !failed
}

func explainOOMKill(s *record.Snapshot, c *record.ContainerState, result *report.Result) {
	fix := "Raise its memory limit of " + c.MemoryLimit + ", or find the request or leak that takes the memory. "
	if c.MemoryLimit == "" {
		fix = "It has no memory limit of its own, so the pod or the node ran out. Request the memory that it needs. "
	}
	result.Fix = fix + advice.ExitFix(s, c)
	if !outOfMemory(podstatus.LastExit(c)) {
		result.Confidence = report.Possible
		result.Evidence = append(result.Evidence,
			"It ended by SIGKILL, and no probe asked for that. The runtime gives no reason, which happens to some OOM kills on cgroup v2.")
	}
}

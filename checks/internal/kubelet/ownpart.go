package kubelet

import (
	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// admitOwnPart is for a container that ended while podtriage was in its pod, so that the app is not blamed for our load.
func admitOwnPart(s *record.Snapshot, c *record.ContainerState, result *report.Result) {
	if !result.Status.AtLeast(report.Warning) {
		result.Status = report.Warning
		result.Notable = false
		result.Fix = advice.ExitFix(s, c)
	}
	result.Summary = "Container " + c.Name + " ended during this run, and the run may have caused this restart. " + result.Summary
	result.Evidence = append([]string{"It was running before podtriage touched the pod, whose memory and CPU limits podtriage shares."},
		result.Evidence...)
	if c.Restarts <= 1 { // one that had failed before has a fault of its own
		result.Confidence = report.Possible
	}
}

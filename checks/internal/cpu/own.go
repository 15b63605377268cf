package cpu

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
)

func judgeOwnCPU(c usage.App) report.Result {
	s := c.Snapshot
	if s.Vitals.Threads == nil {
		return report.Result{
			Status: report.Unknown, Summary: "Cannot see how much " + s.Owner.Name() + " computes", Fix: advice.AccessFix(s),
		}
	}
	if c.Budget.RequestsPerSecond == 0 && !c.Budget.Suffers() {
		return report.Result{Status: report.Skipped, Summary: s.Owner.Title() + " served no request to compute for"}
	}
	perRequestMS := 1000 * c.CPU.UsedCores / max(c.Budget.RequestsPerSecond, 1/c.Seconds)
	result := report.Result{
		Status: report.OK, Figures: report.Figures{"cpu_per_request_ms": perRequestMS},
		Summary: fmt.Sprintf("%s used %s of CPU for each request, background work included", s.Owner.Title(), human.Millis(perRequestMS)),
	}
	blame := c.Budget.Blame("", report.ShareCPU)
	if _, _, oneThread := c.OneThread(); oneThread {
		result.Status = report.Skipped // app.threads reports it
		return result
	}
	blame.Weigh(&result)
	if !blame.Finding {
		return result
	}
	busiest := c.GroupWithMost(usage.Running)
	result.Evidence = []string{
		result.Summary + ".",
		fmt.Sprintf("On average %s threads ran %s, most of them named %s.", phrase.Number(c.States.Running), c.When(), busiest.Name),
	}
	result.Confidence = report.Likely
	result.Summary = blame.Headline(s.Owner.Name() + "'s own computing")
	result.Fix = "Make that code quicker, or cache its result: more CPUs do not shorten that time. " + waits.RuntimeStep(s)
	return result
}

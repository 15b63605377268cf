package locks

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

func judgeSleep(c usage.App) report.Result {
	s, b := c.Snapshot, c.Budget
	if s.Vitals.Threads == nil {
		return report.Result{Status: report.Unknown, Summary: "Cannot see whether " + s.Owner.Name() + " sleeps", Fix: advice.AccessFix(s)}
	}
	if b.RequestsPerSecond == 0 && !b.Suffers() || b.WorkersAreTaken() {
		return report.Result{
			Status: report.Skipped, Summary: s.Owner.Title() + " served no request, or has too few workers to tell its sleeps apart",
		}
	}
	result := report.Result{
		Status: report.OK, Figures: report.Figures{"sleeping": c.States.Sleeping},
		Summary: s.Owner.Title() + " was not seen to hold requests up by sleeping",
	}
	blame := b.Blame("", report.ShareSleep)
	blame.Weigh(&result)
	if !blame.Finding {
		return result
	}
	g := c.GroupWithMost(func(s record.ThreadStates) float64 { return s.Sleeping })
	result.Confidence = report.Likely
	result.Summary = blame.Headline(s.Owner.Name() + " sleeping")
	result.Evidence = []string{fmt.Sprintf("On average %s threads slept %s, most of them named %s.",
		phrase.Number(c.States.Sleeping), c.When(), g.Name)}
	result.Fix = "Look for a retry's back-off, a rate limiter or a polling loop in the request's path. " + waits.RuntimeStep(s)
	if b.Requests() >= minConvoy*max(c.States.Sleeping, 1) {
		result.Evidence = append(result.Evidence, fmt.Sprintf(
			"On average %.0f requests waited meanwhile: the sleeper holds a lock, the only worker or the event loop.", b.Requests()))
	}
	if blame.RestsOnStacks() {
		result.Evidence = []string{blame.StacksProof("asleep")}
	}
	return result
}

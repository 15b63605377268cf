package connect

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// notablePauseMS is a pause of podtriage itself that is long enough to report, since it would look like a slow
// connect.
const notablePauseMS = 500

func judgeConnectStalls(c *sampledTarget) *report.Result {
	r := &report.Result{Figures: report.Figures{"stalled": float64(c.Stalled)}}
	connects := c.snapshot.Connect
	switch {
	case c.Stalled > 0:
		ranked := rankStallSuspects(c)
		r.Status, r.Confidence = report.Warning, report.Possible
		r.Summary = c.ofAttempts(c.Stalled) + " took 500 ms or more with no retransmit of ours"
		r.Evidence = append([]string{c.percentileNote()}, ranked.tooCloseNote()...)
		r.Suspects = ranked.suspects(c.snapshot)
		r.Fix = "Confirm a suspect before you change anything."
	case c.Connected() == 0 || !c.sampleIsComplete() || c.intercepted():
		return nil
	case connects.LongestPauseMS >= notablePauseMS:
		r.Status = report.Info
		r.Summary = "No connect stalled, but podtriage itself was paused for up to " + human.Millis(connects.LongestPauseMS)
		watchApp := advice.WithAppAccess.Run(string(record.SensorApp))
		r.Suspects = []report.Suspect{advice.ConfirmedBy(c.snapshot, watchApp, report.Suspect{
			Cause: causeLocalPause,
			Why: fmt.Sprintf("%s held podtriage up; that time is left out of every figure. "+
				"If the pod's CPU limit did it, the app is held up too.", human.Plural(connects.Pauses, "pause")),
			Fix: "Raise or remove the CPU limit if the app is throttled.",
		})}
	default:
		r.Status = report.OK
		r.Summary = fmt.Sprintf("0 of %s stalled", human.Plural(c.Connected(), "connect"))
	}
	return r
}

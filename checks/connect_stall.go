package checks

import (
	"fmt"

	"podtriage/internal/human"
	"podtriage/probes/record"
)

// notablePauseMS is a pause of ours that a simpler tool would have shown as a slow connect.
const notablePauseMS = 500

func connectStallCheck() Check {
	return Check{
		ID: "connect.stall", Title: "Slow connects with no retransmit", Subject: connectSubject,
		Doc: "A handshake can take long although we sent its SYN only once. Either the SYN waited for an ARP or " +
			"neighbour lookup, or the reply was lost and the server sent it again, or the path is that slow.\n\n" +
			"The time is the kernel's own, and any time in which podtriage was paused or throttled is taken off it.",
		Verdicts: "Warning: any handshake of 500 ms or more with no retransmit. " +
			"Info: none, but podtriage itself was paused for 500 ms or more. Ok otherwise.",
		Figures:  []FigureDoc{{"stalled", "connects that were slow with no retransmit"}},
		evaluate: eachConnectCase(judgeConnectStalls),
	}
}

func judgeConnectStalls(c *connectCase) *Result {
	r := &Result{Figures: Figures{"stalled": float64(c.Stalled)}}
	connects := c.snapshot.Connect
	switch {
	case c.Stalled > 0:
		ranked := rankStallSuspects(c)
		r.Status, r.Summary = Warning, c.ofAttempts(c.Stalled)+" took 500 ms or more with no retransmit of ours"
		r.Evidence = append([]string{c.percentileNote()}, ranked.doubt()...)
		r.Suspects, r.Fix = ranked.suspects(), "Confirm a suspect before you change anything."
	case c.Connected() == 0 || !c.settled() || c.intercepted():
		return nil
	case connects.LongestPauseMS >= notablePauseMS:
		r.Status = Info
		r.Summary = "No connect stalled, but podtriage itself was paused for up to " + human.Millis(connects.LongestPauseMS)
		r.Suspects = []Suspect{{
			Cause: causeLocalPause,
			Why: fmt.Sprintf("%s held podtriage up; that time is left out of every figure. "+
				"If the pod's CPU limit did it, the app is held up too.", human.Plural(connects.Pauses, "pause")),
			Confirm: appAccessCommand(c.snapshot, string(record.ProbeVitals)),
			Fix:     "Raise or remove the CPU limit if the app is throttled.",
		}}
	default:
		r.Status, r.Summary = OK, fmt.Sprintf("0 of %s stalled", human.Plural(c.Connected(), "connect"))
	}
	return r
}

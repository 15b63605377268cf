package peers

import (
	"fmt"

	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// AnswerClaims gives the app's own answers that Nagle's algorithm holds back.
func AnswerClaims(_ *record.Snapshot, d *budget.Demand) []budget.Claim {
	l := d.Listener
	stalled := naglePart(l.NagleStalls, l.Sightings) * d.Requests()
	return []budget.Claim{{Kind: report.ShareNagle, Subject: l.Address, Evidence: budget.Awaited, Held: d.InProportion(stalled)}}
}

func judgeNagle(s *record.Snapshot, b *budget.Budget) []report.Result {
	var results []report.Result
	for _, address := range b.Subjects(report.ShareNagle) {
		if blame := b.Blame(address, report.ShareNagle); blame.Finding {
			results = append(results, describeNagle(s, address, blame))
		}
	}
	if len(results) > 0 {
		return results
	}
	return []report.Result{{
		Subject: "app", Status: report.OK, Summary: "No request was seen to be slow for a delayed ACK in " + vitals.SampledFor(s),
	}}
}

func describeNagle(s *record.Snapshot, address string, blame budget.Blame) report.Result {
	const remedy = ", or set TCP_NODELAY on the socket."
	result := report.Result{Subject: address, Status: report.OK}
	blame.Weigh(&result)
	p, l := callsTo(blame.Of, address), blame.Of.Listener
	name := peerName(s, connectionsTo(s, address))
	stalls, sightings := p.NagleStalls, p.Sightings
	switch {
	case address == l.Address:
		stalls, sightings = l.NagleStalls, l.Sightings
		result.Summary = blame.Headline("its answers on " + waits.ShortAddress(address) + " waiting for a delayed ACK")
		result.Fix = "Write each answer's head and body in one call" + remedy
	case splitsAnswers(p):
		result.Confidence = report.Likely
		result.Summary = blame.Headline("answers from " + name + " that stall 40 ms for a delayed ACK")
		result.Evidence = []string{fmt.Sprintf("%s of %s that were timed came in two parts, 40 ms apart: "+
			"it holds the second back until the first is acknowledged.",
			human.Count(p.SplitAnswers), human.Plural(p.TimedAnswers, "answer"))}
		result.Figures = report.Figures{"stalls": float64(p.SplitAnswers)}
		result.Fix = "In the peer, write each answer in one call" + remedy
		return result
	default:
		result.Summary = blame.Headline("calls to " + name + " that stall 40 ms for a delayed ACK")
		result.Fix = "Write each call in one piece" + remedy
	}
	result.Evidence = []string{fmt.Sprintf("In %s of %s, a small write was held back until the one before it was "+
		"acknowledged (Nagle's algorithm).",
		human.Count(stalls), human.Plural(sightings, "sample"))}
	result.Figures = report.Figures{"stalls": float64(stalls)}
	return result
}

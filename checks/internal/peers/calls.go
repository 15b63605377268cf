package peers

import (
	"fmt"

	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// manyRoundTrips in one request suggests a loop (N+1 queries), rather than a few queries.
	manyRoundTrips = 5
	// minResets are more than a peer's restart causes.
	minResets = 5
)

// describeCalls words the finding, either as a slow upstream or as one that is called too often.
func describeCalls(s *record.Snapshot, d record.Dependency, blame budget.Blame, result *report.Result) {
	p, requests := callsTo(blame.Of, d.Address), max(blame.Of.Ended.Count, 1)
	answering := blame.Of.Blame(d.Address, report.SharePeer)
	quickCalls := answersQuickly(p) && blame.Of.Mean(p.Long)+blame.Of.Mean(p.Unconfirmed) < blame.Of.Mean(p.Calls) && blame.Of.AnswersAny()
	reconnects := p.Connections >= budget.Most*requests
	result.Confidence = report.Likely
	switch {
	case d.Address != "" && d.Address == blame.Of.SharedPeer: // pings and other streams pass for answers on a shared connection
		result.Cause = report.CauseSlowDependency
		result.Summary = blame.Headline("waiting for " + peerName(s, d))
		result.Evidence = []string{fmt.Sprintf(
			"The requests' sampled stacks wait in gRPC or HTTP/2 calls, and only this peer, with %s, gets that many.",
			human.Plural(d.Connections, "connection"))}
		result.Fix = peerFix(s, d, "The time is spent in the peer, or on the way there.")
		return
	case quickCalls && answering.RoundTrips >= manyRoundTrips:
		result.Cause = report.CauseRoundTrips
		result.Summary = blame.Headline(fmt.Sprintf("%.0f round trips each to %s", answering.RoundTrips, peerName(s, d)))
		result.Fix = "Make fewer calls: fetch the rows or keys in one query, or send the calls side by side. The peer answers each quickly."
	case reconnects && (answering.Share < blame.Share/2 || quickCalls):
		result.Cause = report.CauseRoundTrips
		result.Summary = blame.Headline("making a new connection to " + peerName(s, d) + " for each")
		result.Fix = "The peer answers quickly."
	default:
		describeSlowPeer(s, d, blame, result)
		return
	}
	result.Evidence = []string{fmt.Sprintf("In %s it answered %s, in %s each on average. The network's own round trip is %s.",
		vitals.SampledFor(s), human.Plural(int(p.Answered.Count), "call"), human.Millis(p.Answered.MeanMS()), human.Millis(p.RTTMS))}
	if reconnects {
		result.Evidence = append(result.Evidence,
			"The app opened "+phrase.Number(p.Connections/requests)+" new connections to it for each request.")
		result.Fix += " Keep the connections open, with a pool or keep-alive: each new one costs a handshake, and more with TLS or a login."
	}
}

func describeSlowPeer(s *record.Snapshot, d record.Dependency, blame budget.Blame, result *report.Result) {
	b := blame.Of
	p := callsTo(b, d.Address)
	result.Cause = report.CauseSlowDependency
	result.Summary = blame.Headline("waiting for " + peerName(s, d))
	proof := fmt.Sprintf("%d of %s had sent a request and got nothing back, for up to %s.",
		d.Waiting, human.Plural(d.Connections, "connection"), human.Millis(d.OldestMS))
	switch {
	case p.GivenUp.Count > p.AnsweredSlowly.Count:
		proof = fmt.Sprintf("The app gave up on %s after %s each.", human.Plural(int(p.GivenUp.Count), "call"),
			human.Millis(p.GivenUp.MeanMS()))
	case b.Mean(p.Unconfirmed) > b.Mean(p.Calls):
		proof = fmt.Sprintf("It began %s quickly, and sent the rest of each later.", human.Plural(int(p.Answered.Count), "answer"))
	case p.AnsweredSlowly.Count >= budget.MinSlow:
		proof = fmt.Sprintf("It took %s on average to answer %s of %s.",
			human.Millis(p.AnsweredSlowly.MeanMS()), human.Count(int(p.AnsweredSlowly.Count)), human.Plural(int(p.Answered.Count), "call"))
	case p.Answered.Count >= budget.MinSlow && d.OldestMS < waits.StalledQueueMS:
		proof = fmt.Sprintf("It answered %s, in %s each on average.", human.Plural(int(p.Answered.Count), "call"),
			human.Millis(p.Answered.MeanMS()))
	}
	if d.Delivery.Retransmitted == 0 && d.Delivery.Stuck == 0 {
		proof += " Every byte was acknowledged, with no retransmit."
	}
	result.Evidence = []string{proof}
	lead := "The time is spent outside this pod."
	if d.Local {
		lead = "The time is spent in another container of this pod."
	}
	if inProgress := b.InProgress(); d.Waiting > 0 && inProgress >= 2*max(float64(d.Waiting), d.ConnectionsMean) {
		result.Evidence = append(result.Evidence, fmt.Sprintf(
			"On average %.0f requests were in progress, on at most %s: the rest wait for a free one.",
			inProgress, human.Plural(d.Waiting, "busy connection")))
		lead = "Make the peer's answers quicker or, if it has room, give the app more connections."
	}
	result.Fix = peerFix(s, d, lead)
	checkProxyDelay(s, d, result)
}

// resetsMost reports whether a peer takes connections, and then resets most of them before any answer.
func resetsMost(v *record.Vitals, p record.PeerSlices) bool {
	return vitals.PerMinute(v, int(p.Resets)) >= minResets && p.Resets >= budget.Most*(p.Resets+p.Answered.Count)
}

func describeResets(s *record.Snapshot, d record.Dependency, p record.PeerSlices, result *report.Result) {
	result.Status, result.Cause = report.Warning, report.CauseFailingDependency
	result.Summary = fmt.Sprintf("%s reset %s of the app's calls before any answer", peerName(s, d), human.Count(int(p.Resets)))
	result.Evidence = []string{fmt.Sprintf("In %s it accepted each connection and then reset it. It answered %s.",
		vitals.SampledFor(s), human.Plural(int(p.Answered.Count), "call"))}
	result.Fix = peerFix(s, d, "It may be at its limit of connections, or be a proxy with no backend.")
}

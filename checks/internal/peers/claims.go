package peers

import (
	"math"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/network"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

const (
	// minStalls is how many samples must show a write held back by Nagle's algorithm to rule out chance.
	minStalls = 2
	// delayedAckMS is how long Linux holds an ACK back.
	delayedAckMS = 40
)

// Claims gives the container's connections that wait for a peer, by what they wait for.
func Claims(s *record.Snapshot, d *budget.Demand) (claims []budget.Claim) {
	for _, p := range d.Slices.Peers {
		if !p.Foreign && !isOwnListener(s, p) {
			claims = append(claims, claimsOf(s, d, p)...)
		}
	}
	return claims
}

// isOwnListener is true of the hop from a proxy to the app, which is the request itself.
func isOwnListener(s *record.Snapshot, p record.PeerSlices) bool {
	return p.Local && slices.ContainsFunc(s.Vitals.Waits.Listeners, func(l record.Listener) bool {
		return !l.Foreign && !l.Unix && network.Port(l.Address) == network.Port(p.Address)
	})
}

func claimsOf(s *record.Snapshot, d *budget.Demand, p record.PeerSlices) []budget.Claim {
	waiting := d.Each(func(i int) float64 {
		if d.NoListener || d.Overlapping && !network.IsBroker(p.Address) {
			return p.Calls.At(i) + p.Long.At(i) + p.Standing.At(i)
		}
		return p.Calls.At(i) + min(p.Long.At(i), d.LongCalls(i))
	})
	pooled := connectionsTo(s, p.Address)
	// Requests that never end are not waiting for one connection that keeps answering, or that blocks by design.
	if !d.AnswersAny() && pooled.Waiting < 2 && (p.Answered.Count >= budget.MinSlow || network.IsBroker(p.Address)) &&
		d.InProgress() >= budget.MinSlow {
		waiting = nil
	}
	if isPoller(d, p) {
		waiting = nil
	}
	atOnce := callsAtOnce(d, p)
	waiting = d.Scaled(waiting, 1/atOnce)
	answering := d.Each(func(i int) float64 { return waiting.At(i) - p.Retransmitting.At(i) })
	stalled := naglePart(p.NagleStalls, p.Sightings)

	claim := func(kind report.ShareKind, evidence budget.Evidence, held record.Series) budget.Claim {
		return budget.Claim{Kind: kind, Subject: p.Address, Name: nameOf(s, p), Evidence: evidence, Held: held}
	}
	calls := claim(report.SharePeer, budget.Awaited, d.Each(func(i int) float64 { return (1-stalled)*answering[i] + p.Blocked.At(i) }))
	calls.Calls, calls.CallMS = p.Answered.Count/atOnce, p.Answered.MeanMS()
	if !answersQuickly(p) {
		calls.CallMS = p.AnsweredSlowly.MeanMS()
	}
	claims := []budget.Claim{
		calls,
		claim(report.ShareNagle, budget.Awaited, d.Scaled(answering, stalled)),
		claim(report.ShareRetransmit, budget.Awaited, p.Retransmitting),
		claim(report.ShareConnect, budget.Awaited, d.Each(func(i int) float64 { return p.Connecting.At(i) + p.Handshakes.At(i) })),
		claim(report.SharePeer, budget.Suspected, p.Unconfirmed),
	}
	if splitsAnswers(p) { // a call that waits for the second part of its answer looks idle
		stalls := p.Answered.Count * delayedAckMS / s.Vitals.WatchedMS
		claims = append(claims, claim(report.ShareNagle, budget.Awaited, d.InProportion(stalls)))
		claims[0].Held = d.Each(func(i int) float64 { return calls.Held[i] - float64(p.SplitAnswers)*delayedAckMS/s.Vitals.WatchedMS })
	}
	if poolIsExhausted(pooled) && (network.IsDatabase(p.Address) || d.Stuck && !network.IsBroker(p.Address)) {
		claims = append(claims, claim(report.SharePeer, budget.LastResort, d.Each(func(i int) float64 {
			return p.Standing.At(i) + p.Long.At(i)
		})))
	}
	return claims
}

// isPoller is true of calls that always follow one another at once, as those of a used-up pool do. But they go on
// with no request in flight, or are too few and too long for the slow requests to have queued for them.
func isPoller(d *budget.Demand, p record.PeerSlices) bool {
	const tooFew, shortestQueue, slack, nearlyAlways = 0.8, 3, 0.15, 0.9
	calls := d.Each(func(i int) float64 { return p.Calls.At(i) + p.Standing.At(i) })
	pollers := math.Round(d.Mean(calls))
	steady := d.Mean(d.Each(func(i int) float64 {
		if math.Abs(calls[i]-pollers) <= slack {
			return 1
		}
		return 0
	}))
	if pollers < 1 || steady < nearlyAlways || d.Harm.Harmful() || d.NoListener || d.Overlapping {
		return false
	}
	noQueue := p.Answered.Count < tooFew*d.Slow.Count && d.Slow.MeanMS() < shortestQueue*p.Answered.MeanMS()
	return noQueue || d.Requests() < tooFew
}

// callsAtOnce is how many calls a request sends to a peer side by side. They start in the same moment, and hold the request
// only once.
func callsAtOnce(d *budget.Demand, p record.PeerSlices) float64 {
	// With more starts than one in each sparseMS, many would fall together by chance.
	const sparseMS, fanOut = 40, 1.5
	if p.Starts == 0 || d.Listener.Starts == 0 {
		return 1
	}
	together := float64(p.Sightings) / float64(p.Starts)
	arrivedTogether := float64(d.Listener.Sightings) / float64(d.Listener.Starts)
	if together < fanOut*arrivedTogether || sparseMS*d.Mean(p.Calls)/together > p.Answered.MeanMS() {
		return 1
	}
	return together / arrivedTogether
}

// poolIsExhausted is true of a pool whose connections all hang in calls that are older than any request still there.
// One connection that always waits is far more often a background poll.
func poolIsExhausted(d record.Dependency) bool {
	const nearlyAll = 0.7 // ties in the kernel's clock hide a part of the waits
	return d.Connections >= 2 && d.WaitingMean >= nearlyAll*d.ConnectionsMean
}

// answersQuickly reports whether most of the time with a peer goes into quick calls.
func answersQuickly(p record.PeerSlices) bool {
	return p.AnsweredSlowly.TotalMS+p.GivenUp.TotalMS < budget.Most*p.Answered.TotalMS
}

func naglePart(stalls, sightings int) float64 {
	if stalls < minStalls {
		return 0
	}
	return min(float64(stalls)/float64(sightings), 1)
}

// splitsAnswers reports whether the peer's own Nagle stall holds up most calls.
func splitsAnswers(p record.PeerSlices) bool {
	return p.SplitAnswers >= minStalls && 2*p.SplitAnswers > p.TimedAnswers
}

func connectionsTo(s *record.Snapshot, address string) record.Dependency {
	for _, d := range s.Vitals.Waits.Dependencies {
		if d.Address == address {
			return d
		}
	}
	return record.Dependency{Address: address}
}

func callsTo(b *budget.Budget, address string) record.PeerSlices {
	for _, p := range b.Slices.Peers {
		if p.Address == address {
			p.GivenUp = b.GivenUpCalls(p)
			return p
		}
	}
	return record.PeerSlices{Address: address}
}

// nameOf gives a peer's name, such as "Service db", or "" if it has none.
func nameOf(s *record.Snapshot, p record.PeerSlices) string {
	owner := advice.OwnerOf(s, p.Address)
	switch {
	case p.Address == "":
		return "other peers"
	case p.Local && advice.Holder(s, p.Address) != "":
		return "container " + advice.Holder(s, p.Address)
	case owner != nil && owner.Direct:
		return "pod " + owner.Pods[0]
	case owner != nil:
		return "Service " + owner.Service
	case p.Service != "":
		return "Service " + p.Service
	}
	return ""
}

// peerName gives a peer's name and address, such as "Service db (10.96.0.7:5432)".
func peerName(s *record.Snapshot, d record.Dependency) string {
	name := nameOf(s, record.PeerSlices{Address: d.Address, Service: d.Service, Local: d.Local})
	if name == "" || d.Address == "" {
		return name + d.Address
	}
	return name + " (" + d.Address + ")"
}

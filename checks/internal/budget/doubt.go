package budget

import (
	"math"

	"podtriage/checks/internal/shared/network"
	"podtriage/checks/internal/shared/stacks"
	"podtriage/probes/record"
)

// Some waits look the same on a socket whether or not a user suffers. They count only if something is seen to hold them.

// includeBlockedPolls counts requests that look like long polls as slow ones, if they wait on something other than a
// message broker. A load generator looks like a long-polling client: it sends its next request as soon as it has a
// response.
func (d *Demand) includeBlockedPolls(s *record.Snapshot, claimers []Claimer) {
	d.withPolls = true
	d.count()
	claims := claimsOn(s, d, claimers)
	polls := d.Mean(d.Listener.Polls)
	held := d.Mean(d.Slices.Threads.Running) / max(polls, 1)
	// A poll may sleep between its looks for news, so a sleep counts only where most requests are of this kind.
	sleepCounts := d.Listener.AnsweredPolls.Count >= Most*d.Ended.Count
	for i, part := range d.split(d.Each(d.Listener.Polls.At), claims) {
		mayBeBackground := claims[i].Bottleneck != nil // as a busy thread
		if !mayBeBackground && !network.IsBroker(claims[i].Subject) && (claims[i].Evidence != Asleep || sleepCounts) {
			held += part
		}
	}
	// The kernel sees no goroutine's sleep or lock.
	blocked := stacks.Where(stacks.Requests(stacks.Groups(s.Stacks)), func(g stacks.Group) bool {
		return g.Kind == stacks.Sleep && sleepCounts || g.Kind == stacks.Lock || g.WaitsForPool()
	})
	held = max(held, stacks.Threads(blocked)/max(polls, negligible))
	// Under --follow a caller's own requests were seen to wait for these answers.
	d.withPolls = d.Harm.Harmful() || (held >= Most || s.Awaited) && d.Listener.AnsweredPolls.MeanMS() < hungMS
	d.count()
}

// includeHeldFirstRequests counts the Unconfirmed requests as given up, if as many upstream calls waited meanwhile.
func (d *Demand) includeHeldFirstRequests(s *record.Snapshot, claimers []Claimer) {
	l := d.Listener
	trial := *d
	trial.Harm.Abandoned = true
	trial.Harm.Listener.Abandoned += int(l.LeftUnconfirmed.Count)
	trial.Listener.Slow = d.Each(func(i int) float64 { return l.Slow.At(i) + l.Unconfirmed.At(i) })
	trial.Listener.GivenUp = l.GivenUp.Plus(l.LeftUnconfirmed)
	trial.Listener.Answered.Count = max(l.Answered.Count-l.LeftUnconfirmed.Count, l.AnsweredSlowly.Count)
	trial.count()
	calls := keep(claimsOn(s, &trial, claimers), func(c Claim) bool { return c.Evidence == Awaited && !network.IsBroker(c.Subject) })
	const several = 2 // one call that always waits is a background poll
	if s.Awaited || d.Mean(d.heldBy(calls)) >= max(Most*d.Mean(l.Unconfirmed), several) {
		*d = trial
	}
}

// MayHideTimeouts reports whether most of a listener's requests may never have been answered, though they look so.
func MayHideTimeouts(v *record.Vitals, l record.ListenerSlices) bool {
	isGo := v.Threads != nil && v.Threads.Runtime == record.RuntimeGo && !l.Foreign // which sends its ticket within the handshake
	return !isGo && l.LeftUnconfirmed.Count >= max(MinSlow, Most*l.Answered.Count)
}

// GivenUpCalls includes a peer's unconfirmed calls, if the app closed them after as long as its slow requests take.
func (d *Demand) GivenUpCalls(p record.PeerSlices) record.Latencies {
	const slack = 0.2
	if math.Abs(p.LeftUnconfirmed.MeanMS()-d.Slow.MeanMS()) < slack*d.Slow.MeanMS() {
		return p.GivenUp.Plus(p.LeftUnconfirmed)
	}
	return p.GivenUp
}

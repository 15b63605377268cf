package budget

import (
	"cmp"
	"math"
	"slices"

	"podtriage/checks/internal/shared/network"
	"podtriage/checks/internal/shared/stacks"
	"podtriage/checks/internal/shared/waits"
	"podtriage/internal/method"
	"podtriage/probes/record"
)

// Requests that share a connection, as on HTTP/2 and gRPC, cannot be timed by it: the answer to one appears to end the
// next, so all look quick. They are timed by their stacks, or else by the calls and sleeps that hold them.

const (
	// hiddenFactor is how many times more requests must be held than the sockets show.
	hiddenFactor = 1.5
	// minOverlap is the least part of the time for which a multiplexed connection appears to have a request open.
	minOverlap = 0.25
	// MinUnanswered packets are more than the heartbeats of a few idle clients.
	MinUnanswered = 10
)

// correctForMultiplexing leaves alone requests that are seen to queue or time out.
func (d *Demand) correctForMultiplexing(s *record.Snapshot, claimers []Claimer) {
	own := slices.DeleteFunc(slices.Clone(d.Slices.Listeners), func(l record.ListenerSlices) bool { return l.Foreign })
	if d.Harm.Harmful() || len(own) == 0 {
		return
	}
	trial := *d
	trial.Overlapping = true
	trial.listenOn(s, slices.MaxFunc(own, func(a, b record.ListenerSlices) int { return cmp.Compare(a.Received, b.Received) }))
	seen := trial.Ended
	requests := stacks.Requests(stacks.Groups(s.Stacks))
	handlers := stacks.Where(requests, stacks.Group.SharesConnection)
	d.SeesHandlers = stacks.AreEnough(handlers, s.Stacks)
	for _, g := range handlers {
		d.ParkedHandlers += g.Parked
	}
	trial.SeesHandlers, trial.ParkedHandlers = d.SeesHandlers, d.ParkedHandlers
	switch {
	case d.SeesHandlers:
		trial.timeByHandlers(handlers)
	case AnswersNothing(s.Vitals, trial.Listener):
		trial.hangOnCalls()
	case !d.isSlow() || Overlap(trial.Listener):
		trial.timeByHolders(claimsOn(s, &trial, claimers))
	}
	retimed := trial.Ended != seen
	if retimed && (trial.Slow.TotalMS > d.Slow.TotalMS || d.SeesHandlers && !d.isSlow()) {
		*d = trial
	}
}

// timeByHandlers takes each handler on a stack for a request in flight.
func (d *Demand) timeByHandlers(handlers []stacks.Group) {
	handlers = stacks.Where(handlers, func(g stacks.Group) bool { return !d.mayBeStream(g) })
	var stuck record.Latencies
	for _, g := range handlers {
		stuck = stuck.Plus(record.Latencies{Count: float64(g.Stuck), TotalMS: float64(g.Stuck) * g.StuckMS})
	}
	held := d.Always(stacks.Threads(handlers))
	if stuck.Count >= MinSlow && (d.Ended.Count < MinSlow || stuck.MeanMS() >= hungMS) {
		d.hang(held, stuck)
	} else {
		d.timeBy(held, d.messages())
	}
}

// mayBeStream is true of handlers that wait for news, or that stay in one place where a stream might, and do not pile up.
func (d *Demand) mayBeStream(g stacks.Group) bool {
	switch {
	case g.Kind == stacks.Lock || g.WaitsForPool() || network.IsDatabase(g.Peer) || AnswersNothing(d.vitals, d.Listener):
		return false
	case g.Kind == stacks.Pool || g.Kind == stacks.Client:
		return true
	}
	const pollsMeanAgeMS = 4000 // half of the shortest common long poll, less a sample's error
	return (g.Parked >= Most*g.Threads || g.StuckMS >= pollsMeanAgeMS) && !d.pileUp(g)
}

// pileUp reports whether many handlers came to a place and few left it. Of long polls, as many end as begin.
func (d *Demand) pileUp(g stacks.Group) bool {
	came := float64(g.Stuck) - g.Parked
	left := 2*(g.Threads-g.Parked) - came // on average, those that came or left were there for half of the watch
	return came >= max(MinUnanswered, waits.AbandonedShare*d.Ended.Count) && left < came/2
}

// timeByHolders takes the sleeping threads and the waiting calls for the requests, unless they may be work that goes on
// after the answer.
func (d *Demand) timeByHolders(claims []Claim) {
	claims = keep(claims, func(c Claim) bool { return c.CallMS < hungMS }) // longer calls are long polls that the app passes on
	connections := float64(max(deliveryOf(d.vitals, d.Listener.Address).Senders, 1))
	slowCalls := keep(claims, func(c Claim) bool { return c.Evidence == Awaited && c.CallMS >= d.Slices.SlowMS })
	if d.answersFollowCalls() && d.Mean(d.heldBy(slowCalls)) >= connections {
		var calls float64
		for _, claim := range slowCalls {
			calls += claim.Calls
		}
		d.timeBy(d.heldBy(slowCalls), min(d.messages(), calls))
		return
	}
	const hopeless = 0.7 // slow calls end so often that nearly any answer follows one
	held := d.heldBy(keep(claims, func(c Claim) bool {
		// A consumer or a poller in the background makes far fewer calls than there are requests.
		perRequest := c.Evidence == Awaited && c.Calls >= Most*d.Ended.Count
		return c.Evidence == Asleep || perRequest && (c.CallMS < d.Slices.SlowMS || d.chanceAfterCall() >= hopeless)
	}))
	alwaysOpen := d.Requests() >= minOverlap*connections && d.Listener.TimedAnswers > 0
	if d.Mean(held) >= 2*connections && (alwaysOpen || Overlap(d.Listener)) {
		d.timeBy(held, d.messages())
	}
}

func keep(claims []Claim, matches func(Claim) bool) []Claim {
	return slices.DeleteFunc(slices.Clone(claims), func(c Claim) bool { return !matches(c) })
}

// messages counts requests that overlap, of which Ended misses some.
func (d *Demand) messages() float64 {
	const missedAtMost = 2 // more segments than that are pings and window updates
	segments := min(d.Listener.Received, float64(deliveryOf(d.vitals, d.Listener.Address).Segments))
	if segments > missedAtMost*d.Ended.Count {
		return d.Ended.Count
	}
	return max(segments, d.Ended.Count)
}

// Overlap reports whether a listener's clients were seen to have several requests open on one connection.
func Overlap(l record.ListenerSlices) bool { return l.Overlaps > 1 }

// hangOnCalls takes the calls to an upstream for the requests, if they pile up or time out while no request is answered.
func (d *Demand) hangOnCalls() {
	for _, p := range d.Slices.Peers {
		waiting := d.Each(func(i int) float64 { return p.Calls.At(i) + p.Long.At(i) + p.Standing.At(i) })
		growth := waiting.At(len(waiting)-1) - waiting.At(0)
		seen := slices.IndexFunc(d.vitals.Waits.Dependencies, func(seen record.Dependency) bool { return seen.Address == p.Address })
		if seen >= 0 && !p.Foreign && !network.IsBroker(p.Address) && max(growth, p.GivenUp.Count) >= MinUnanswered/2 {
			calls := d.vitals.Waits.Dependencies[seen]
			d.hang(waiting, record.Latencies{Count: float64(calls.Waiting), TotalMS: float64(calls.Waiting) * calls.OldestMS})
			return
		}
	}
}

// AnswersNothing reports whether clients kept sending to a listener that has spoken before, and now said nothing.
func AnswersNothing(v *record.Vitals, l record.ListenerSlices) bool {
	return l.Received >= MinUnanswered && deliveryOf(v, l.Address).Segments == 0
}

// hang replaces the listener's requests by some that are still waiting.
func (d *Demand) hang(held record.Series, waiting record.Latencies) {
	d.Harm.Grows = true
	d.Listener = record.ListenerSlices{Address: d.Listener.Address, Received: d.Listener.Received, Long: held, Unanswered: waiting}
	d.count()
}

// chanceAfterCall is how likely any moment is to come just after the end of a slow upstream call.
func (d *Demand) chanceAfterCall() float64 {
	var calls float64
	for _, p := range d.Slices.Peers {
		calls += p.AnsweredSlowly.Count
	}
	return 1 - math.Exp(-calls*float64(method.AnswerAfterCall.Milliseconds())/d.vitals.WatchedMS)
}

// answersFollowCalls reports whether far more answers left just after a call than would by chance.
func (d *Demand) answersFollowCalls() bool {
	const deviations = 4
	chance := d.chanceAfterCall()
	expected := d.Listener.TimedAnswers * chance
	return d.Listener.AnswersAfterCalls >= max(expected+deviations*math.Sqrt(expected*(1-chance)), 2*MinSlow)
}

// timeBy replaces the listener's requests by so many, which were in flight as held says.
func (d *Demand) timeBy(held record.Series, count float64) {
	whole := record.Latencies{Count: count, TotalMS: math.Round(d.Mean(held) * d.vitals.WatchedMS)}
	if count < MinSlow || d.Mean(held) < hiddenFactor*d.Requests() {
		return
	}
	d.Listener = record.ListenerSlices{Address: d.Listener.Address, Quick: held, Answered: whole}
	if whole.MeanMS() >= d.Slices.SlowMS {
		d.Listener.Quick, d.Listener.Slow, d.Listener.AnsweredSlowly = nil, held, whole
	}
	d.count()
}

func (d *Demand) heldBy(claims []Claim) record.Series {
	return d.Each(func(i int) (held float64) {
		for _, claim := range claims {
			held += claim.Held.At(i)
		}
		return held
	})
}

func deliveryOf(v *record.Vitals, listener string) record.Delivery {
	for _, l := range v.Waits.Listeners {
		if l.Address == listener {
			return l.Delivery
		}
	}
	return record.Delivery{}
}

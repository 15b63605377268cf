package budget

import (
	"cmp"
	"math"
	"slices"

	"podtriage/checks/internal/shared/network"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/probes/record"
)

const (
	// MinSlow is how many slow requests in a minute are more than chance.
	MinSlow = 3
	// SlowWeight is the part of --slow that slow requests must add to the mean latency. That is one
	// request in twenty at the limit, or one in a hundred at five times the limit.
	SlowWeight = 0.05
	// hungMS is longer than a query that a user still waits for. Long polls last at least as long.
	hungMS = 5000
	// negligible stands in for a divisor of 0. It is far below any number of requests that can be measured.
	negligible = 1e-9
)

// Demand is the requests whose time a budget divides: those of one listener, without its long polls.
type Demand struct {
	Slices   *record.Slices
	Listener record.ListenerSlices
	// Harm is the worst queueing or timeouts on any of the container's listeners.
	Harm waits.Harm
	// NoListener is set for a container that listens on no socket.
	NoListener bool
	// Stuck is set when the requests that have been open longer than any answered one are hung, rather than long polls.
	Stuck bool
	// Overlapping is set when requests are multiplexed on connections, so that their ages are not known.
	Overlapping bool
	// SeesHandlers is set when the stacks show the handlers of such requests, slow or not. ParkedHandlers of them stayed in one
	// place throughout.
	SeesHandlers   bool
	ParkedHandlers float64
	// Ended is the requests that the budget is about, and Slow those of them that were slow or given up.
	Ended, Slow record.Latencies
	// Queued is the requests that waited for a worker, on this listener or one behind it.
	Queued record.Series

	vitals *record.Vitals
	// behindProxy is set when Listener belongs to a proxy in another container, which forwards requests over a Unix socket.
	behindProxy bool
	withPolls   bool
	// abandoned is set when a client has left, during the watch or just before.
	abandoned bool
	probes    float64
}

// demandOn picks the container's listener with slow requests, or else the one with the most request time.
func demandOn(s *record.Snapshot) *Demand {
	v := s.Vitals
	idle := &Demand{Slices: v.Slices, Harm: waits.WorstHarm(v, true), vitals: v}
	own := func(l record.Listener) bool { return !l.Foreign }
	idle.NoListener = !slices.ContainsFunc(v.Waits.Listeners, own)
	idle.behindProxy = !idle.NoListener && !slices.ContainsFunc(v.Waits.Listeners, func(l record.Listener) bool {
		return own(l) && !l.Unix
	})
	idle.Queued = idle.Each(func(i int) (queued float64) {
		for _, l := range v.Slices.Listeners {
			if !l.Foreign {
				queued = max(queued, l.Queued.At(i))
			}
		}
		return queued
	})

	var candidates []*Demand
	for _, l := range v.Slices.Listeners {
		if !l.Foreign || idle.behindProxy {
			d := *idle
			d.listenOn(s, l)
			candidates = append(candidates, &d)
		}
	}
	if len(candidates) == 0 {
		return idle
	}
	return slices.MaxFunc(candidates, func(a, b *Demand) int {
		if a.isSlow() != b.isSlow() {
			return cmp.Compare(a.Slow.TotalMS, b.Slow.TotalMS)
		}
		return cmp.Compare(a.mostRequests(), b.mostRequests())
	})
}

// mostRequests is the mean number in flight, with those that are in doubt.
func (d *Demand) mostRequests() float64 {
	requests := d.Requests() + d.Mean(d.Listener.Polls)
	if MayHideTimeouts(d.vitals, d.Listener) {
		requests += d.Mean(d.Listener.Unconfirmed)
	}
	return requests
}

// listenOn makes it the demand of one listener.
func (d *Demand) listenOn(s *record.Snapshot, l record.ListenerSlices) {
	d.Listener, d.probes = l, probeRequests(s, l.Address)
	d.abandoned = slices.ContainsFunc(d.vitals.Waits.Listeners, func(seen record.Listener) bool {
		return seen.Address == l.Address && seen.Abandoned > 0
	})
	d.count()
}

// count adds up the requests that the budget is about.
func (d *Demand) count() {
	l := d.Listener
	nothingEnds := l.AnsweredSlowly.Count < MinSlow || l.GivenUp.Count >= MinSlow
	d.Stuck = d.Harm.Harmful() && nothingEnds || d.hangsOnDatabase()

	d.Slow = l.AnsweredSlowly
	if d.Harm.Harmful() || l.GivenUp.MeanMS() < hungMS { // or else they left a long poll
		d.Slow = d.Slow.Plus(l.GivenUp)
	}
	if d.withPolls {
		d.Slow = d.Slow.Plus(l.AnsweredPolls)
	}
	if d.Stuck && l.GivenUp.Count < MinSlow {
		d.Slow = d.Slow.Plus(l.Unanswered)
	}
	quick := record.Latencies{Count: l.Answered.Count - l.AnsweredSlowly.Count, TotalMS: l.Answered.TotalMS - l.AnsweredSlowly.TotalMS}
	users := max(quick.Count-d.probes, 0)
	d.Ended = d.Slow.Plus(record.Latencies{Count: users, TotalMS: users * quick.MeanMS()})
}

// probeRequests is how many of a listener's requests the kubelet sent.
func probeRequests(s *record.Snapshot, listener string) (count float64) {
	if s.HTTP == nil {
		return 0
	}
	for _, probe := range s.HTTP.Endpoints {
		reaches := func(a record.HTTPAttempt) bool { return network.Port(a.Address) == network.Port(listener) }
		if probe.PeriodS > 0 && !probe.Started && slices.ContainsFunc(probe.Attempts, reaches) {
			count += math.Ceil(s.Vitals.WatchedMS / 1000 / float64(probe.PeriodS))
		}
	}
	return count
}

// hangsOnDatabase reports whether long-open requests wait on a database. SQL has no long polls, so these are hung.
func (d *Demand) hangsOnDatabase() bool {
	open := d.Listener.Unanswered
	return open.MeanMS() >= hungMS && slices.ContainsFunc(d.Slices.Peers, func(p record.PeerSlices) bool {
		return network.IsDatabase(p.Address) && 2*d.Mean(p.Long) >= d.Mean(d.Listener.Long)
	})
}

// isSlow reports whether enough requests took longer than --slow.
func (d *Demand) isSlow() bool {
	often := vitals.PerMinute(d.vitals, int(d.Slow.Count)) >= MinSlow || d.Stuck && d.Slow.Count > 0
	return often && d.Slow.TotalMS >= SlowWeight*d.Slices.SlowMS*d.Ended.Count
}

// LongCalls is how many of a slice's very long upstream calls may count as delaying requests. Long polls delay others only
// if those queue for a worker. A request whose client has left is not a long poll.
func (d *Demand) LongCalls(slice int) float64 {
	switch {
	case d.Stuck || d.Queued.At(slice) > 0:
		return math.Inf(1)
	case d.abandoned:
		return max(d.Listener.Long.At(slice)-d.Listener.Unanswered.Count, 0)
	}
	return 0
}

// AnswersAny is false when no slow request was seen to get an answer.
func (d *Demand) AnswersAny() bool {
	return d.Listener.AnsweredSlowly.Count+d.Listener.AnsweredPolls.Count >= MinSlow || !d.Stuck
}

// QueueShare is the part of the requests' time that they waited for a worker.
func (d *Demand) QueueShare() float64 {
	all := d.all()
	queued := d.Each(func(i int) float64 { return min(d.Queued.At(i), all[i]) })
	return d.Mean(queued) / max(d.Mean(all), negligible)
}

// WorkersAreTaken reports whether requests mostly queue for a pool of several workers.
func (d *Demand) WorkersAreTaken() bool {
	const several, queuedShare = 1.5, 1.0 / 3
	return d.Harm.Queues && d.Harm.Listener.InProgressMean >= several && d.QueueShare() >= queuedShare
}

// Requests is the mean number of requests in flight, queued ones included.
func (d *Demand) Requests() float64 { return d.Mean(d.all()) }

// InProgress is the mean number of requests that a worker was handling.
func (d *Demand) InProgress() float64 { return d.Requests() * (1 - d.QueueShare()) }

// InProportion builds a series with the given mean, which rises and falls with the requests in flight.
func (d *Demand) InProportion(mean float64) record.Series {
	return d.Scaled(d.all(), mean/max(d.Requests(), negligible))
}

// all gives the requests in flight in each slice.
func (d *Demand) all() record.Series {
	slow := d.slow()
	// Without tcp_info only the queue is known.
	return d.Each(func(i int) float64 { return cmp.Or(slow[i]+d.Listener.Quick.At(i), d.Listener.Queued.At(i)) })
}

// slow is the slow requests of each slice.
func (d *Demand) slow() record.Series {
	return d.Each(func(i int) float64 {
		requests := d.Listener.Slow.At(i)
		if d.withPolls {
			requests += d.Listener.Polls.At(i)
		}
		if d.Stuck {
			requests += d.Listener.Long.At(i)
		}
		return requests
	})
}

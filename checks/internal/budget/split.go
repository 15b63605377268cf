package budget

import (
	"cmp"
	"math"
	"slices"

	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

const (
	// Slices with fewer than lightLoad requests are added up and split as one, since the kernel's
	// coarse clock makes each of them alone too noisy.
	lightLoad = 0.25
	// Background work is measured in the quietShare of the watch that has the fewest requests.
	quietShare = 0.15
	// Holders are at a limit, such as a pool's size or one lock, when their number stays within
	// limitSlack standard deviations of a whole number for limitShare of the time that others wait.
	limitSlack, limitShare = 0.25, 0.6
)

// A slice is a part of the watch, with what it takes to split its requests' time.
type slice struct {
	ms float64
	// requests is the mean number whose time is split.
	requests float64
	// others is the rest, such as the quick ones beside the slowest.
	others float64
	// workers is those that a worker had taken up, with whatever else kept workers from the queue.
	workers float64
	queued  bool
	// held has one level for each claim.
	held       []float64
	bottleneck bool
}

// split gives each claim's part of the time of these requests. What the parts lack of 1 was not seen.
func (d *Demand) split(requests record.Series, claims []Claim) []float64 {
	parts := d.slicesOf(requests, claims)
	removeBackground(parts, claims)
	for i := range parts {
		parts[i].handOut(claims)
	}
	atLimit := commonLimit(parts, claims)

	totals, whole := make([]float64, len(claims)), 0.0
	for _, part := range parts {
		// When requests pile up, a thread that always works or sleeps is what they wait for.
		part.bottleneck = part.bottleneck || d.Harm.Harmful() && part.sum(claims, Working, Asleep) >= waits.Saturated
		part.handOver(claims, atLimit)
		part.handToSuspects(claims)
		whole += part.ms * part.requests
		for i, held := range part.held {
			totals[i] += part.ms * part.requests * held / part.workers
		}
	}
	for i := range totals {
		totals[i] /= max(whole, math.SmallestNonzeroFloat64)
	}
	return totals
}

// slicesOf gives the slices with the fewest requests first, and all the light ones as the very first.
func (d *Demand) slicesOf(requests record.Series, claims []Claim) []slice {
	light := slice{held: make([]float64, len(claims))}
	all := d.all()
	var parts []slice
	for i, ms := range d.Slices.SliceMS {
		part := slice{ms: ms, requests: requests[i], others: max(all[i]-requests[i], 0), workers: requests[i], queued: d.Queued.At(i) > 0}
		if part.queued {
			if !d.Stuck {
				part.workers += d.Listener.Long.At(i)
			}
			part.workers = max(part.workers-d.Queued.At(i), 0)
		}
		for _, claim := range claims {
			part.held = append(part.held, claim.Held.At(i))
			part.bottleneck = part.bottleneck || claim.Bottleneck.At(i) > 0
		}
		if part.requests < lightLoad {
			light.absorb(part)
		} else {
			parts = append(parts, part)
		}
	}
	slices.SortStableFunc(parts, func(a, b slice) int { return cmp.Compare(a.requests, b.requests) })
	if light.ms == 0 {
		return parts
	}
	light.workers = light.requests
	return slices.Insert(parts, 0, light)
}

// absorb makes a slice the mean of itself and another.
func (s *slice) absorb(other slice) {
	if s.ms += other.ms; s.ms == 0 {
		return
	}
	weight := other.ms / s.ms
	s.requests += weight * (other.requests - s.requests)
	s.others += weight * (other.others - s.others)
	for i, held := range other.held {
		s.held[i] += weight * (held - s.held[i])
	}
}

// removeBackground takes from each claim what it holds beyond all the requests in the quietest
// slices. That is the work of timers, pollers and consumers, and goes on in the other slices too.
func removeBackground(parts []slice, claims []Claim) {
	var length float64
	for _, part := range parts {
		length += part.ms
	}
	quiet := slice{held: make([]float64, len(claims))}
	for _, part := range parts {
		// A worker that is blocked with no request of its own is not idle, if others queue for it.
		if quiet.ms < quietShare*length && !part.queued {
			quiet.absorb(part)
		}
	}
	for i, held := range quiet.held {
		excess := max(held-quiet.requests, 0)
		background := max(excess-quiet.others, 0)
		for _, part := range parts {
			part.held[i] = max(part.held[i]-min(excess, background+part.others), 0)
		}
	}
}

// handOut cuts the sure claims down to the requests that there are, the surest last.
func (s *slice) handOut(claims []Claim) {
	if s.queued { // something holds the workers, though it may be no request: a timer, or a download
		s.workers = max(s.workers, s.sum(claims, Awaited, Working), min(s.sum(claims, Asleep, Asleep), s.requests), lightLoad)
	}
	s.workers = max(s.workers, math.SmallestNonzeroFloat64)
	free := s.workers
	for evidence := Awaited; evidence <= Asleep; evidence++ {
		claimed := s.sum(claims, evidence, evidence)
		if claimed > free {
			s.scale(claims, evidence, evidence, free/claimed)
		}
		free = max(free-claimed, 0)
	}
}

// commonLimit gives a test for the number of holders that others wait behind, if it is always the same.
func commonLimit(parts []slice, claims []Claim) func(holders float64) bool {
	waitingBehind := map[float64]float64{}
	var waiting float64
	near := func(holders float64) (limit float64, ok bool) {
		limit = math.Round(holders)
		return limit, limit >= 1 && math.Abs(holders-limit) <= limitSlack*math.Sqrt(limit)
	}
	for _, part := range parts {
		holders := part.sum(claims, Awaited, Asleep)
		surplus := part.ms * part.requests * (1 - holders/part.workers)
		waiting += surplus
		if limit, ok := near(holders); ok {
			waitingBehind[limit] += surplus
		}
	}
	for limit, behind := range waitingBehind {
		if behind >= limitShare*waiting && behind > 0 {
			return func(holders float64) bool { return holders >= limit/2 }
		}
	}
	return func(float64) bool { return false }
}

// handOver gives the time in a pool, on a lock or in an event loop to whatever holds it.
func (s *slice) handOver(claims []Claim, atLimit func(holders float64) bool) {
	holders := s.sum(claims, Awaited, Asleep)
	if holders > 0 && (s.bottleneck || atLimit(holders)) {
		s.scale(claims, Awaited, Asleep, s.workers/holders)
	}
}

func (s *slice) handToSuspects(claims []Claim) {
	free := max(s.workers-s.sum(claims, Awaited, Asleep), 0)
	for i, claim := range claims {
		switch {
		case claim.Evidence < Suspected:
			continue
		case claim.Evidence == LastResort && s.held[i] >= lightLoad:
			s.held[i] = free
		default:
			s.held[i] = min(s.held[i], free)
		}
		free -= s.held[i]
	}
}

func (s *slice) sum(claims []Claim, from, to Evidence) (held float64) {
	for i, claim := range claims {
		if claim.Evidence >= from && claim.Evidence <= to {
			held += s.held[i]
		}
	}
	return held
}

func (s *slice) scale(claims []Claim, from, to Evidence, factor float64) {
	for i, claim := range claims {
		if claim.Evidence >= from && claim.Evidence <= to {
			s.held[i] *= factor
		}
	}
}

// sharesOf turns the claims' parts into shares of requests that take so long, and adds the rest as unseen.
func sharesOf(claims []Claim, parts []float64, requests record.Latencies) []report.TimeShare {
	var shares []report.TimeShare
	for i, claim := range claims {
		share := report.TimeShare{Kind: claim.Kind, Subject: claim.Subject, Name: claim.Name, Share: parts[i]}
		if requests.Count > 0 {
			share.RoundTrips = claim.Calls / requests.Count
		}
		shares = append(shares, share)
	}
	return tidy(shares, requests.MeanMS())
}

// tidy joins the shares of one holder, leaves slivers and whatever is missing to the unseen share, and sorts them.
func tidy(shares []report.TimeShare, requestMS float64) []report.TimeShare {
	const sliver, precision = 0.005, 1e4
	var joined []report.TimeShare
	for _, share := range shares {
		same := func(other report.TimeShare) bool {
			return other.Kind == share.Kind && other.Subject == share.Subject && other.Container == share.Container
		}
		if at := slices.IndexFunc(joined, same); at >= 0 {
			joined[at].Share += share.Share
			joined[at].RoundTrips = max(joined[at].RoundTrips, share.RoundTrips)
		} else {
			joined = append(joined, share)
		}
	}
	joined = slices.DeleteFunc(joined, func(s report.TimeShare) bool { return s.Share < sliver || s.Kind == report.ShareUnseen })
	unseen := 1.0
	for i := range joined {
		joined[i].Share = math.Floor(joined[i].Share*precision) / precision
		unseen -= joined[i].Share
	}
	joined = append(joined, report.TimeShare{Kind: report.ShareUnseen, Share: math.Round(unseen*precision) / precision})
	slices.SortStableFunc(joined, func(a, b report.TimeShare) int { return cmp.Compare(b.Share, a.Share) })
	if last := len(joined) - 1; joined[last].Share < sliver { // only what rounding has left over
		joined[0].Share = math.Round((joined[0].Share+joined[last].Share)*precision) / precision
		joined = joined[:last]
	}
	for i := range joined {
		joined[i].MS = roundMS(joined[i].Share * requestMS)
		joined[i].RoundTrips = math.Round(joined[i].RoundTrips*10) / 10
	}
	return joined
}

func roundMS(ms float64) float64 { return math.Round(ms*100) / 100 }

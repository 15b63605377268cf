package budget

import (
	"cmp"
	"slices"

	"podtriage/checks/internal/shared/waits"
	"podtriage/probes/record"
)

const (
	// Slices with fewer than lightLoad requests are added up and split as one, since the kernel's
	// coarse clock makes each of them alone too noisy.
	lightLoad = 0.25
	// Background work is measured in the quietShare of the watch that has the fewest requests.
	quietShare = 0.15
)

// A slice is a short interval of the watch, with the figures needed to divide its requests' time.
type slice struct {
	ms float64
	// requests is the mean number in flight of the requests being analysed.
	requests float64
	// others is the remaining requests, such as the fast ones when only the slow tail is analysed.
	others float64
	// workers is the requests that a worker was handling, plus anything else that kept workers from the queue.
	workers float64
	queued  bool
	// held is the mean number of threads or connections of each claim.
	held       []float64
	bottleneck bool
}

// split gives each claim's fraction of the time of these requests. The fractions add up to at most 1; the rest is
// unexplained.
func (d *Demand) split(requests record.Series, claims []Claim) []float64 {
	parts := d.slicesOf(requests, claims)
	removeBackground(parts, claims)
	for i := range parts {
		parts[i].capClaims(claims)
	}
	limit := findLimit(parts, claims)

	totals, whole := make([]float64, len(claims)), 0.0
	for _, part := range parts {
		// When requests pile up, a thread that always works or sleeps is what they wait for.
		part.bottleneck = part.bottleneck || d.Harm.Harmful() && part.sum(claims, Working, Asleep) >= waits.Saturated
		part.chargeQueueToHolders(claims, limit)
		part.chargeRestToSuspects(claims)
		whole += part.ms * part.requests
		for i, held := range part.held {
			totals[i] += part.ms * part.requests * held / part.workers
		}
	}
	for i := range totals {
		totals[i] /= max(whole, negligible)
	}
	return totals
}

// slicesOf sorts the slices by load, lowest first. Those under lightLoad are merged into one, which comes first.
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
			light.merge(part)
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

// merge makes s the time-weighted mean of itself and other.
func (s *slice) merge(other slice) {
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
			quiet.merge(part)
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

// capClaims scales the directly observed claims down so that they fit the requests in progress. The least certain are cut
// first.
func (s *slice) capClaims(claims []Claim) {
	if s.queued { // something holds the workers, though it may be no request: a timer, or a download
		s.workers = max(s.workers, s.sum(claims, Awaited, Working), min(s.sum(claims, Asleep, Asleep), s.requests), lightLoad)
	}
	s.workers = max(s.workers, negligible)
	free := s.workers
	for evidence := Awaited; evidence <= Asleep; evidence++ {
		claimed := s.sum(claims, evidence, evidence)
		if claimed > free {
			s.scale(claims, evidence, evidence, free/claimed)
		}
		free = max(free-claimed, 0)
	}
}

// chargeRestToSuspects gives the time that is still unexplained to the Suspected and LastResort claims.
func (s *slice) chargeRestToSuspects(claims []Claim) {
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

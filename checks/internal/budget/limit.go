package budget

import (
	"math"

	"podtriage/checks/internal/shared/network"
)

// A concurrency limit shows as a number of holders that stays within limitSlack standard deviations of a whole number
// for limitShare of the time that other requests wait.
const limitSlack, limitShare = 0.25, 0.6

// A limit is a fixed number of holders that other requests wait behind. The zero value is none.
type limit struct {
	size float64
	// claims has the indexes of the claims that count against it: all for a lock, and one upstream's for its pool.
	claims []int
}

// findLimit also tries each upstream alone, since on a busy node the threads that wait for a CPU hide a pool's size.
func findLimit(parts []slice, claims []Claim) limit {
	candidates := [][]int{observed(claims)}
	for i, claim := range claims {
		if claim.Evidence == Awaited && !network.IsBroker(claim.Subject) { // a consumer always has one call open
			candidates = append(candidates, []int{i})
		}
	}
	for _, holders := range candidates {
		if size := steadySize(parts, claims, holders); size > 0 {
			return limit{size: size, claims: holders}
		}
	}
	return limit{}
}

// observed gives the indexes of the claims that were seen directly.
func observed(claims []Claim) (indexes []int) {
	for i, claim := range claims {
		if claim.Evidence <= Asleep {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// steadySize is the whole number at which the holders stay while other requests wait, or 0 if there is none.
func steadySize(parts []slice, claims []Claim, holders []int) float64 {
	waitingBehind := map[float64]float64{}
	var waiting float64
	for _, part := range parts {
		surplus := part.ms * part.requests * (1 - part.sum(claims, Awaited, Asleep)/part.workers)
		waiting += surplus
		held := part.heldBy(holders)
		if size := math.Round(held); size >= 1 && math.Abs(held-size) <= limitSlack*math.Sqrt(size) {
			waitingBehind[size] += surplus
		}
	}
	for size, behind := range waitingBehind {
		if behind >= limitShare*waiting && behind > 0 {
			return size
		}
	}
	return 0
}

// chargeQueueToHolders attributes the wait for a pool, a lock or an event loop to whatever its holders are doing.
func (s *slice) chargeQueueToHolders(claims []Claim, at limit) {
	if s.bottleneck {
		at = limit{claims: observed(claims)}
	}
	held := s.heldBy(at.claims)
	if held == 0 || held < at.size/2 {
		return
	}
	queue := s.workers - s.sum(claims, Awaited, Asleep)
	for _, i := range at.claims {
		s.held[i] += queue * s.held[i] / held
	}
}

func (s *slice) heldBy(claims []int) (held float64) {
	for _, i := range claims {
		held += s.held[i]
	}
	return held
}

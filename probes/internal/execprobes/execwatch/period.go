package execwatch

import (
	"slices"
	"time"

	"podtriage/internal/method"
)

const (
	runsForPeriod = method.RunsForPeriod
	// The kubelet's ticks are whole seconds apart and never drift, but a busy node starts a run up to maxLateness late.
	// Any other period, as of a loop that sleeps, must be kept to within loopTolerance of its length.
	maxLateness    = 450 * time.Millisecond
	loopTolerance  = 0.1
	shortestPeriod = 200 * time.Millisecond

	// missPenalty is what a missing run costs a fit. It is above 1, so that probes every 2 s and 3 s do not pass for
	// one every second.
	missPenalty = 1.5
	// maxEdgeMisses caps the misses counted before the first run and after the last, for a probe that began or ended
	// during the watch.
	maxEdgeMisses = 3
	// wholeSecondBonus prefers the kubelet's kind of period among equal fits.
	wholeSecondBonus = 0.5

	// Candidate periods are the gaps from each of maxAnchors runs to the maxNeighbours runs after it.
	maxAnchors    = 12
	maxNeighbours = 8
)

// candidate is a run that may belong to the schedule being sought.
type candidate struct {
	index      int // in the log
	start, end time.Duration
	sure       bool
}

// fit is a set of runs that keep to a period.
type fit struct {
	period time.Duration
	runs   []candidate
	score  float64
}

// fitter finds schedules among the candidates, which are in order of start.
type fitter struct {
	candidates []candidate
	log        *Log
}

// best finds the period that explains the most runs with the fewest misses. It fails if none has enough runs.
func (f fitter) best() (fit, bool) {
	var best fit
	for _, anchor := range f.anchors() {
		var tried []time.Duration
		for _, next := range f.candidates[anchor+1 : min(anchor+1+maxNeighbours, len(f.candidates))] {
			interval := next.start - f.candidates[anchor].start
			for _, period := range []time.Duration{interval.Round(time.Second), interval} {
				if period < shortestPeriod || slices.Contains(tried, period) {
					continue
				}
				tried = append(tried, period)
				if found := f.follow(anchor, period); len(found.runs) >= runsForPeriod && found.score > best.score {
					best = found
				}
			}
		}
	}
	return best, best.runs != nil
}

// bestWith finds the best fit to a known period. One run is then enough.
func (f fitter) bestWith(period time.Duration) fit {
	best := fit{period: period}
	for _, anchor := range f.anchors() {
		if found := f.follow(anchor, period); best.runs == nil || found.score > best.score {
			best = found
		}
	}
	return best
}

// anchors picks the runs that a schedule may start from: the first few, and a few spread over the rest.
func (f fitter) anchors() []int {
	var anchors []int
	for i, step := 0, 1; i < len(f.candidates); i += step {
		anchors = append(anchors, i)
		if len(anchors) == maxAnchors/2 {
			step = max(2*len(f.candidates)/maxAnchors, 1)
		}
	}
	return anchors
}

// follow steps from the anchor run to the end of the watch by period, as the kubelet's ticker would, and scores the
// runs that it meets.
func (f fitter) follow(anchor int, period time.Duration) fit {
	whole := period%time.Second == 0
	tolerance := min(time.Duration(float64(period)*loopTolerance), maxLateness)
	result := fit{period: period, runs: []candidate{f.candidates[anchor]}}
	if whole {
		tolerance, result.score = min(period/3, maxLateness), wholeSecondBonus
	}
	tick, overruns := f.candidates[anchor].start, 0
	misses, missesSinceRun := 0, 0
	for rest := f.candidates[anchor+1:]; tick+period-tolerance <= f.log.Covered.To; {
		tick += period
		due, last := tick, result.runs[len(result.runs)-1]
		if whole && last.end > tick {
			// If the last run is still going at a tick, the kubelet starts the next when it ends, and drops further ticks.
			due, tick = last.end, tick+(last.end-tick).Truncate(period)
			overruns++
		}
		i := nearest(rest, due, tolerance)
		if i < 0 {
			missesSinceRun += f.missAt(due, tolerance)
			continue
		}
		result.runs = append(result.runs, rest[i])
		if !whole {
			tick = rest[i].start
		}
		rest = rest[i+1:]
		misses += missesSinceRun
		missesSinceRun = 0
	}
	edgeMisses := missesSinceRun
	for due := result.runs[0].start - period; due > f.log.Covered.From && edgeMisses < maxEdgeMisses; due -= period {
		edgeMisses += f.missAt(due, tolerance)
	}
	result.score += result.worth() - missPenalty*float64(misses+min(edgeMisses, maxEdgeMisses))
	if n := len(result.runs); n > 1 && (!whole || overruns > n/2) {
		result.period = meanInterval(result.runs, period, whole)
	}
	return result
}

// worth counts the runs, each a little less if it may be another command's.
func (f fit) worth() float64 {
	const unsureWorth = 0.9
	var worth float64
	for _, run := range f.runs {
		if run.sure {
			worth++
		} else {
			worth += unsureWorth
		}
	}
	return worth
}

// meanInterval is the measured period. A long gap counts as several periods, unless the runs came back to back.
func meanInterval(runs []candidate, period time.Duration, backToBack bool) time.Duration {
	intervals := time.Duration(0)
	for i := 1; i < len(runs); i++ {
		if backToBack {
			intervals++
		} else {
			intervals += max((runs[i].start-runs[i-1].start).Round(period)/period, 1)
		}
	}
	return (runs[len(runs)-1].start - runs[0].start) / intervals
}

// nearest returns the index of the run closest to due, preferring a sure one, or -1 if none is within tolerance.
func nearest(candidates []candidate, due, tolerance time.Duration) int {
	best := -1
	for i, c := range candidates {
		switch {
		case c.start > due+tolerance:
			return best
		case c.start < due-tolerance:
		case best < 0, c.sure && !candidates[best].sure,
			c.sure == candidates[best].sure && (c.start-due).Abs() < (candidates[best].start-due).Abs():
			best = i
		}
	}
	return best
}

// missAt is 1 if we would surely have seen a run that was due then, and otherwise 0.
func (f fitter) missAt(due, tolerance time.Duration) int {
	// A blind gap excuses a miss only this close to the due time, or an app that forks often would excuse every miss.
	const punctual = 40 * time.Millisecond
	gaps := f.log.Gaps
	i, _ := slices.BinarySearchFunc(gaps, due-punctual, func(gap Span, at time.Duration) int { return int(gap.To - at) })
	if due-tolerance < f.log.Covered.From || due+tolerance > f.log.Covered.To || i < len(gaps) && gaps[i].From <= due+punctual {
		return 0
	}
	return 1
}

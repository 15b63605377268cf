package diff

import (
	"maps"
	"math"
	"slices"
	"strings"

	"podtriage/checks/report"
)

const (
	// moveChance is how often noise alone may move a count. A report has dozens of figures.
	moveChance = 0.005
	// verdictChance is milder, as it only tests a change of status that the checks have seen.
	verdictChance = 0.05
	// countRatio keeps a huge sample from making news of a small change; faults also come in bursts.
	countRatio = 1.5

	// spreads is how many of the two runs' spreads a median time must move by.
	spreads = 3
	// Times also differ between runs by more than within one, with the machine's load and clock.
	timeRatio, unknownSpreadRatio = 1.5, 2
	timeFloorMs                   = 2
	// tailFloorMs is higher, as a few connects decide a high percentile.
	tailFloorMs = 100
	// minSamples is the fewest that have a spread worth the name.
	minSamples = 3

	// levelRatio and levelFloor are for what is read once, such as memory in use.
	levelRatio, levelFloor = 1.33, 0.1
	// exactRatio hides what a pod's name or address adds to a size.
	exactRatio = 1.01
	// trendRatio lets a namespace gain a few Services without that being a regression.
	trendRatio = 1.1
)

// Move is a figure that differs by more than its noise.
type Move struct {
	Name   string  `json:"name"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// OfBefore and OfAfter are the sizes of the samples, for a count that is a share of one.
	OfBefore float64 `json:"of_before,omitempty"`
	OfAfter  float64 `json:"of_after,omitempty"`

	trend trend
}

type trend int

const (
	neutral trend = iota
	worsened
	improved
)

// figure describes one by its check's row. One that only a later release knows is taken by its unit.
func (p pair) figure(name string) report.FigureDoc {
	if figure, known := p.check.Figure(name); known {
		return figure
	}
	if inMillis(name) {
		return report.FigureDoc{Name: name, Kind: report.Time}
	}
	return report.FigureDoc{Name: name, Kind: report.Level}
}

func inMillis(name string) bool { return strings.HasSuffix(name, "_ms") }

func (p pair) moves() (moves []Move) {
	for _, name := range slices.Sorted(maps.Keys(p.before.Figures)) {
		figure := p.figure(name)
		after, inBoth := p.after.Figures[name]
		if !inBoth || figure.Noise == report.Incidental {
			continue
		}
		m := Move{Name: name, Before: p.before.Figures[name], After: after}
		m.OfBefore, m.OfAfter = p.totals(figure)
		if from, to, moved := p.beyondNoise(figure, m); moved {
			m.trend = trendOf(figure, from, to)
			moves = append(moves, m)
		}
	}
	return moves
}

func trendOf(figure report.FigureDoc, from, to float64) trend {
	switch {
	case figure.Worse == "" || !apart(from, to, trendRatio):
		return neutral
	case (to > from) == (figure.Worse == report.Higher):
		return worsened
	}
	return improved
}

// totals gives what a count is out of in each report, or zeros unless both tell.
func (p pair) totals(figure report.FigureDoc) (before, after float64) {
	before, after = p.before.Figures[figure.Of], p.after.Figures[figure.Of]
	if figure.Kind != report.OutOf || before <= 0 || after <= 0 {
		return 0, 0
	}
	return before, after
}

// windows gives how much each run observed. Without the sensor's record the length of the run stands
// in. A fleet's document has neither, and its windows are taken as equal.
func (p pair) windows() (before, after float64) {
	if window := p.check.Window; window != nil {
		before = window(p.before.snapshot, p.before.Subject)
		after = window(p.after.snapshot, p.after.Subject)
	}
	if before <= 0 || after <= 0 {
		before, after = p.before.snapshot.ElapsedS, p.after.snapshot.ElapsedS
	}
	if before <= 0 || after <= 0 {
		return 1, 1
	}
	return before, after
}

// beyondNoise gives the two values in a form that compares: a count as a share or a rate.
func (p pair) beyondNoise(figure report.FigureDoc, m Move) (from, to float64, moved bool) {
	from, to = m.Before, m.After
	switch {
	case m.OfBefore > 0:
		return countsApart(sample{from, m.OfBefore}, sample{to, m.OfAfter})
	case figure.Kind == report.Count || figure.Kind == report.OutOf:
		before, after := p.windows()
		return countsApart(during(from, before), during(to, after))
	case figure.Kind == report.TimeSpent:
		before, after := p.windows()
		shorter := min(before, after)
		from *= shorter / before
		to *= shorter / after
	}
	return from, to, p.valuesApart(figure, from, to)
}

// valuesApart is for the figures that are not counts of events.
func (p pair) valuesApart(figure report.FigureDoc, from, to float64) bool {
	distance := math.Abs(to - from)
	whole := from == math.Trunc(from) && to == math.Trunc(to)
	switch {
	case figure.Noise == report.Exact:
		return from != to
	case figure.Noise == report.NearlyExact:
		return apart(from, to, exactRatio)
	case figure.Noise == report.Tail:
		return apart(from, to, unknownSpreadRatio) && distance > tailFloorMs && !p.couldBeChance()
	case inMillis(figure.Name):
		return p.timesApart(figure, from, to)
	case figure.Kind == report.Level && whole:
		// A number of things varies by about its square root.
		return apart(from, to, levelRatio) && distance > spreads*math.Sqrt(from+to)
	}
	return apart(from, to, levelRatio) && distance > levelFloor
}

func (p pair) timesApart(figure report.FigureDoc, from, to float64) bool {
	ratio, floor := float64(unknownSpreadRatio), float64(timeFloorMs)
	spreadBefore, knownBefore := p.before.spread(figure)
	spreadAfter, knownAfter := p.after.spread(figure)
	if knownBefore && knownAfter {
		ratio = timeRatio
		floor = max(floor, spreads*(spreadBefore+spreadAfter))
	}
	return apart(from, to, ratio) && math.Abs(to-from) > floor
}

func (s side) spread(figure report.FigureDoc) (float64, bool) {
	spread, known := s.Figures[figure.Spread]
	return spread, known && s.Figures[figure.Of] >= minSamples
}

// couldBeChance reports whether the result rests on sampled counts, none of which really changed.
func (p pair) couldBeChance() bool {
	sampled := false
	for name, before := range p.before.Figures {
		figure, after := p.figure(name), p.after.Figures[name]
		ofBefore, ofAfter := p.totals(figure)
		if ofBefore == 0 || before+after == 0 || figure.Noise == report.FewTries {
			continue
		}
		if chance(sample{before, ofBefore}, sample{after, ofAfter}) <= verdictChance {
			return false
		}
		sampled = true
	}
	return sampled
}

func apart(a, b, ratio float64) bool { return max(a, b) >= ratio*min(a, b) && a != b }

func countsApart(a, b sample) (from, to float64, moved bool) {
	from, to = a.hits/a.size, b.hits/b.size
	return from, to, apart(from, to, countRatio) && chance(a, b) <= moveChance
}

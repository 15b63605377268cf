package budget

import (
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// A Claim says how many connections or threads one resource held in each slice of the watch. The
// budget decides how much of that was the requests' time, and how much background work.
type Claim struct {
	Kind report.ShareKind
	// Subject and Name are as in report.TimeShare.
	Subject, Name string
	// Calls is how many round trips the time went into, in all, and CallMS the length of those that hold most of it.
	Calls, CallMS float64

	Evidence Evidence
	Held     record.Series
	// Bottleneck is above 0 in the slices where the resource could take no more, so that other requests waited for it.
	Bottleneck record.Series
}

// Evidence says how certain a claim is. When claims compete for a request, the lowest value wins.
type Evidence int

// The kinds of evidence.
const (
	// Awaited is a connection that waits for the other side. A thread that blocks on it is not counted again.
	Awaited Evidence = iota
	// Working is a thread that runs, or waits for a CPU, a disk or a pipe.
	Working
	// Asleep is a thread in a timed sleep, which may as well be a timer.
	Asleep
	// Suspected gets only the time that nothing else accounts for, up to what it holds.
	Suspected
	// LastResort gets all the unexplained time, in the slices where it holds anything.
	LastResort
)

// A Claimer gives one resource's claims on the requests of a container.
type Claimer func(*record.Snapshot, *Demand) []Claim

// Each builds a series from its value in each slice. Negative values become 0.
func (d *Demand) Each(value func(slice int) float64) record.Series {
	series := make(record.Series, len(d.Slices.SliceMS))
	for i := range series {
		series[i] = max(value(i), 0)
	}
	return series
}

// Scaled is a series times a factor.
func (d *Demand) Scaled(series record.Series, factor float64) record.Series {
	return d.Each(func(i int) float64 { return factor * series.At(i) })
}

// Always is a series with one value throughout.
func (d *Demand) Always(value float64) record.Series {
	return d.Each(func(int) float64 { return value })
}

// Mean is the time-weighted mean of a series over the watch.
func (d *Demand) Mean(series record.Series) float64 {
	var sum, length float64
	for i, ms := range d.Slices.SliceMS {
		sum += ms * series.At(i)
		length += ms
	}
	return sum / max(length, 1)
}

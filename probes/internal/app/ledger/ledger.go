// Package ledger adds up intervals of time, such as requests, into the slices of a watch. An interval
// is added once its kind is known, which is often long after the slices that it falls into.
package ledger

import (
	"math"
	"slices"
	"time"

	"podtriage/probes/record"
)

// Beyond maxSlices, all but the latest finestSlices are merged in pairs. Those cover the longest
// window of a long watch.
const maxSlices, finestSlices = 192, 128

// Ledger has a column of slices for each key. The zero value is ready.
type Ledger[Key comparable] struct {
	// edges has the start of the first slice, and the end of each.
	edges []time.Time
	// A column is only as long as its last entry.
	columns map[Key][]float64
}

// Advance ends a slice. The first call only starts one.
func (l *Ledger[Key]) Advance(now time.Time) {
	l.edges = append(l.edges, now)
	if l.Slices() > maxSlices {
		l.mergeOldSlices()
	}
}

// Slices is how many slices have ended.
func (l *Ledger[Key]) Slices() int { return max(len(l.edges)-1, 0) }

// AddInterval adds weight for each second between two times, as far as the slices reach.
func (l *Ledger[Key]) AddInterval(key Key, from, to time.Time, weight float64) {
	for i := l.Slices() - 1; i >= 0 && l.edges[i+1].After(from); i-- {
		start, end := latest(from, l.edges[i]), earliest(to, l.edges[i+1])
		if end.After(start) {
			l.add(key, i, weight*end.Sub(start).Seconds())
		}
	}
}

// Count adds an amount to the latest slice.
func (l *Ledger[Key]) Count(key Key, amount float64) {
	if l.Slices() > 0 {
		l.add(key, l.Slices()-1, amount)
	}
}

func (l *Ledger[Key]) add(key Key, slice int, amount float64) {
	if l.columns == nil {
		l.columns = map[Key][]float64{}
	}
	column := l.columns[key]
	if missing := slice + 1 - len(column); missing > 0 {
		column = append(column, make([]float64, missing)...)
		l.columns[key] = column
	}
	column[slice] += amount
}

func (l *Ledger[Key]) mergeOldSlices() {
	pairs := (l.Slices() - finestSlices) / 2
	for key, column := range l.columns {
		merged := make([]float64, l.Slices()-pairs)
		for i, amount := range column {
			merged[max(i/2, i-pairs)] += amount
		}
		l.columns[key] = merged
	}
	for i := 1; i <= pairs; i++ {
		l.edges[i] = l.edges[2*i]
	}
	l.edges = slices.Delete(l.edges, pairs+1, 2*pairs+1)
}

// Since gives a copy with only the slices that end after a time.
func (l *Ledger[Key]) Since(start time.Time) *Ledger[Key] {
	first := 0
	for first < l.Slices() && !l.edges[first+1].After(start) {
		first++
	}
	since := &Ledger[Key]{edges: slices.Clone(l.edges[first:]), columns: make(map[Key][]float64, len(l.columns))}
	for key, column := range l.columns {
		if len(column) > first {
			since.columns[key] = slices.Clone(column[first:])
		}
	}
	return since
}

// Sum adds up a column: seconds for intervals, or the amounts that were counted.
func (l *Ledger[Key]) Sum(key Key) (sum float64) {
	for _, amount := range l.columns[key] {
		sum += amount
	}
	return sum
}

// Means gives the mean number of intervals that were open in each slice.
func (l *Ledger[Key]) Means(key Key) record.Series {
	const precision = 1e4 // a request of 20 µs still shows
	means := make(record.Series, l.Slices())
	for i, seconds := range l.columns[key] {
		if length := l.edges[i+1].Sub(l.edges[i]).Seconds(); length > 0 {
			means[i] = math.Round(max(seconds, 0)/length*precision) / precision
		}
	}
	if !slices.ContainsFunc(means, func(mean float64) bool { return mean > 0 }) {
		return nil
	}
	return means
}

// LengthsMS gives the length of each slice.
func (l *Ledger[Key]) LengthsMS() record.Series {
	lengths := make(record.Series, l.Slices())
	for i := range lengths {
		lengths[i] = float64(l.edges[i+1].Sub(l.edges[i]).Round(time.Millisecond).Milliseconds())
	}
	return lengths
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earliest(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// Package timeline keeps the seconds of a watch, and the episodes (record.Stretch) in which a metric was unusually high, in
// bounded memory however long the watch is. It reads nothing and judges nothing.
package timeline

import (
	"cmp"
	"math"
	"slices"

	"podtriage/probes/record"
)

const (
	// maxRows is more than any screen has columns. Merging goes by batches, to be cheap.
	maxRows, mergeBatch = 480, 30
	// freshRows are the latest, which are never merged.
	freshRows = 60
	// keptBefore and keptAfter are the seconds around the start of a detailed episode that are merged last.
	keptBefore, keptAfter = 2, 10
	maxPeersInRow         = 3
)

// Log is what is kept of a watch. The zero value is ready.
type Log struct {
	rows     []record.TimelineRow
	episodes []record.Stretch
}

// AddRow adds the next second.
func (l *Log) AddRow(row record.TimelineRow) {
	l.rows = append(l.rows, row)
	if len(l.rows) > maxRows {
		l.mergeOldRows()
	}
}

// Latest gives the last rows, of one second each, for the caller to add what became known late.
func (l *Log) Latest(n int) []record.TimelineRow {
	return l.rows[max(len(l.rows)-min(n, freshRows), 0):]
}

// Record gives a value that the Log never changes.
func (l *Log) Record() *record.Timeline {
	return &record.Timeline{Rows: slices.Clone(l.rows), Stretches: slices.Clone(l.episodes)}
}

// mergeOldRows lets a row's length grow with its age.
func (l *Log) mergeOldRows() {
	const precious = 1e9
	worth := make([]float64, len(l.rows))
	for i, row := range l.rows {
		worth[i] = 1
		if l.showsDetail(row) {
			worth[i] = precious
		}
	}
	now := l.rows[len(l.rows)-1].EndS()
	for range mergeBatch {
		cheapest, least := 0, math.Inf(1)
		for i := range len(l.rows) - freshRows - 1 {
			length := l.rows[i].LengthS + l.rows[i+1].LengthS
			cost := max(worth[i], worth[i+1]) * float64(length) / math.Sqrt(float64(now-l.rows[i].StartS))
			if cost < least {
				cheapest, least = i, cost
			}
		}
		l.rows[cheapest] = merged(l.rows[cheapest], l.rows[cheapest+1])
		l.rows = slices.Delete(l.rows, cheapest+1, cheapest+2)
		worth = slices.Delete(worth, cheapest+1, cheapest+2)
	}
}

func (l *Log) showsDetail(row record.TimelineRow) bool {
	at := float64(row.StartS)
	return row.LengthS == 1 && slices.ContainsFunc(l.episodes, func(s record.Stretch) bool {
		return s.Vitals != nil && at >= s.StartS-keptBefore && at <= s.StartS+min(s.LengthS+keptBefore, keptAfter)
	})
}

func merged(a, b record.TimelineRow) record.TimelineRow {
	row := a
	MergeSample(&row, b)
	row.LengthS = a.LengthS + b.LengthS
	mean := func(x, y float64) float64 {
		return math.Round((x*float64(a.LengthS)+y*float64(b.LengthS))/float64(row.LengthS)*1e3) / 1e3
	}
	x, y := a.Threads, b.Threads
	row.Threads = record.ThreadStates{
		Running: mean(x.Running, y.Running), WaitingForCPU: mean(x.WaitingForCPU, y.WaitingForCPU),
		InDisk: mean(x.InDisk, y.InDisk), InFUSE: mean(x.InFUSE, y.InFUSE), InPipeWrite: mean(x.InPipeWrite, y.InPipeWrite),
		OnFileLock: mean(x.OnFileLock, y.OnFileLock), OnChild: mean(x.OnChild, y.OnChild),
		OnSocket: mean(x.OnSocket, y.OnSocket), Sleeping: mean(x.Sleeping, y.Sleeping), InFutex: mean(x.InFutex, y.InFutex),
	}
	return row
}

// MergeSample adds the peaks and the sums of a sample to a row.
func MergeSample(row *record.TimelineRow, sample record.TimelineRow) {
	row.Queued = max(row.Queued, sample.Queued)
	row.OldestQueuedMS = max(row.OldestQueuedMS, sample.OldestQueuedMS)
	row.InProgress = max(row.InProgress, sample.InProgress)
	row.OldestMS = max(row.OldestMS, sample.OldestMS)
	row.Dependencies = longestWaits(slices.Concat(row.Dependencies, sample.Dependencies))
	row.Abandoned += sample.Abandoned
	row.Retransmits += sample.Retransmits
	row.ThrottledMS += sample.ThrottledMS
	row.MemoryStallMS += sample.MemoryStallMS
	row.DiskStallMS += sample.DiskStallMS
	row.SlowConnects += sample.SlowConnects
	row.ExecRuns += sample.ExecRuns
}

func longestWaits(waits []record.PeerWait) (longest []record.PeerWait) {
	slices.SortFunc(waits, func(a, b record.PeerWait) int {
		return cmp.Or(cmp.Compare(b.OldestMS, a.OldestMS), cmp.Compare(a.Address, b.Address))
	})
	for _, wait := range waits {
		at := slices.IndexFunc(longest, func(w record.PeerWait) bool { return w.Address == wait.Address })
		if at >= 0 {
			longest[at].Waiting = max(longest[at].Waiting, wait.Waiting)
		} else if len(longest) < maxPeersInRow {
			longest = append(longest, wait)
		}
	}
	return longest
}

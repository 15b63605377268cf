// Package lanes turns a timeline into what the live screen and the web page both draw.
package lanes

import (
	"fmt"
	"slices"
	"sort"

	"podtriage/internal/human"
	"podtriage/probes/record"
)

// maxPeers get a lane each. A moment's reading names the others too.
const maxPeers = 3

// Lane is one measure over time.
type Lane struct {
	Name  string
	Value func(record.TimelineRow) float64
	Peak  float64
	unit
}

// unit words a value. Its least top keeps noise from filling a lane, and is no threshold.
type unit struct {
	Format   func(float64) string
	leastTop float64
}

// Top is the upper end of the lane's scale: its peak, or a minimum that keeps small values looking small.
func (l Lane) Top() float64 { return max(l.Peak, l.leastTop) }

// Highest is the lane's peak in some rows.
func (l Lane) Highest(rows []record.TimelineRow) float64 {
	highest := 0.0
	for _, row := range rows {
		highest = max(highest, l.Value(row))
	}
	return highest
}

// Of gives the lanes that have anything to show, and that of the requests wherever they were watched.
func Of(vitals *record.Vitals) []Lane {
	var shown []Lane
	for i, lane := range slices.Concat(requestLanes(), threadLanes(), peerLanes(vitals), troubleLanes()) {
		lane.Peak = lane.Highest(vitals.Timeline.Rows)
		roundsToZero := lane.Format(lane.Peak) == lane.Format(0)
		if !roundsToZero || i == 0 && vitals.Waits != nil {
			shown = append(shown, lane)
		}
	}
	return shown
}

// Between gives the rows that overlap a span of seconds.
func Between(rows []record.TimelineRow, fromS, toS float64) []record.TimelineRow {
	first := sort.Search(len(rows), func(i int) bool { return float64(rows[i].EndS()) > fromS })
	rows = rows[first:]
	return rows[:sort.Search(len(rows), func(i int) bool { return float64(rows[i].StartS) >= toS })]
}

type row = record.TimelineRow

func count() unit {
	return unit{func(n float64) string { return human.Count(int64(n)) }, 5}
}

func age() unit { return unit{human.Millis, 1000} }

func threads() unit {
	return unit{func(n float64) string { return fmt.Sprintf("%.1f", n) }, 1}
}

func rate() unit {
	return unit{func(n float64) string { return fmt.Sprintf("%.3g/s", min(n, 999)) }, 2}
}

func lostTime() unit {
	return unit{func(ms float64) string { return human.Millis(ms) + "/s" }, 500}
}

// perSecond lets a merged row's sum compare with one second's.
func perSecond(r row, sum float64) float64 { return sum / float64(max(r.LengthS, 1)) }

func requestLanes() []Lane {
	return []Lane{
		{Name: "requests queued", unit: count(), Value: func(r row) float64 { return float64(r.Queued) }},
		{Name: "in progress", unit: count(), Value: func(r row) float64 { return float64(r.InProgress) }},
		{Name: "oldest request", unit: age(), Value: func(r row) float64 { return r.OldestMS }},
		{Name: "clients gave up", unit: rate(), Value: func(r row) float64 { return perSecond(r, float64(r.Abandoned)) }},
	}
}

func threadLanes() []Lane {
	return []Lane{
		{Name: "threads running", unit: threads(), Value: func(r row) float64 { return r.Threads.Running }},
		{Name: "waiting for CPU", unit: threads(), Value: func(r row) float64 { return r.Threads.WaitingForCPU }},
		{Name: "in a disk wait", unit: threads(), Value: func(r row) float64 { return r.Threads.InDisk }},
		{Name: "in a pipe write", unit: threads(), Value: func(r row) float64 { return r.Threads.InPipeWrite }},
		{Name: "on a file lock", unit: threads(), Value: func(r row) float64 { return r.Threads.OnFileLock }},
	}
}

func troubleLanes() []Lane {
	return []Lane{
		{Name: "retransmits", unit: rate(), Value: func(r row) float64 { return perSecond(r, float64(r.Retransmits)) }},
		{Name: "throttled", unit: lostTime(), Value: func(r row) float64 { return perSecond(r, r.ThrottledMS) }},
		{Name: "memory stall", unit: lostTime(), Value: func(r row) float64 { return perSecond(r, r.MemoryStallMS) }},
		{Name: "disk stall", unit: lostTime(), Value: func(r row) float64 { return perSecond(r, r.DiskStallMS) }},
		{Name: "slow connects", unit: rate(), Value: func(r row) float64 { return perSecond(r, float64(r.SlowConnects)) }},
		{Name: "exec probe runs", unit: rate(), Value: func(r row) float64 { return perSecond(r, float64(r.ExecRuns)) }},
	}
}

// peerLanes are those of the dependencies with the longest waits.
func peerLanes(vitals *record.Vitals) []Lane {
	longest := map[string]float64{}
	var addresses []string
	for _, r := range vitals.Timeline.Rows {
		for _, peer := range r.Dependencies {
			if _, seen := longest[peer.Address]; !seen {
				addresses = append(addresses, peer.Address)
			}
			longest[peer.Address] = max(longest[peer.Address], peer.OldestMS)
		}
	}
	sort.SliceStable(addresses, func(a, b int) bool { return longest[addresses[a]] > longest[addresses[b]] })
	var peers []Lane
	for _, address := range addresses[:min(len(addresses), maxPeers)] {
		wait := func(r row) float64 {
			for _, peer := range r.Dependencies {
				if peer.Address == address {
					return peer.OldestMS
				}
			}
			return 0
		}
		peers = append(peers, Lane{Name: "wait for " + peerName(vitals, address), unit: age(), Value: wait})
	}
	return peers
}

func peerName(vitals *record.Vitals, address string) string {
	if vitals.Waits != nil {
		for _, dependency := range vitals.Waits.Dependencies {
			if dependency.Address == address && dependency.Service != "" {
				return dependency.Service
			}
		}
	}
	return address
}

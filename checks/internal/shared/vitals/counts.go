package vitals

import (
	"math"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

const (
	// A threshold on a count holds for a watch of up to countedMS, and for each such time of a longer one.
	countedMS = 60_000
	// In a run longer than that, one lost packet in each chanceMS is part of a healthy network.
	chanceMS = 600_000
)

// PerMinute scales a count down to a minute of the watch, so that hours of ordinary life do not add
// up to an alarm. A burst is judged in its own stretch.
func PerMinute[N int | int64](v *record.Vitals, count N) float64 {
	return float64(count) / max(v.WatchedMS/countedMS, 1)
}

// ByChance reports whether so many stalls, each of one lost packet, are to be expected in a run this long.
func ByChance(s *record.Snapshot, stalls int) bool {
	return s.ElapsedS*1000 > countedMS && float64(stalls) <= math.Ceil(s.Vitals.WatchedMS/chanceMS)
}

const (
	// ManyStalls in one sample, each a wait of a second or more for someone, is an outage, not a passing delay.
	ManyStalls = 10
)

// StallStatus grades a count of waits of a second or more.
func StallStatus(stalls int64) report.Status {
	if stalls >= ManyStalls {
		return report.Critical
	}
	return report.Warning
}

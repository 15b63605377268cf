package vitals

import (
	"math"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

const (
	// minuteMS is the time for which thresholds on counts are set.
	minuteMS = 60_000
	// oneLossEveryMS is how often even a healthy network loses a packet.
	oneLossEveryMS = 600_000
)

// PerMinute scales a count of a longer watch down to one minute, so that hours of normal traffic do not add up to
// an alarm. A burst is judged in its own window.
func PerMinute[N int | int64](v *record.Vitals, count N) float64 {
	return float64(count) / max(v.WatchedMS/minuteMS, 1)
}

// ByChance reports whether a healthy network would lose that many packets in a run this long.
func ByChance(s *record.Snapshot, stalls int) bool {
	return s.ElapsedS*1000 > minuteMS && float64(stalls) <= math.Ceil(s.Vitals.WatchedMS/oneLossEveryMS)
}

const (
	// ManyStalls of a second or more in one watch are an outage, not a passing delay.
	ManyStalls = 10
)

// StallStatus grades a count of waits of a second or more.
func StallStatus(stalls int64) report.Status {
	if stalls >= ManyStalls {
		return report.Critical
	}
	return report.Warning
}

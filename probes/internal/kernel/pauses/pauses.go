// Package pauses measures how long our own process is held up, as by the pod's CPU limit, so that
// the time is not blamed on the app or a server. A pause shows as a loop that wakes up late.
package pauses

import "time"

// Scheduling is how late a wake-up may be from ordinary contention for a CPU. It is less than the 100 ms period of a CPU limit.
const Scheduling = 50 * time.Millisecond

// Meter adds up the pauses of one loop. Its times count from any fixed start, and it reads no clock
// and allocates nothing. It is not safe for concurrent use.
type Meter struct {
	// Tolerance is how late a wake-up may be without counting as a pause, usually Scheduling.
	Tolerance time.Duration
	// Awake is when the loop last woke. The loop sets it after work of its own that may take long.
	Awake time.Duration

	Count          int
	Total, Longest time.Duration
}

// Woke records that the loop woke at now, after asking to sleep for asked. It returns the pause, or 0.
func (m *Meter) Woke(now, asked time.Duration) time.Duration {
	pause := In(now-m.Awake-asked, m.Tolerance)
	m.Awake = now
	if pause > 0 {
		m.Count++
		m.Total += pause
		m.Longest = max(m.Longest, pause)
	}
	return pause
}

// In is how much of a lateness counts as a pause: all of it, once it is over the tolerance.
func In(lateness, tolerance time.Duration) time.Duration {
	if lateness <= tolerance {
		return 0
	}
	return lateness
}

// Package engine times TCP handshakes and tells lost packets from slow
// networks and from pauses of our own process.
//
// An Engine drives non-blocking sockets from one goroutine. Each finished
// attempt is classified from the kernel's own account of it (TCP_INFO) and
// added to its target's Tally, whose size does not depend on the number of
// attempts.
package engine

import "time"

const (
	// initialTimeout is the kernel's wait for the first SYN (TCP_TIMEOUT_INIT).
	initialTimeout = time.Second
	// scheduleSteps covers every retransmit that the kernel's defaults allow.
	scheduleSteps = 12
	// earlyMargin lets a wait count as a retransmit although it measured a little short. The kernel's timers are never
	// early, but CPU throttling can delay our reading of a connect's start.
	earlyMargin = 250 * time.Millisecond
)

// A Schedule lists when the kernel sends an unanswered SYN again, counted from
// the first SYN: 1, 3, 7 s before Linux 6.5 and 1, 2, 3, 4, 5, 7 s since.
type Schedule [scheduleSteps]time.Duration

// NewSchedule gives the schedule for net.ipv4.tcp_syn_linear_timeouts and
// net.ipv4.tcp_rto_max_ms.
func NewSchedule(linearTimeouts int, longestWait time.Duration) Schedule {
	var s Schedule
	at, wait := time.Duration(0), initialTimeout
	for i := range s {
		at += wait
		s[i] = at
		if i >= linearTimeouts {
			wait = max(min(2*wait, longestWait), initialTimeout)
		}
	}
	return s
}

// reached counts the retransmits that were due within wait.
func (s *Schedule) reached(wait time.Duration) int {
	n := 0
	for n < len(s) && wait >= s[n]-earlyMargin {
		n++
	}
	return n
}

package engine

import (
	"time"

	"podtriage/internal/method"
)

// An Outcome is how one attempt ended.
type Outcome uint8

// Clean, SYNLost, SYNACKLost and Stalled completed the handshake. Connected relies on their order.
const (
	Clean      Outcome = iota
	SYNLost            // waited for a retransmit; also when the direction is unknown
	SYNACKLost         // waited for a retransmit although its first SYN arrived
	Stalled            // slow with no retransmit
	Refused
	TimedOut
	Unreachable
	NoPorts
	outcomeCount
)

// Connected reports whether the handshake completed.
func (o Outcome) Connected() bool { return o <= Stalled }

const (
	// SlowAfter is the time from which a connect counts as slow.
	SlowAfter = method.SlowConnect
	// tick is the coarsest kernel clock (HZ=100), and so the precision of the ages in TCP_INFO.
	tick = 10 * time.Millisecond
	// lateMargin allows for a late timer and a long round trip. Without TCP_INFO, a connect that ends this soon after a
	// retransmit was due counts as a lost SYN.
	lateMargin = 450 * time.Millisecond
)

// A Result is one finished attempt.
type Result struct {
	Attempt  int           // its place in sending order, from 0
	Start    time.Duration // since the engine's start
	Duration time.Duration // the handshake, with our own delays left out
	Elapsed  time.Duration // by our clock, until we saw it end
	Outcome  Outcome

	Retransmits     int  // those that the attempt waited for
	SYNsLost        int  // how many of Retransmits were for a lost SYN; the others were for a lost SYN-ACK
	QuickRetransmit bool // retransmitted at once, as the peer still had an old connection from our port
	NoDirection     bool // retransmitted, but without timestamps to say which packet was lost
	ByTiming        bool // judged without TCP_INFO
	Rejected        bool // refused by an ICMP error, and not by a reset
}

// tcpInfo is the part of TCP_INFO that is used here.
type tcpInfo struct {
	filled      bool
	retransmits int
	heard       bool // a TCP segment came from the peer
	// rtt is exact when nothing was retransmitted. Otherwise it runs from the
	// SYN whose timestamp the peer echoed, and is 0 without timestamps.
	rtt time.Duration
	// established is how long ago the handshake completed.
	established time.Duration
}

// An observation is all that is known of an attempt when it ends. Our process may be paused at any moment, so the send
// and the answer each have an earliest and a latest time.
type observation struct {
	outcome Outcome // Clean for any completed handshake
	kernel  tcpInfo

	beforeSend, afterSend time.Duration
	lastPending           time.Duration // when it was last known to be waiting
	seen                  time.Duration
	paused                time.Duration // how long our process was held up meanwhile
}

func (s *Schedule) classify(o *observation) Result {
	r := Result{Start: o.beforeSend, Elapsed: o.seen - o.beforeSend, Outcome: o.outcome}
	r.Duration = r.Elapsed
	if o.paused > 0 {
		r.Duration = max(o.lastPending-o.afterSend, 0)
	}
	switch {
	case o.outcome == Refused:
		s.classifyRefusal(o, &r)
	case o.outcome != Clean:
	case !o.kernel.filled:
		s.classifyByTiming(&r)
	case o.kernel.retransmits == 0:
		classifyWithoutRetransmit(o, &r)
	default:
		s.classifyRetransmitted(o, &r)
	}
	return r
}

// classifyRefusal notes the packets lost before the refusal came.
func (s *Schedule) classifyRefusal(o *observation, r *Result) {
	r.Rejected = o.kernel.filled && !o.kernel.heard
	r.Retransmits = min(o.kernel.retransmits, s.reached(o.seen-o.afterSend))
	if r.Retransmits > 0 {
		r.Duration = max(r.Duration, s[r.Retransmits-1])
	}
}

func (s *Schedule) classifyByTiming(r *Result) {
	r.ByTiming = true
	n := s.reached(r.Duration)
	switch {
	case n > 0 && r.Duration >= s[n-1]-tick && r.Duration <= s[n-1]+lateMargin:
		r.Outcome = SYNLost
		r.Retransmits = n
		r.SYNsLost = n
		r.NoDirection = true
	case r.Duration >= SlowAfter:
		r.Outcome = Stalled
	}
}

func classifyWithoutRetransmit(o *observation, r *Result) {
	if o.kernel.rtt > 0 {
		r.Duration = o.kernel.rtt
		// The kernel's figure includes our pause if that began inside connect(2)
		// or stopped the whole machine.
		if r.Duration >= SlowAfter {
			r.Duration = max(r.Duration-o.paused, 0)
		}
	}
	if r.Duration >= SlowAfter {
		r.Outcome = Stalled
	}
}

func (s *Schedule) classifyRetransmitted(o *observation, r *Result) {
	end := o.seen
	if o.kernel.established > tick {
		end -= o.kernel.established
	}
	r.Duration = max(end-o.afterSend, o.kernel.rtt)
	r.Retransmits = min(o.kernel.retransmits, s.reached(r.Duration))
	if r.Retransmits == 0 {
		r.QuickRetransmit = true
		return
	}
	r.Duration = max(r.Duration, s[r.Retransmits-1])
	r.NoDirection = o.kernel.rtt == 0
	// The peer echoes the timestamp of the SYN that it answers, so every earlier SYN was lost.
	r.SYNsLost = min(r.Retransmits, s.reached(r.Duration-o.kernel.rtt))
	r.Outcome = SYNLost
	if r.SYNsLost == 0 {
		r.Outcome = SYNACKLost
	}
}

package engine

import (
	"math"
	"net/netip"
	"time"

	"podtriage/internal/method"
)

const (
	giveUpAfter = method.GiveUpAfter
	// catchUp is the longest delay that we make up for by sending faster: one CFS period. A longer burst could itself
	// overflow an accept queue.
	catchUp = 100 * time.Millisecond
)

// A Plan says how much to send to a target.
type Plan struct {
	Count       int     // attempts in all
	Rate        float64 // attempts a second; 0 is unpaced
	Concurrency int     // attempts in flight
}

// A Target is one address being connected to. Its fields belong to the
// goroutine that calls Engine.Step.
type Target struct {
	Tally
	// Plan may be changed between steps.
	Plan Plan
	// RefusalIsAnswer is for a port that is known to be closed, where refusals are no reason to give up.
	RefusalIsAnswer bool
	// OnFirstConnect, if set, is given our end of the first completed
	// handshake while that is still open.
	OnFirstConnect func(local netip.AddrPort)

	Sent, InFlight int
	GaveUp         bool  // every attempt failed, so sending has stopped
	Err            error // why we could not go on
	LastFailure    error // the latest cause of an Unreachable

	address netip.AddrPort
	to      sockaddr
	nextAt  time.Duration
	// starvedSince is when sockets first ran out, or 0.
	starvedSince time.Duration
}

// Address is where the target's connects go.
func (t *Target) Address() netip.AddrPort { return t.address }

// Done reports whether the target has nothing in flight and nothing to send.
func (t *Target) Done() bool { return t.InFlight == 0 && !t.hasMore() }

func (t *Target) hasMore() bool { return t.Sent < t.Plan.Count && !t.GaveUp && t.Err == nil }

func (t *Target) maySend() bool { return t.hasMore() && t.InFlight < t.Plan.Concurrency }

func (t *Target) scheduleNext(now time.Duration) {
	if t.Plan.Rate <= 0 {
		return
	}
	if t.Sent == 0 || now-t.nextAt > catchUp {
		t.nextAt = now
	}
	// The bound keeps an absurdly low rate from overflowing.
	t.nextAt += time.Duration(min(float64(time.Second)/t.Plan.Rate, math.MaxInt64/4))
}

func (t *Target) onlyFails() bool {
	return t.Attempts >= giveUpAfter && t.Connected() == 0 && (!t.RefusalIsAnswer || t.Outcomes[Refused] == 0)
}

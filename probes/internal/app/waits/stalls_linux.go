package waits

import (
	"time"

	"podtriage/probes/internal/kernel/sockdiag"
)

// A peer's Nagle stall lasts for our delayed ACK. The slack is for the kernel's coarse clock and the peer's own work.
const shortestAckStall, longestAckStall = 35 * time.Millisecond, 80 * time.Millisecond

// answerWasSplit reports whether the peer held back the rest of its answer until we acknowledged
// its start. A peer that merely takes as long sends a bare ACK first.
func answerWasSplit(before, now sockdiag.Info, took time.Duration) bool {
	calls := now.Sent - before.Sent
	inTwoParts := now.Received-before.Received >= 2*calls
	return inTwoParts && now.BareAcks == before.BareAcks && took >= shortestAckStall && took <= longestAckStall
}

// heldByNagle reports whether a small write waits until an earlier one is acknowledged.
func heldByNagle(s sockdiag.Socket) bool {
	const mostInFlight = 2 // more is a bulk send
	info := s.Info
	return info.Unsent > 0 && info.Unsent < info.MSS && info.Unacked > 0 && info.Unacked <= mostInFlight && s.Retransmits == 0
}

// windowIsClosed reports whether the other side has acknowledged everything, and takes no more.
func windowIsClosed(s sockdiag.Socket) bool { return s.Info.Unsent > 0 && s.Info.Unacked == 0 }

// shortestTimeout is the least that Linux waits before it sends a lone segment again.
const shortestTimeout = 200 * time.Millisecond

// answerWasLost reports whether a call's acknowledgement came with its answer, and a whole timeout late. A slow peer
// acknowledges by itself long before that, so the peer had to send its answer again. If we sent a copy of the call
// meanwhile, that gets bare ACKs of its own.
func (c *connection) answerWasLost(before sockdiag.Info) bool {
	const delayedAck = 40 * time.Millisecond
	info, resentAtRest := c.socket.Info, c.resentAtRest
	if info.Unacked == 0 {
		c.resentAtRest = info.Resent
	}
	copies := info.Duplicated - before.Duplicated
	ackedByAnswer := info.Received > before.Received && info.BytesAcked > before.BytesAcked && info.BareAcks-before.BareAcks <= 2*copies
	if c.inbound || !ackedByAnswer || info.Resent > resentAtRest {
		return false
	}
	// Many calls in a row add up to as long, and on a slow path every call takes as long.
	calls := info.Sent - before.Sent - copies + 1
	ifAckedInTime := time.Duration(calls+1) * (delayedAck + info.MinRTT)
	return unacknowledgedFor(before, info) >= max(shortestTimeout+info.MinRTT, 2*before.RTT, ifAckedInTime)
}

// unacknowledgedFor is how long data waited for its acknowledgement between two samples, or since it was sent before them.
func unacknowledgedFor(before, now sockdiag.Info) time.Duration {
	waited := now.Busy - before.Busy
	if before.Unacked > 0 {
		waited += before.SinceSent
	}
	return waited
}

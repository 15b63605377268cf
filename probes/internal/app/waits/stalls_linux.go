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

package waits

import (
	"time"

	"podtriage/probes/internal/kernel/sockdiag"
)

// span is one request or call, from the question to the end of its answer. The zero value is none.
type span struct{ from, to time.Time }

func (s span) length() time.Duration { return max(s.to.Sub(s.from), 0) }

// timing is the requests or calls that ended on a connection between two samples. The kernel keeps
// only the times of the last data in each direction, so at most two of them can be timed.
type timing struct {
	// carried was open at the sample before, and poll is set if it looked like a long poll.
	carried span
	poll    bool
	// last began and ended since, and the connection has been idle from then on.
	last span
	// others began and ended since too, within window.
	others int
	window span
}

// timingOf compares a conversation with what it was at the sample before, which was taken at earlier.
func timingOf(was, is *conversation, earlier, now time.Time) timing {
	said, before := speechOf(is.before, is.inbound), speechOf(was.before, is.inbound)
	asks, answers := max(int(said.asked)-int(before.asked), 0), max(int(said.answered)-int(before.answered), 0)
	askedAt, answeredAt := now.Add(-said.sinceAsked), now.Add(-said.sinceAnswered)
	t := timing{window: span{earlier, askedAt}}
	if answers == 0 || is.oneWay() || answeredAt.Before(earlier.Add(-noticeDelay)) {
		return t
	}
	if is.waiting() && asks > 0 {
		asks--
	}
	if was.waiting() {
		answers--
		t.carried, t.poll = span{was.askedAt, answeredAt}, was.looksLikePoll()
		if asks > 0 && answers > 0 { // later ones have overwritten the time of its answer
			t.carried.to = earlier.Add(askedAt.Sub(earlier) / 2)
		}
		t.window.from = t.carried.to
		if was.doubtful {
			t.carried = span{}
		}
	}
	t.others = min(asks, answers)
	if is.inbound && !was.sampled {
		t.others = min(t.others, 1) // a TLS handshake's round trips are no requests
	}
	if t.others > 0 && !is.waiting() && !askedAt.After(answeredAt) {
		t.others--
		t.last = span{askedAt, answeredAt}
	}
	return t
}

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

// average is a running mean of durations.
type average struct {
	sum   time.Duration
	count int
}

func (a *average) add(d time.Duration) {
	a.sum += d
	a.count++
}

// times estimates how long so many take, within the time that there was for them.
func (a average) times(count int, available time.Duration) time.Duration {
	if a.count == 0 {
		return available // none was ever seen to end, so the connection is always busy
	}
	return min(a.sum*time.Duration(count)/time.Duration(a.count), available)
}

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
	// recounted is set if carried was counted before, as a quick one, when its answer seemed to have come.
	recounted bool
	// last began and ended since, and the connection has been idle from then on.
	last span
	// others began and ended since too, within window.
	others int
	window span
}

// timingOf compares a conversation with what it was at the sample before, which was taken at earlier.
func timingOf(was, is *conversation, earlier, now time.Time, closed bool) timing {
	said, before := speechOf(is.before, is.inbound), speechOf(was.before, is.inbound)
	asks, answers := max(int(said.asked)-int(before.asked), 0), max(int(said.answered)-int(before.answered), 0)
	askedAt, answeredAt := now.Add(-said.sinceAsked), now.Add(-said.sinceAnswered)
	t := timing{window: span{earlier, askedAt}}
	if answers == 0 || is.waiting() && asks == 0 || is.oneWay() || answeredAt.Before(earlier.Add(-noticeDelay)) {
		return t
	}
	if closed && !was.waiting() && was.answerHadOnlyBegun(before, said) {
		t.carried, t.recounted = span{was.askedAt, answeredAt}, true
		return t
	}
	if is.waiting() {
		asks--
	}
	if uploading := asks > 0 && (was.bulky || was.repeats > 0); was.waiting() && uploading {
		asks = 1 // the server's time begins with the upload's end
	} else if was.waiting() {
		answers--
		t.carried, t.poll = span{was.askedAt, answeredAt}, was.looksLikePoll(answeredAt)
		if asks > 0 && answers > 0 { // later ones have overwritten the time of its answer
			t.carried.to = earlier.Add(askedAt.Sub(earlier) / 2)
		}
		t.window.from = t.carried.to
		if was.doubtful {
			t.carried = span{}
		}
	}
	t.others = min(asks, answers)
	if is.inbound && !was.sampled { // a TLS handshake's round trips are no requests
		t.others = min(t.others, 1)
		if is.waiting() && !closed {
			t.others = 0
		}
	}
	// With a peer that acknowledges at once, a call that has only just been made looks like one that took no time.
	mayGoOn := !is.inbound && !closed && said.sinceAsked == said.sinceAnswered && said.sinceAsked < overdueAck && is.before.BareAcks > was.before.BareAcks
	if t.others > 0 && !is.waiting() && !askedAt.After(answeredAt) && !mayGoOn {
		t.others--
		t.last = span{askedAt, answeredAt}
	}
	return t
}

// answerHadOnlyBegun reports whether what the server said just before the close was the answer to the connection's
// first request. Under TLS 1.3 it sends session tickets while that request waits, and so seems to have spoken last.
func (c *conversation) answerHadOnlyBegun(before, now speech) bool {
	const firstRequestSegments, handshakeBytes = 4, 16 << 10
	begunAtOnce := before.sinceAsked-before.sinceAnswered <= maxAckDelay && before.answeredBytes < handshakeBytes
	onlyGoodbye := now.askedBytes-before.askedBytes < heartbeatBytes
	return c.sampled && !c.old && before.asked > 0 && before.asked <= firstRequestSegments && begunAtOnce && onlyGoodbye &&
		now.answeredBytes-before.answeredBytes >= heartbeatBytes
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

package waits

import (
	"time"

	"podtriage/internal/method"
)

// span is one request or call, from when it was sent to the end of its response. The zero value is none.
type span struct{ from, to time.Time }

func (s span) length() time.Duration { return max(s.to.Sub(s.from), 0) }

// timing is the requests or calls that ended on a connection between two samples. The kernel keeps
// only the times of the last data in each direction, so at most two of them can be timed.
type timing struct {
	// carried was open at the sample before, and poll is set if it looked like a long poll.
	carried span
	poll    bool
	// recounted is set if a request in doubt, which was counted as a quick one, has proved to be unanswered.
	recounted bool
	// last began and ended since, and the connection has been idle from then on.
	last span
	// others began and ended since too, within window.
	others int
	window span
	// continued is from one part of an answer to the next, on a connection that seemed to have had all of it.
	continued span
	// backToBack is set if the connection was never idle.
	backToBack bool
}

// timingOf finds the requests that ended between two samples of a conversation: was, taken at earlier, and is, taken now.
func timingOf(was, is *conversation, earlier, now time.Time, closed bool) timing {
	current := is.seen
	added := current.since(was.seen)
	newRequests, newResponses := int(added.requests), int(added.responses)
	askedAt, answeredAt := now.Add(-current.sinceRequest), now.Add(-current.sinceResponse)
	t := timing{window: span{earlier, askedAt}}
	if newResponses == 0 || is.waiting() && newRequests == 0 || is.oneWay() || answeredAt.Before(earlier.Add(-noticeDelay)) {
		return t
	}
	if was.sampled && !was.waiting() && newRequests == 0 && answeredAt.Sub(was.askedAt) < method.LongPoll {
		t.continued = span{was.seenAt.Add(-was.seen.sinceResponse), answeredAt}
	}
	t.backToBack = was.waiting() && is.ackedTies > 1
	asksAgain := is.waiting() || t.backToBack && newRequests > 0
	if asksAgain {
		newRequests--
	}
	if uploading := newRequests > 0 && (was.bulky || was.repeats > 0); was.waiting() && uploading {
		newRequests = 1 // the server's time begins with the upload's end
	} else if was.waiting() {
		newResponses--
		t.carried, t.poll = span{was.askedAt, answeredAt}, was.looksLikePoll(answeredAt)
		if newRequests > 0 && newResponses > 0 {
			// Later ones have overwritten the time of its answer. On average a sample falls in the middle of a request.
			t.carried.to = earlier.Add(min(askedAt.Sub(earlier)/2, earlier.Sub(was.askedAt)))
		}
		t.window.from = t.carried.to
		if was.mayBeReply {
			t.carried = span{}
		}
	}
	t.others = min(newRequests, newResponses)
	if is.inbound && !was.sampled { // a TLS handshake's round trips are no requests
		t.others = min(t.others, 1)
		if is.waiting() && !closed {
			t.others = 0
		}
	}
	// With a peer that acknowledges at once, a call that has only just been made looks like one that took no time.
	justSent := current.sinceRequest == current.sinceResponse && current.sinceRequest < overdueAck
	mayGoOn := !is.inbound && !closed && justSent && is.before.BareAcks > was.before.BareAcks
	if t.others > 0 && !asksAgain && !askedAt.After(answeredAt) && !mayGoOn {
		t.others--
		t.last = span{askedAt, answeredAt}
	}
	return t
}

// othersTook estimates the time of the others, from the typical request.
func (t timing) othersTook(typical average) time.Duration {
	if t.backToBack {
		return t.window.length()
	}
	return typical.times(t.others, t.window.length())
}

// average is a running mean of durations.
type average struct {
	sum   time.Duration
	count int
}

func (a *average) add(d time.Duration) {
	a.sum += d
	a.count++
}

// times estimates the total duration of count requests, capped at the time available.
func (a average) times(count int, available time.Duration) time.Duration {
	if a.count == 0 {
		return available // none was ever seen to end, so the connection is always busy
	}
	return min(a.sum*time.Duration(count)/time.Duration(a.count), available)
}

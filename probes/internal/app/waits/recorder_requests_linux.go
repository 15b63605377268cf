package waits

import (
	"slices"
	"time"

	"podtriage/internal/method"
)

// addRequests records the requests that ended on an inbound connection.
func (rec *recorder) addRequests(l *listenerAccount, c *connection, t timing, of sample) {
	if t.recounted {
		rec.Count(key{&l.account, answered}, -of.weight)
	}
	switch {
	case t.carried == span{}:
	case c.abandoned: // its latency was counted when its client left
		rec.addUnanswered(l, t.carried, of)
	default:
		rec.addRequest(l, t.carried, t.poll, of)
	}
	if t.last != (span{}) {
		l.typical.add(t.last.length())
		rec.addRequest(l, t.last, false, of)
	}
	if t.others > 0 {
		total := t.othersTook(l.typical)
		rec.spread(&l.account, quick, rec.slice, total, of.weight)
		rec.addLatency(&l.account, answered, float64(t.others), total, of.weight)
	}
}

func (rec *recorder) addRequest(l *listenerAccount, request span, poll bool, of sample) {
	took := request.length()
	switch {
	case took >= method.LongPoll:
		rec.addSpan(&l.account, long, request, of)
	case poll && took >= rec.slow:
		rec.addSpan(&l.account, polls, request, of)
		rec.addLatency(&l.account, answeredPolls, 1, took, of.weight)
	case took >= rec.slow:
		rec.longestRequest = max(rec.longestRequest, took)
		rec.addSpan(&l.account, slow, request, of)
		rec.addLatency(&l.account, answered, 1, took, of.weight)
		rec.addLatency(&l.account, answeredSlowly, 1, took, of.weight)
	default:
		rec.addSpan(&l.account, quick, request, of)
		rec.addLatency(&l.account, answered, 1, took, of.weight)
	}
}

// addUnanswered records the time of a request whose client has left.
func (rec *recorder) addUnanswered(l *listenerAccount, request span, of sample) {
	if request.length() >= method.LongPoll {
		rec.addSpan(&l.account, long, request, of)
	} else {
		rec.addSpan(&l.account, slow, request, of)
	}
}

// addUnconfirmed records a connection that its client closed after a first request whose answer is in doubt.
func (rec *recorder) addUnconfirmed(a *account, request span, of sample) {
	rec.addSpan(a, unconfirmed, request, of)
	rec.addLatency(a, leftUnconfirmed, 1, request.length(), of.weight)
}

// addInboundState records whether a response is held back by Nagle's algorithm, or waits for the client to read.
func (rec *recorder) addInboundState(l *listenerAccount, c *connection, weight float64) {
	rec.addSighting(&l.account, c, weight)
	if c.socket.Info.Unsent > 0 && !heldByNagle(c.socket) && !c.overdue() {
		rec.addState(&l.account, sending, weight)
	}
}

// addSighting counts the samples in which a connection waited, and those in which Nagle's algorithm was the reason.
func (rec *recorder) addSighting(a *account, c *connection, weight float64) {
	stalled := heldByNagle(c.socket)
	if stalled {
		rec.Count(key{a, nagleStalls}, weight)
	}
	if stalled || c.waiting() {
		rec.Count(key{a, waitSamples}, weight)
		rec.waitAges[a] = append(rec.waitAges[a], c.seen.sinceRequest)
	}
}

// countStarts ends a listing. It counts the waits that began in the same moment as one.
func (rec *recorder) countStarts() {
	const moment = 5 * time.Millisecond // they may lie on both sides of a tick of the kernel's clock
	for a, ages := range rec.waitAges {
		slices.Sort(ages)
		next := time.Duration(0)
		for _, age := range ages {
			if age >= next {
				rec.Count(key{a, starts}, 1)
				next = age + moment
			}
		}
	}
	clear(rec.waitAges)
}

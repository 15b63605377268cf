package waits

import "podtriage/internal/method"

// addRequests books the requests that ended on an inbound connection.
func (b *books) addRequests(l *listenerBook, c *connection, t timing, of sample) {
	if t.recounted {
		b.Count(key{&l.account, answered}, -of.weight)
	}
	switch {
	case t.carried == span{}:
	case c.abandoned: // its latency was counted when its client left
		b.addUnanswered(l, t.carried, of)
	default:
		b.addRequest(l, t.carried, t.poll, of)
	}
	if t.last != (span{}) {
		l.typical.add(t.last.length())
		b.addRequest(l, t.last, false, of)
	}
	if t.others > 0 {
		total := l.typical.times(t.others, t.window.length())
		b.spread(&l.account, quick, b.slice, total, of.weight)
		b.addLatency(&l.account, answered, float64(t.others), total, of.weight)
	}
}

func (b *books) addRequest(l *listenerBook, request span, poll bool, of sample) {
	took := request.length()
	switch {
	case took >= method.LongPoll:
		b.addSpan(&l.account, long, request, of)
	case poll && took >= b.slow:
		b.addSpan(&l.account, polls, request, of)
		b.addLatency(&l.account, answeredPolls, 1, took, of.weight)
	case took >= b.slow:
		b.longestRequest = max(b.longestRequest, took)
		b.addSpan(&l.account, slow, request, of)
		b.addLatency(&l.account, answered, 1, took, of.weight)
		b.addLatency(&l.account, answeredSlowly, 1, took, of.weight)
	default:
		b.addSpan(&l.account, quick, request, of)
		b.addLatency(&l.account, answered, 1, took, of.weight)
	}
}

// addUnanswered books the time of a request whose client has left.
func (b *books) addUnanswered(l *listenerBook, request span, of sample) {
	if request.length() >= method.LongPoll {
		b.addSpan(&l.account, long, request, of)
	} else {
		b.addSpan(&l.account, slow, request, of)
	}
}

// addInboundState books what a sample shows of an inbound connection.
func (b *books) addInboundState(l *listenerBook, c *connection, weight float64) {
	stalled := heldByNagle(c.socket)
	b.addSighting(&l.account, stalled, c.waiting(), weight)
	if c.socket.Info.Unsent > 0 && !stalled && !c.overdue() {
		b.sighted(&l.account, sending, weight)
	}
}

func (b *books) addSighting(a *account, stalled, waiting bool, weight float64) {
	if stalled {
		b.Count(key{a, nagleStalls}, weight)
	}
	if stalled || waiting {
		b.Count(key{a, sightings}, weight)
	}
}

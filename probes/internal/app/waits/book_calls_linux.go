package waits

import (
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/kernel/sockdiag"
)

// addCalls books the calls that ended on an outbound connection. before is its Info at the sample before.
func (b *books) addCalls(p *peerBook, c *connection, before sockdiag.Info, t timing, of sample) {
	info := c.socket.Info
	// Until a call is acknowledged the kernel counts the connection as busy. A quick peer acknowledges
	// with its answer, so that is the exact time of all the calls, however many.
	busy := info.Busy - before.Busy
	exact := t.others > 0 && info.BareAcks == before.BareAcks
	if exact && b.slice.from.Sub(t.carried.from) < minAckDelay && t.carried != (span{}) {
		t.carried.to = b.slice.from // the rest of it is in busy
	}
	if t.carried != (span{}) {
		b.addCall(p, c, t.carried, of)
	}
	if t.last != (span{}) {
		p.typical.add(t.last.length())
		b.addCall(p, c, t.last, of)
		b.addTimedAnswer(p, c, before, t.last)
		busy -= t.last.length()
	}
	if t.others == 0 {
		return
	}
	total := max(busy, 0)
	if !exact && p.typical.count > 0 {
		total = max(total, p.typical.times(t.others, t.window.length()))
	}
	over := b.slice
	if of.over != (span{}) {
		over = of.over
	}
	b.spread(&p.account, calls, over, min(total, b.slice.length()), of.weight)
	b.addLatency(&p.account, answered, float64(t.others), total, of.weight)
}

func (b *books) addCall(p *peerBook, c *connection, call span, of sample) {
	took := call.length()
	b.addSpan(&p.account, c.columnOfCall(call, method.LongPoll), call, of)
	b.addLatency(&p.account, answered, 1, took, of.weight)
	if took >= method.SlowCall {
		b.addLatency(&p.account, answeredSlowly, 1, took, of.weight)
	}
}

// columnOfCall gives Long for a call that lasts longer than a request does.
func (c *connection) columnOfCall(call span, longest time.Duration) column {
	switch {
	case call.from.Equal(c.standingSince):
		return standing
	case call.length() >= longest:
		return long
	}
	return calls
}

// addTimedAnswer passes over an answer whose second part may still be on its way.
func (b *books) addTimedAnswer(p *peerBook, c *connection, before sockdiag.Info, call span) {
	split := answerWasSplit(before, c.socket.Info, call.length())
	if split {
		b.Count(key{&p.account, splitAnswers}, 1)
	}
	if split || c.socket.Info.SinceReceived > longestAckStall {
		b.Count(key{&p.account, timedAnswers}, 1)
	}
}

// addOutboundState books what a sample shows of an outbound connection.
func (b *books) addOutboundState(p *peerBook, c *connection, weight float64) {
	b.addSighting(&p.account, heldByNagle(c.socket), c.waiting(), weight)
	if windowIsClosed(c.socket) {
		b.sighted(&p.account, blocked, weight)
	}
}

// addLosses books the wait for the segments that a connection has lost since the sample before.
func (b *books) addLosses(p *peerBook, c *connection, s step, weight float64) {
	const shortestTimeout = 200 * time.Millisecond
	info := c.socket.Info
	switch {
	case c.socket.Retransmits > 0 && info.Unacked > 0:
		b.sighted(&p.account, retransmitting, weight)
	case s.lost > 0:
		// Each loss may cost a timeout, which ended within the slice. A fast retransmit keeps the connection busy for less.
		end := b.slice.to.Add(-min(info.SinceSent, b.slice.length()))
		waited := info.Busy - s.before.Busy
		if s.before.Unacked > 0 {
			waited += s.before.SinceSent
		}
		b.Book(key{&p.account, retransmitting}, end.Add(-min(time.Duration(s.lost)*shortestTimeout, waited)), end, weight)
	}
}

// addConnection books the handshake of a new connection.
func (b *books) addConnection(p *peerBook, info sockdiag.Info, weight float64) {
	b.Count(key{&p.account, connections}, weight)
	b.spread(&p.account, handshakes, b.slice, info.MinRTT, weight)
}

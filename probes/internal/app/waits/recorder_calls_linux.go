package waits

import (
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/kernel/sockdiag"
)

// addCalls records the calls that ended on an outbound connection. before is its Info at the sample before.
func (rec *recorder) addCalls(p *peerAccount, c *connection, before sockdiag.Info, t timing, of sample) {
	info := c.socket.Info
	// Until a call is acknowledged the kernel counts the connection as busy. A quick peer acknowledges
	// with its answer, so that is the exact time of all the calls, however many.
	busy := info.Busy - before.Busy
	exact := t.others > 0 && info.BareAcks == before.BareAcks
	if exact && rec.slice.from.Sub(t.carried.from) < minAckDelay && t.carried != (span{}) {
		t.carried.to = rec.slice.from // the rest of it is in busy
	}
	if t.recounted {
		rec.Count(key{&p.account, answered}, -of.weight)
	}
	if t.carried != (span{}) {
		rec.addCall(p, c, t.carried, of)
	}
	if t.last != (span{}) {
		p.typical.add(t.last.length())
		rec.addCall(p, c, t.last, of)
		rec.addTimedAnswer(p, c, before, t.last)
		busy -= t.last.length()
	}
	if t.continued != (span{}) && !c.askedAt.Equal(c.backgroundCallStart) {
		rec.addSpan(&p.account, unconfirmed, t.continued, of)
	}
	if t.others == 0 {
		return
	}
	total := max(busy, 0)
	if !exact && (p.typical.count > 0 || t.backToBack) {
		total = max(total, t.othersTook(p.typical))
	}
	over := rec.slice
	if of.over != (span{}) {
		over = of.over
	}
	rec.spread(&p.account, calls, over, min(total, rec.slice.length()), of.weight)
	rec.addLatency(&p.account, answered, float64(t.others), total, of.weight)
}

func (rec *recorder) addCall(p *peerAccount, c *connection, call span, of sample) {
	took := call.length()
	if took >= rec.slow {
		rec.sequence.addCallEnd(call.to)
	}
	rec.addSpan(&p.account, c.columnOfCall(call, method.LongPoll), call, of)
	rec.addLatency(&p.account, answered, 1, took, of.weight)
	if took >= method.SlowCall {
		rec.addLatency(&p.account, answeredSlowly, 1, took, of.weight)
	}
}

// columnOfCall sorts a call: standing if it began before every open request, long if it outlasts any request, and otherwise
// calls.
func (c *connection) columnOfCall(call span, longest time.Duration) column {
	switch {
	case call.from.Equal(c.backgroundCallStart):
		return standing
	case call.length() >= longest:
		return long
	}
	return calls
}

// addTimedAnswer counts a response, and whether the peer's Nagle algorithm split it. It skips one whose second part may
// still arrive.
func (rec *recorder) addTimedAnswer(p *peerAccount, c *connection, before sockdiag.Info, call span) {
	split := answerWasSplit(before, c.socket.Info, call.length())
	if split {
		rec.Count(key{&p.account, splitAnswers}, 1)
	}
	if split || c.socket.Info.SinceReceived > longestAckStall {
		rec.Count(key{&p.account, timedAnswers}, 1)
	}
}

// addOutboundState records whether a call is held back by Nagle's algorithm, or by the peer's zero window.
func (rec *recorder) addOutboundState(p *peerAccount, c *connection, weight float64) {
	rec.addSighting(&p.account, c, weight)
	if windowIsClosed(c.socket) {
		rec.addState(&p.account, blocked, weight)
	}
}

// addLosses records the wait for the segments that a connection has lost since the sample before.
func (rec *recorder) addLosses(p *peerAccount, c *connection, s step, weight float64) {
	info := c.socket.Info
	switch {
	case c.socket.Retransmits > 0 && info.Unacked > 0:
		rec.addState(&p.account, retransmitting, weight)
	case s.lost > 0:
		// Each loss may cost a timeout, which ended within the slice. A fast retransmit keeps the connection busy for less.
		end := rec.slice.to.Add(-min(info.SinceSent, rec.slice.length()))
		waited := unacknowledgedFor(s.before, info)
		rec.AddInterval(key{&p.account, retransmitting}, end.Add(-min(time.Duration(s.lost)*shortestTimeout, waited)), end, weight)
	}
}

// addConnection records the handshake of a new connection.
func (rec *recorder) addConnection(p *peerAccount, info sockdiag.Info, weight float64) {
	rec.Count(key{&p.account, connections}, weight)
	rec.spread(&p.account, handshakes, rec.slice, info.MinRTT, weight)
}

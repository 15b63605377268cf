package waits

import (
	"net/netip"
	"time"

	"podtriage/internal/method"
)

// A request that is still open counts as an ordinary one up to overrun times the longest that ended.
const overrun = 1.25

// recordOpen adds the requests, calls and lookups that have not ended to a copy of the recorder.
func (t *Tracker) recordOpen(rec *recorder) {
	longest := min(max(time.Duration(overrun*float64(rec.longestRequest)), 2*rec.slow), method.LongPoll)
	for _, c := range t.inbound.connections {
		l := rec.listeners[c.listener]
		if l == nil || c.leg == atProxy {
			continue
		}
		request, of := span{c.askedAt, t.now}, sample{weight: float64(t.inbound.weight())}
		switch {
		case c.doubt == sessionTickets && request.length() < longest:
			rec.addSpan(&l.account, unconfirmed, request, of)
			if c.countedAnswer.Equal(c.askedAt) { // like any other, it counts once it is known to have ended
				rec.Count(key{&l.account, answered}, -of.weight)
			}
		case !t.isOpenWait(c):
		case request.length() >= longest:
			rec.addSpan(&l.account, long, request, of)
			if !c.abandoned {
				rec.addLatency(&l.account, unanswered, 1, request.length(), of.weight)
			}
		case request.length() >= rec.slow:
			rec.addSpan(&l.account, slow, request, of)
		default:
			rec.addSpan(&l.account, quick, request, of)
		}
	}
	for _, c := range t.outbound.connections {
		if p := rec.peers[rec.peerKey(c.socket.Remote)]; p != nil && t.isOpenWait(c) && c.leg != pastProxy {
			call := span{c.askedAt, t.now}
			rec.addSpan(&p.account, c.columnOfCall(call, longest), call, sample{weight: float64(t.outbound.weight())})
		}
	}
	t.lookups.recordOpen(rec)
}

// peerKey is the zero address for a peer that was one too many for an entry of its own.
func (rec *recorder) peerKey(peer netip.AddrPort) netip.AddrPort {
	if rec.peers[peer] == nil {
		return netip.AddrPort{}
	}
	return peer
}

func (t *Tracker) isOpenWait(c *connection) bool {
	return c.counted && c.round == t.round && c.waiting() && !c.oneWay()
}

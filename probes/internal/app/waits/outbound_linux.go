package waits

import (
	"net/netip"
	"time"
)

// sumDependencies adds the outbound connections to their peers.
func (t *Tracker) sumDependencies(m *Moment, seen *sampled) {
	oldestRequest := m.countActive()
	n := t.outbound.weight()
	of := sample{weight: float64(n)}
	for cookie, c := range t.outbound.connections {
		if c.round != t.round {
			if !t.awaitsNotice(c) {
				delete(t.outbound.connections, cookie)
				t.endVanishedCall(m, c, n)
			}
			continue
		}
		isNew := !c.old && !c.sampled
		step := t.step(c, seen, n)
		d := t.dependencyOf(m, c)
		if d == nil {
			continue
		}
		c.addLeg(d, step, n, m)
		t.bookCalls(t.peerBook(c, d), c, step, isNew, of)
		if c.leg != pastProxy {
			c.addWait(d, step, n, t.now, oldestRequest)
			c.noteStanding(t.now, oldestRequest)
		}
	}
	for peer, idle := range t.outbound.idle {
		if d := entry(m.peers, peer); d != nil {
			d.delivery.addIdle(idle)
		}
	}
}

// bookCalls takes only the losses of a proxy's own connection, since the app's shows the same calls.
func (t *Tracker) bookCalls(p *peerBook, c *connection, s step, isNew bool, of sample) {
	t.books.addLosses(p, c, s, of.weight)
	if c.leg == pastProxy {
		return
	}
	t.books.addCalls(p, c, s.before, s.timing, of)
	t.books.addOutboundState(p, c, of.weight)
	if isNew {
		t.books.addConnection(p, c.socket.Info, of.weight)
	}
}

// noteStanding judges each call once, at the first sample that shows it.
func (c *connection) noteStanding(now time.Time, oldestRequest time.Duration) {
	if !c.waiting() || c.judgedCall.Equal(c.askedAt) {
		return
	}
	c.judgedCall = c.askedAt
	if now.Sub(c.askedAt) > oldestRequest+minAckDelay {
		c.standingSince = c.askedAt
	}
}

func (t *Tracker) endVanishedCall(m *Moment, c *connection, n int) {
	wait, known := t.vanishedWait(c)
	if d := t.dependencyOf(m, c); d != nil && known && c.leg != pastProxy {
		d.addAnswer(wait.length(), n)
		t.books.addCall(t.peerBook(c, d), c, wait, sample{weight: float64(n)})
	}
}

// dependencyOf is nil for a connection that is not an outbound one of the app's, or one to a peer too many.
func (t *Tracker) dependencyOf(m *Moment, c *connection) *dependency {
	if !c.counted || c.inbound {
		return nil
	}
	d := entry(m.peers, c.socket.Remote)
	if d != nil {
		d.local = t.isLocal(c.socket.Local, c.socket.Remote)
	}
	return d
}

func (t *Tracker) isLocal(from, peer netip.AddrPort) bool {
	_, listens := t.listenerOf(peer)
	return listens && (peer.Addr().IsLoopback() || from.Addr().IsLoopback() || peer.Addr() == from.Addr())
}

func (t *Tracker) peerBook(c *connection, d *dependency) *peerBook {
	p := bookOf(t.books.peers, c.socket.Remote)
	p.local = d.local
	if c.leg != toProxy {
		p.rtt = c.socket.Info.MinRTT
	}
	return p
}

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
		t.recordCalls(t.peerAccount(c, d), c, step, isNew, of)
		if c.leg != pastProxy {
			c.addWait(d, step, n, t.now, oldestRequest)
			c.markBackgroundCall(t.now, oldestRequest)
		}
	}
	for peer, idle := range t.outbound.idle {
		if d := entry(m.peers, peer); d != nil {
			d.delivery.addIdle(idle)
		}
	}
}

// recordCalls records a connection's calls. Of a proxy's own connection it records only the losses, since the app's shows
// the same calls.
func (t *Tracker) recordCalls(p *peerAccount, c *connection, s step, isNew bool, of sample) {
	t.recorder.addLosses(p, c, s, of.weight)
	if c.leg == pastProxy {
		return
	}
	t.recorder.addCalls(p, c, s.before, s.timing, of)
	t.recorder.addOutboundState(p, c, of.weight)
	if isNew {
		t.recorder.addConnection(p, c.socket.Info, of.weight)
	}
}

// markBackgroundCall marks a call that is older than every open request, so that none of them made it. Each call is
// classified once, at the first sample that shows it.
func (c *connection) markBackgroundCall(now time.Time, oldestRequest time.Duration) {
	if c.classifiedCall.Equal(c.askedAt) {
		return
	}
	c.classifiedCall = c.askedAt
	if now.Sub(c.askedAt) > oldestRequest+minAckDelay {
		c.backgroundCallStart = c.askedAt
	}
}

func (t *Tracker) endVanishedCall(m *Moment, c *connection, n int) {
	wait, known := t.waitAtDisappearance(c)
	if d := t.dependencyOf(m, c); d != nil && known && c.leg != pastProxy {
		d.addAnswer(wait.length(), n)
		t.recorder.addCall(t.peerAccount(c, d), c, wait, sample{weight: float64(n)})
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

func (t *Tracker) peerAccount(c *connection, d *dependency) *peerAccount {
	p := accountFor(t.recorder.peers, c.socket.Remote)
	p.local = d.local
	if c.leg != toProxy {
		p.rtt = c.socket.Info.MinRTT
	}
	return p
}

package waits

import (
	"net/netip"

	"podtriage/probes/internal/kernel/sockdiag"
)

// Under a mesh, one call of the app is three sockets in the pod: the app's, which names the peer; its
// other end, which a redirect gave to the proxy on loopback; and the proxy's own to the peer.

// leg is which of those a connection is.
type leg int

const (
	direct    leg = iota
	toProxy       // shows how long the app waits, and nothing of the network
	atProxy       // is no request to the app
	pastProxy     // shows the network, and whether the proxy waits too
)

// proxyFinder knows the proxy from the first redirected connection that it sees.
type proxyFinder struct {
	// redirected is the accepted ends on loopback of this listing, by the address of their client.
	redirected map[netip.AddrPort]sockdiag.Socket
	port       uint16 // 0 until it is found
	uid        uint32
}

func (p *proxyFinder) addInbound(s sockdiag.Socket) {
	if s.Local.Addr().IsLoopback() && !s.Remote.Addr().IsLoopback() && len(p.redirected) < maxFollowed {
		p.redirected[s.Remote] = s
	}
}

// classifyLegs sets each connection's leg. It must run after the listing, since the two ends of a connection are listed in
// any order.
func (t *Tracker) classifyLegs() {
	p := &t.proxy
	for _, c := range t.outbound.connections {
		other, found := p.redirected[c.socket.Local]
		if !found || c.socket.Remote.Addr().IsLoopback() {
			continue
		}
		c.leg = toProxy
		if other.Inode != 0 { // it has a user once it is accepted
			p.port = other.Local.Port()
			p.uid = other.UID
		}
	}
	clear(p.redirected)
	if p.port == 0 {
		return
	}
	for _, c := range t.inbound.connections {
		if c.socket.Local.Port() == p.port && c.socket.Local.Addr().IsLoopback() {
			c.leg = atProxy
		}
	}
	for _, c := range t.outbound.connections {
		if c.leg == direct && c.socket.UID == p.uid && !staysInPod(c.socket) {
			c.leg = pastProxy
		}
	}
}

func staysInPod(s sockdiag.Socket) bool {
	return s.Remote.Addr().IsLoopback() || s.Local.Addr().IsLoopback() || s.Remote.Addr() == s.Local.Addr()
}

// addLeg counts an outbound connection, using only the figures that are meaningful for its leg.
func (c *connection) addLeg(d *dependency, s step, n int, m *Moment) {
	switch c.leg {
	case toProxy:
		d.proxied = true
		c.addDelivery(&d.delivery, step{}, n)
	case pastProxy:
		d.proxysOwn += n
		c.addDelivery(&d.delivery, s, n)
		if c.waiting() || c.socket.Info.Unsent > 0 {
			m.proxyWaiting += n
		}
	default:
		c.addDelivery(&d.delivery, s, n)
	}
}

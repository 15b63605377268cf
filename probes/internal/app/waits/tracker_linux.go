// Package waits follows the pod's connections from sample to sample, and finds who waits for whom:
// the clients of each listener, and the app for each peer. It reads counters alone, and no payload.
package waits

import (
	"maps"
	"net/netip"
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/kernel/sockdiag"
)

const (
	// maxFollowed is the connections that are followed in each direction, at about 400 bytes each.
	maxFollowed = 4096
	// maxAddresses bounds the listeners, and the peers, that are told apart.
	maxAddresses = 1024
)

// Tracker turns listings of sockets into Moments. Each listing is Begin, any number of Add calls, and End.
type Tracker struct {
	round     int
	now, last time.Time

	listeners map[netip.AddrPort]bool // whether each is foreign
	inbound   subset
	outbound  subset
	// notApps is the local ends of the connections that may be podtriage's own, in this listing.
	notApps map[netip.AddrPort]bool
	// lastAnswer is when each listener was last seen to answer anyone.
	lastAnswer map[string]time.Time

	users map[netip.AddrPort]uint32 // of the listeners
	proxy proxyFinder

	unix     unixTracker
	lookups  lookupTracker
	counters counterTracker
}

// subset is the connections that are followed: all of them, or one in each 2, 4, 8 and so on.
type subset struct {
	connections map[uint64]*connection
	halvings    int
}

func (s *subset) weight() int { return 1 << s.halvings }

// chosen scatters the cookies first, since the kernel deals them out in order.
func (s *subset) chosen(cookie uint64) bool {
	const golden = 0x9e3779b97f4a7c15
	return (cookie*golden)>>(64-s.halvings) == 0
}

// New starts a Tracker.
func New() *Tracker {
	return &Tracker{
		users: map[netip.AddrPort]uint32{}, proxy: proxyFinder{redirected: map[netip.AddrPort]sockdiag.Socket{}},
		listeners: map[netip.AddrPort]bool{}, notApps: map[netip.AddrPort]bool{}, lastAnswer: map[string]time.Time{},
		inbound: subset{connections: map[uint64]*connection{}}, outbound: subset{connections: map[uint64]*connection{}},
	}
}

// Begin starts a listing.
func (t *Tracker) Begin(now time.Time) {
	t.round++
	t.last, t.now = t.now, now
	clear(t.listeners)
	clear(t.users)
	clear(t.notApps)
}

// AddListener adds a TCP listener. The kernel lists them before any connection.
func (t *Tracker) AddListener(address netip.AddrPort, foreign bool) {
	if len(t.listeners) < maxAddresses {
		t.listeners[address] = foreign
	}
}

// SetUser says whose a listener is.
func (t *Tracker) SetUser(listener netip.AddrPort, uid uint32) {
	if len(t.users) < maxAddresses {
		t.users[listener] = uid
	}
}

// AddInbound adds a connection that came in through a listener.
func (t *Tracker) AddInbound(s sockdiag.Socket) {
	listener, ok := t.listenerOf(s.Local)
	if !ok {
		return
	}
	t.proxy.addInbound(s)
	if c := t.follow(&t.inbound, s); c != nil && !c.inbound {
		c.inbound, c.counted = true, true
		c.listener = listener.String()
	}
}

// AddOutbound adds a connection that a program in the pod made. apps is false unless it is surely not ours.
func (t *Tracker) AddOutbound(s sockdiag.Socket, apps bool) {
	if len(t.notApps) < maxFollowed {
		t.notApps[s.Local] = !apps
	}
	if c := t.follow(&t.outbound, s); c != nil {
		c.counted = apps
	}
}

// AddOutsider adds a connection of another program on the host. If it leads to a listener, its
// requests count, though they were in doubt while its owner was.
func (t *Tracker) AddOutsider(s sockdiag.Socket) {
	_, isClient := t.listenerOf(s.Remote)
	if isClient && len(t.notApps) < maxFollowed {
		t.notApps[s.Local] = false
	}
}

func (t *Tracker) follow(set *subset, s sockdiag.Socket) *connection {
	c := set.connections[s.Cookie]
	if c == nil && len(set.connections) >= maxFollowed {
		set.halvings++
		maps.DeleteFunc(set.connections, func(cookie uint64, _ *connection) bool { return !set.chosen(cookie) })
	}
	if !set.chosen(s.Cookie) {
		return nil
	}
	if c == nil {
		c = &connection{old: t.round == 1, firstSeen: t.now}
		set.connections[s.Cookie] = c
	}
	c.socket, c.round = s, t.round
	return c
}

// listenerOf finds the listener that takes connections to an address. One on [::] takes IPv4 too.
func (t *Tracker) listenerOf(local netip.AddrPort) (netip.AddrPort, bool) {
	for _, address := range []netip.Addr{local.Addr(), netip.IPv4Unspecified(), netip.IPv6Unspecified()} {
		listener := netip.AddrPortFrom(address, local.Port())
		_, listens := t.listeners[listener]
		if listens && (address.Is6() || local.Addr().Is4()) {
			return listener, true
		}
	}
	return netip.AddrPort{}, false
}

// End finishes a listing. counters is nil where they are not the pod's alone.
func (t *Tracker) End(counters *Counters) *Moment {
	m := &Moment{
		listeners: map[string]*requests{}, peers: map[netip.AddrPort]*dependency{},
		followedShare: 1 / float64(max(t.inbound.weight(), t.outbound.weight())),
	}
	if t.round > 1 {
		m.Length = t.now.Sub(t.last)
	}
	for address, foreign := range t.listeners {
		m.listeners[address.String()] = &requests{foreign: foreign, uid: t.users[address]}
	}
	t.sortLegs()
	m.proxyPort = t.proxy.port
	var seen sampled
	vanished := t.sumRequests(m, &seen)
	t.sumDependencies(m, &seen)
	t.unix.addTo(m, t.now)
	t.lookups.addTo(m, t.now)
	if counters != nil {
		t.counters.addTo(m, *counters, seen, vanished)
	}
	return m
}

// sumRequests gives the listeners of the requests whose connection went away while they waited.
func (t *Tracker) sumRequests(m *Moment, seen *sampled) (vanished []*requests) {
	n := t.inbound.weight()
	oldestUnread := map[string]time.Duration{}
	for cookie, c := range t.inbound.connections {
		if ours, local := t.notApps[c.socket.Remote]; local {
			c.counted = !ours
		}
		r := m.listeners[c.listener]
		if c.round != t.round {
			delete(t.inbound.connections, cookie)
			if r != nil && t.endVanished(c, r, n) {
				vanished = append(vanished, r)
			}
			continue
		}
		step := t.step(c, seen, n)
		if r == nil || !c.counted {
			continue
		}
		c.addDelivery(&r.delivery, step, n)
		if c.leg == atProxy && c.socket.Inode != 0 {
			continue // the proxy has taken the app's call, and the wait for its answer shows at the peer
		}
		oldestUnread[c.listener] = max(oldestUnread[c.listener], c.addRequest(r, step, n, t.now))
	}
	for address, r := range m.listeners {
		if r.ended > 0 {
			t.lastAnswer[address] = t.now
		}
		// One unread connection, on a listener that has answered others since, is left alone by design.
		if r.unread > n || t.now.Sub(t.lastAnswer[address]) >= oldestUnread[address] {
			r.oldestQueued = max(r.oldestQueued, oldestUnread[address])
		}
	}
	maps.DeleteFunc(t.lastAnswer, func(address string, _ time.Time) bool { return m.listeners[address] == nil })
	return vanished
}

// endVanished reports whether the client had waited long enough to have given up.
func (t *Tracker) endVanished(c *connection, r *requests, n int) bool {
	if !c.counted || c.leg == atProxy || !c.waiting() || c.oneWay() {
		return false
	}
	r.ended += n
	if c.doubtful {
		return false
	}
	took := t.vanishedAfter(c)
	r.end(took, n)
	return took >= method.Patience && !c.abandoned && c.socket.State == sockdiag.Established
}

// vanishedAfter takes the wait to have ended halfway between the two samples.
func (t *Tracker) vanishedAfter(c *connection) time.Duration {
	return t.now.Sub(c.waitingSince) - t.now.Sub(t.last)/2
}

func (t *Tracker) step(c *connection, seen *sampled, n int) step {
	isNew := !c.old && c.firstSeen.Equal(t.now)
	step := c.step(t.now)
	seen.segments += step.segments * int64(n)
	seen.lost += step.lost * int64(n)
	switch {
	case isNew && c.inbound:
		seen.accepted += int64(n)
	case isNew && c.counted:
		seen.connected += int64(n)
	}
	return step
}

func (t *Tracker) sumDependencies(m *Moment, seen *sampled) {
	oldestRequest := m.countActive()
	n := t.outbound.weight()
	for cookie, c := range t.outbound.connections {
		var step step
		gone := c.round != t.round
		if gone {
			delete(t.outbound.connections, cookie)
		} else {
			step = t.step(c, seen, n)
		}
		d := t.dependencyOf(m, c)
		switch {
		case d == nil:
		case !gone:
			c.addLeg(d, step, n, m)
			if c.leg != pastProxy {
				c.addWait(d, step, n, t.now, oldestRequest)
			}
		case c.leg != pastProxy && c.waiting() && !c.oneWay():
			d.answers += n
			d.answerTime += t.vanishedAfter(c) * time.Duration(n)
		}
	}
}

// dependencyOf is nil for a connection that is not the app's, or one to a peer too many.
func (t *Tracker) dependencyOf(m *Moment, c *connection) *dependency {
	peer := c.socket.Remote
	if !c.counted {
		return nil
	}
	if m.peers[peer] == nil && len(m.peers) < maxAddresses {
		_, listens := t.listenerOf(peer)
		isOurs := peer.Addr().IsLoopback() || peer.Addr() == c.socket.Local.Addr()
		m.peers[peer] = &dependency{local: listens && isOurs}
	}
	return m.peers[peer]
}

// countActive takes the busiest listener, as behind a proxy in the pod each request shows on two.
// It gives the age of the oldest request.
func (m *Moment) countActive() (oldest time.Duration) {
	held := 0
	for _, r := range m.listeners {
		m.active = max(m.active, r.inProgress-r.held)
		held = max(held, r.held)
		oldest = max(oldest, r.oldest)
	}
	// Long polls do not keep others from being read, so these are no long polls.
	if m.active == 0 || m.Queued() {
		m.active += held
	}
	return oldest
}

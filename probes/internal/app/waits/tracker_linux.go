// Package waits follows the pod's connections from sample to sample, and finds who waits for whom:
// the clients of each listener, and the app for each peer. It reads counters alone, and no payload.
package waits

import (
	"net/netip"
	"time"

	"podtriage/probes/internal/kernel/sockdiag"
)

// maxAddresses bounds the listeners, and the peers, that are told apart.
const maxAddresses = 1024

// Tracker turns listings of sockets into Moments. Each listing is Begin, any number of Add calls, and End.
type Tracker struct {
	// OnHost is set where the network is a whole host's, and a closed socket may be any program's.
	OnHost bool

	round     int
	now, last time.Time

	listeners map[netip.AddrPort]bool // whether each is foreign
	inbound   subset
	outbound  subset
	// notApps is keyed by the local address of this listing's client sockets. It is true for those that may be podtriage's
	// own.
	notApps map[netip.AddrPort]bool
	// lastAnswer is when each listener was last seen to answer anyone.
	lastAnswer map[string]time.Time

	users map[netip.AddrPort]uint32 // of the listeners
	proxy proxyFinder

	unix     unixTracker
	lookups  lookupTracker
	counters counterTracker

	closed         []Closed
	expectsNotices bool
	recorder       *recorder
}

// New starts a Tracker. Requests that take slow or longer are recorded separately.
func New(slow time.Duration) *Tracker {
	return &Tracker{
		users: map[netip.AddrPort]uint32{}, proxy: proxyFinder{redirected: map[netip.AddrPort]sockdiag.Socket{}},
		listeners: map[netip.AddrPort]bool{}, notApps: map[netip.AddrPort]bool{}, lastAnswer: map[string]time.Time{},
		inbound: newSubset(), outbound: newSubset(), recorder: newRecorder(slow),
	}
}

// Begin starts a listing.
func (t *Tracker) Begin(now time.Time) {
	t.round++
	t.last, t.now = t.now, now
	t.recorder.advance(now)
	clear(t.inbound.idle)
	clear(t.outbound.idle)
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
	if c := t.follow(&t.inbound, s, listener); c != nil && c.listener == "" {
		c.counted = true
		c.listener = listener.String()
	}
}

// AddOutbound adds a connection that a program in the pod made. apps is false unless it is surely not ours.
func (t *Tracker) AddOutbound(s sockdiag.Socket, apps bool) {
	if len(t.notApps) < maxFollowed {
		t.notApps[s.Local] = !apps
	}
	if c := t.follow(&t.outbound, s, s.Remote); c != nil {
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
	t.classifyLegs()
	m.proxyPort = t.proxy.port
	var seen sampled
	t.sumClosed(m, &seen)
	t.sumRequests(m, &seen)
	t.sumDependencies(m, &seen)
	t.recorder.countAnswersAfterCalls()
	t.recorder.countStarts()
	t.unix.addTo(m, t.now)
	t.recordQueues(m)
	t.lookups.addTo(m, t.recorder, t.now)
	if counters != nil {
		t.counters.addTo(m, *counters, seen)
	}
	return m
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

// waitAtDisappearance is the wait of a connection that went away with no notice. It is taken to have ended
// half a slice after its last sample.
func (t *Tracker) waitAtDisappearance(c *connection) (wait span, known bool) {
	if !c.counted || !c.waiting() || c.oneWay() || c.mayBeReply {
		return span{}, false
	}
	return span{c.askedAt, c.sampledAt.Add(t.now.Sub(t.last) / 2)}, true
}

package waits

import (
	"maps"
	"net/netip"
	"time"

	"podtriage/probes/internal/kernel/sockdiag"
)

const (
	// maxFollowed is the connections that are followed in each direction, at about 900 bytes each.
	// Idle ones get half of that room, so that any number of them hides no busy one.
	maxFollowed = 4096
	// idleAfter with no data, and no request open, makes a connection idle.
	idleAfter = 2 * time.Second
	// freshSegments is the most that a connection is taken to have carried since the listing before,
	// where it may instead be an idle one that has woken.
	freshSegments = 4
)

// subset is the connections that are followed from sample to sample. If too many are busy, that is
// one in each 2, 4, 8 and so on.
type subset struct {
	connections map[uint64]*connection
	halvings    int
	// idle counts those of this listing that were too many to follow, by their listener or peer.
	idle      map[netip.AddrPort]*delivery
	skipsIdle bool
}

func newSubset() subset {
	return subset{connections: map[uint64]*connection{}, idle: map[netip.AddrPort]*delivery{}}
}

func (s *subset) weight() int { return 1 << s.halvings }

// chosen reports whether a socket is in the subset. It hashes the cookie, since the kernel assigns cookies in sequence.
func (s *subset) chosen(cookie uint64) bool {
	const golden = 0x9e3779b97f4a7c15
	return (cookie*golden)>>(64-s.halvings) == 0
}

// follow finds or adds the state of a connection. It gives nil for one that is idle and only counted, or is outside the
// sampled subset. owner is its listener or peer.
func (t *Tracker) follow(set *subset, s sockdiag.Socket, owner netip.AddrPort) *connection {
	inbound := set == &t.inbound
	c := set.connections[s.Cookie]
	if len(set.connections) >= maxFollowed/2 && (c == nil || !c.waiting()) && t.isIdle(s, inbound) {
		delete(set.connections, s.Cookie)
		set.countIdle(s, owner)
		return nil
	}
	if c == nil && len(set.connections) >= maxFollowed {
		set.halvings++
		maps.DeleteFunc(set.connections, func(cookie uint64, _ *connection) bool { return !set.chosen(cookie) })
	}
	if !set.chosen(s.Cookie) {
		return nil
	}
	if c == nil {
		c = &connection{conversation: conversation{inbound: inbound, old: t.mayPredateSampling(s)}, firstSeen: t.now, sampledAt: t.last}
		set.connections[s.Cookie] = c
	}
	c.socket, c.round = s, t.round
	return c
}

func (t *Tracker) isIdle(s sockdiag.Socket, inbound bool) bool {
	info := s.Info
	if s.Coarse || s.Inode == 0 || info.Unacked > 0 || info.Unsent > 0 {
		return false
	}
	if info.Sent+info.Received == 0 {
		return true
	}
	state := conversation{inbound: inbound}
	state.advance(s, trafficOf(info, inbound), t.now)
	return min(info.SinceSent, info.SinceReceived) >= idleAfter && (!state.waiting() || state.oneWay() || inbound && state.tiny)
}

func (s *subset) countIdle(socket sockdiag.Socket, owner netip.AddrPort) {
	s.skipsIdle = true
	if d := entry(s.idle, owner); d != nil {
		d.open++
		if socket.State == sockdiag.CloseWait {
			d.closeWait++
		}
	}
}

// mayPredateSampling is true of a connection that we see for the first time, and that may not be new.
func (t *Tracker) mayPredateSampling(s sockdiag.Socket) bool {
	mayHaveWoken := (t.inbound.skipsIdle || t.outbound.skipsIdle) && s.Info.Sent+s.Info.Received > freshSegments
	return t.round == 1 || mayHaveWoken
}

func (d *delivery) addIdle(idle *delivery) {
	d.open += idle.open
	d.closeWait += idle.closeWait
}

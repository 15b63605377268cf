package app

import (
	"cmp"
	"net/netip"
	"os"
	"time"

	"podtriage/probes/internal/kernel/owntraffic"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/kernel/sockdiag"
	"podtriage/probes/internal/shared/netscope"
	"podtriage/probes/record"
)

const (
	// timeWaitLength is the kernel's TCP_TIMEWAIT_LEN.
	timeWaitLength = 60 * time.Second
	// strayPorts is how many closed connections of unknown owner are worth no line on a shared host,
	// or towards the pod itself, where kubelet probes and earlier runs of ours leave them.
	strayPorts = 100
)

// ownStart is no later than our first socket.
var ownStart = time.Now()

// peerTracker follows the app's outgoing connections, by destination.
type peerTracker struct {
	ports procfs.PortRange
	reuse int // net.ipv4.tcp_tw_reuse
	peers map[netip.AddrPort]*peer
	// The connects in progress at the last listing and at this one, by socket.
	earlier, waiting map[uint64]waitingConnect
	held             map[uint64]bool // see portCount.held
	allStuck         int             // to any destination
	overflowed       bool            // a destination found no room in a table
}

type peer struct {
	// all is the peak of every socket. sure leaves out those that may be ours.
	all, sure             portUse
	stuck, maxRetransmits int
}

type portUse struct{ ports, timeWait, established int }

type waitingConnect struct {
	since, reportedUntil time.Time
	counted              bool
}

func newPeerTracker() peerTracker {
	ports, _ := procfs.Default.EphemeralPorts() // the zero value stands for not known
	return peerTracker{ports: ports, reuse: sysctlNumber("net/ipv4/tcp_tw_reuse"), peers: map[netip.AddrPort]*peer{}}
}

// peer finds or adds a destination. When the table is full, it makes room by dropping a quiet one.
func (t *peerTracker) peer(to netip.AddrPort, urgent bool) *peer {
	if p := t.peers[to]; p != nil {
		return p
	}
	t.overflowed = t.overflowed || len(t.peers) >= maxFollowedSockets
	if len(t.peers) >= maxFollowedSockets && urgent {
		for address, p := range t.peers {
			if p.stuck == 0 && p.all.ports < strayPorts {
				delete(t.peers, address)
				break
			}
		}
	}
	p := &peer{}
	if len(t.peers) < maxFollowedSockets {
		t.peers[to] = p
	}
	return p
}

func (t *peerTracker) beginConnects() { t.earlier, t.waiting = t.waiting, map[uint64]waitingConnect{} }

// addConnect counts a connect once it is known to be stuck. Its retransmit count alone would miss
// a single lost SYN: it is 0 for the whole first second, and then the connect succeeds.
// For a stuck one it gives the time up to which its wait was already reported.
func (t *peerTracker) addConnect(s sockdiag.Socket, now time.Time, surelyApps bool) (reportedUntil time.Time, stuck bool) {
	c, known := t.earlier[s.Cookie]
	if !known {
		if len(t.waiting) >= maxFollowedSockets {
			return now, false
		}
		// Its timer tells how long ago the SYN left. That reads 0 when it is about to fire, or not yet set.
		c.since = now
		if s.Expires > 0 {
			c.since = now.Add(-max(s.Info.RTO-s.Expires, 0))
		}
	}
	if surelyApps && (s.Retransmits > 0 || now.Sub(c.since) >= settleTime) {
		p := t.peer(s.Remote, true)
		if !c.counted {
			p.stuck++
			t.allStuck++
		}
		reportedUntil = cmp.Or(c.reportedUntil, c.since)
		c.counted, c.reportedUntil = true, now
		p.maxRetransmits = max(p.maxRetransmits, s.Retransmits)
	}
	t.waiting[s.Cookie] = c
	return reportedUntil, !reportedUntil.IsZero()
}

// isEphemeral tells an outgoing connection from one whose listener has closed since.
func (t *peerTracker) isEphemeral(port uint16) bool {
	return t.ports.Count == 0 || port >= t.ports.Low && port <= t.ports.High
}

// portCount is one listing. Each source address has ports of its own towards each destination.
type portCount struct {
	routes map[portRoute]*peer
	age    time.Duration // of our process
	uid    uint32
	probed map[netip.AddrPort]owntraffic.Use
	// held is the open sockets that look like ours. Any of ours that lasts until the next listing is
	// by then known by its inode, so one that is here twice is the app's.
	held, heldBefore map[uint64]bool
}

type portRoute struct {
	from netip.Addr
	to   netip.AddrPort
}

func (t *peerTracker) beginCount() *portCount {
	return &portCount{
		routes: map[portRoute]*peer{}, age: time.Since(ownStart), uid: uint32(os.Geteuid()),
		probed: owntraffic.All(), held: map[uint64]bool{}, heldBefore: t.held,
	}
}

func (c *portCount) add(s sockdiag.Socket) {
	route := portRoute{s.Local.Addr(), s.Remote}
	p := c.routes[route]
	if p == nil {
		// The kernel lists sockets in the order of a hash, so a busy destination is among the first.
		if len(c.routes) >= maxFollowedSockets {
			return
		}
		p = &peer{}
		c.routes[route] = p
	}
	p.all.add(s.State)
	if c.surelyNotOurs(s) {
		p.sure.add(s.State)
	}
}

func (c *portCount) surelyNotOurs(s sockdiag.Socket) bool {
	if s.Inode == 0 {
		const timerSlack = 100 * time.Millisecond
		return s.State == sockdiag.TimeWait && timeWaitLength-s.Expires > c.age+timerSlack
	}
	if s.UID != c.uid {
		return true
	}
	if _, ok := c.probed[s.Remote]; ok && len(c.held) < 1<<16 {
		c.held[s.Cookie] = true
	}
	return c.heldBefore[s.Cookie]
}

func (u *portUse) add(state sockdiag.State) {
	u.ports++
	switch state {
	case sockdiag.TimeWait:
		u.timeWait++
	case sockdiag.Established:
		u.established++
	}
}

func (u *portUse) keepPeak(now portUse) {
	u.established = max(u.established, now.established)
	if now.ports > u.ports {
		u.ports, u.timeWait = now.ports, now.timeWait
	}
}

func (t *peerTracker) endCount(c *portCount) {
	t.held = c.held
	t.overflowed = t.overflowed || len(c.routes) >= maxFollowedSockets
	for route, now := range c.routes {
		p := t.peer(route.to, now.all.ports >= strayPorts)
		p.all.keepPeak(now.all)
		p.sure.keepPeak(now.sure)
	}
}

func (t *peerTracker) record(v *record.SocketVitals, wholeNamespace bool, listening func(netip.AddrPort) bool) {
	const reuseAlways, reuseOnLoopback = 1, 2
	probed := owntraffic.All()
	var list []record.Peer
	for to, p := range t.peers {
		use := p.all
		_, ours := probed[to]
		if ours {
			use = p.sure
		}
		stray := use.established == 0 && use.ports < strayPorts && (!wholeNamespace || listening(to) && netscope.IsLocal(to.Addr()))
		if p.stuck == 0 && (use.ports == 0 || stray) {
			continue
		}
		list = append(list, record.Peer{
			Address: to.String(), Ports: use.ports, TimeWait: use.timeWait, Established: use.established,
			Reusable: t.reuse == reuseAlways || t.reuse == reuseOnLoopback && to.Addr().IsLoopback(),
			Stuck:    p.stuck, MaxRetransmits: p.maxRetransmits, Probed: ours,
		})
	}
	v.EphemeralPorts = t.ports.Count
	v.Peers = worstFirst(list, func(p record.Peer) ([3]int64, string) {
		// A destination that takes a good part of the ports must not be pushed out by stuck ones.
		return [3]int64{int64(p.Ports * 4 / max(t.ports.Count, 1)), int64(p.Stuck), int64(p.Ports)}, p.Address
	})
	for _, p := range list[len(v.Peers):] { // worstFirst has sorted it
		if !p.Probed {
			v.UnlistedPeers++
		}
	}
	v.PeersUncounted = t.overflowed
}

package probes

import (
	"net/netip"
	"os"
	"time"

	"podtriage/probes/internal/connect"
	"podtriage/probes/internal/owntraffic"
	"podtriage/probes/internal/procfs"
	"podtriage/probes/internal/sockdiag"
)

const (
	// timeWaitLength is the kernel's TCP_TIMEWAIT_LEN.
	timeWaitLength = 60 * time.Second
	// strayPorts is how many closed connections of unknown owner are worth no line on a shared host,
	// or towards the pod itself, where probes and earlier runs of ours leave them.
	strayPorts = 100
)

// ownStart is no later than our first socket.
var ownStart = time.Now()

// peerWatch follows the app's outgoing connections, by destination.
type peerWatch struct {
	ports procfs.PortRange
	reuse int // net.ipv4.tcp_tw_reuse
	peers map[netip.AddrPort]*peer
	// The connects in progress at the last listing and at this one, by socket.
	earlier, waiting map[uint64]waitingConnect
	held             map[uint64]bool // see portCount.held
}

type peer struct {
	// all is the peak of every socket. sure leaves out those that may be ours.
	all, sure             portUse
	stuck, maxRetransmits int
}

type portUse struct{ ports, timeWait, established int }

type waitingConnect struct {
	since   time.Time
	counted bool
}

func newPeerWatch() peerWatch {
	ports, _ := procfs.Default.EphemeralPorts() // the zero value stands for not known
	return peerWatch{ports: ports, reuse: sysctlNumber("net/ipv4/tcp_tw_reuse"), peers: map[netip.AddrPort]*peer{}}
}

// peer finds or adds a destination. When the table is full, it makes room by dropping a quiet one.
func (w *peerWatch) peer(to netip.AddrPort, urgent bool) *peer {
	if p := w.peers[to]; p != nil {
		return p
	}
	if len(w.peers) >= maxFollowedSockets && urgent {
		for address, p := range w.peers {
			if p.stuck == 0 && p.all.ports < strayPorts {
				delete(w.peers, address)
				break
			}
		}
	}
	p := &peer{}
	if len(w.peers) < maxFollowedSockets {
		w.peers[to] = p
	}
	return p
}

func (w *peerWatch) beginConnects() { w.earlier, w.waiting = w.waiting, map[uint64]waitingConnect{} }

// addConnect counts a connect once it is known to be stuck. Its retransmit count alone would miss
// a single lost SYN: it is 0 for the whole first second, and then the connect succeeds.
func (w *peerWatch) addConnect(s sockdiag.Socket, now time.Time) {
	c, known := w.earlier[s.Cookie]
	if !known {
		if len(w.waiting) >= maxFollowedSockets {
			return
		}
		c.since = now
	}
	if s.Retransmits > 0 || now.Sub(c.since) >= vitalsSettle {
		p := w.peer(s.Remote, true)
		if !c.counted {
			p.stuck++
		}
		c.counted, p.maxRetransmits = true, max(p.maxRetransmits, s.Retransmits)
	}
	w.waiting[s.Cookie] = c
}

// isEphemeral tells an outgoing connection from one whose listener has closed since.
func (w *peerWatch) isEphemeral(port uint16) bool {
	return w.ports.Count == 0 || port >= w.ports.Low && port <= w.ports.High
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

func (w *peerWatch) beginCount() *portCount {
	return &portCount{
		routes: map[portRoute]*peer{}, age: time.Since(ownStart), uid: uint32(os.Geteuid()),
		probed: owntraffic.All(), held: map[uint64]bool{}, heldBefore: w.held,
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

func (w *peerWatch) endCount(c *portCount) {
	w.held = c.held
	for route, now := range c.routes {
		p := w.peer(route.to, now.all.ports >= strayPorts)
		p.all.keepPeak(now.all)
		p.sure.keepPeak(now.sure)
	}
}

func (w *peerWatch) record(v *SocketVitals, wholeNamespace bool, listening func(netip.AddrPort) bool) {
	const reuseAlways, reuseOnLoopback = 1, 2
	probed := owntraffic.All()
	var list []Peer
	for to, p := range w.peers {
		use := p.all
		_, ours := probed[to]
		if ours {
			use = p.sure
		}
		stray := use.established == 0 && use.ports < strayPorts && (!wholeNamespace || listening(to) && connect.IsLocal(to.Addr()))
		if p.stuck == 0 && (use.ports == 0 || stray) {
			continue
		}
		list = append(list, Peer{
			Address: to.String(), Ports: use.ports, TimeWait: use.timeWait, Established: use.established,
			Reusable: w.reuse == reuseAlways || w.reuse == reuseOnLoopback && to.Addr().IsLoopback(),
			Stuck:    p.stuck, MaxRetransmits: p.maxRetransmits, Probed: ours,
		})
	}
	v.EphemeralPorts = w.ports.Count
	v.Peers = worstFirst(list, func(p Peer) ([3]int64, string) {
		// A destination that takes a good part of the ports must not be pushed out by stuck ones.
		return [3]int64{int64(p.Ports * 4 / max(w.ports.Count, 1)), int64(p.Stuck), int64(p.Ports)}, p.Address
	})
}

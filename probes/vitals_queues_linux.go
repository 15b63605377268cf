package probes

import (
	"net/netip"

	"podtriage/probes/internal/connect"
	"podtriage/probes/internal/owntraffic"
	"podtriage/probes/internal/procfs"
	"podtriage/probes/internal/sockdiag"
)

// queueWatch follows the accept queues. The namespace's counter says that a queue overflowed; each
// listener's own count of drops, which has other causes too, says which.
type queueWatch struct {
	round      int
	queues     map[netip.AddrPort]*acceptQueue
	drops      map[uint64]uint32 // by socket: with SO_REUSEPORT an address has several
	listening  map[netip.AddrPort]bool
	maxBacklog int

	counted                       bool
	firstOverflows, lastOverflows int64
	firstOwn                      map[netip.AddrPort]owntraffic.Use
	own                           map[netip.AddrPort]owntraffic.Use // to local addresses, since the start
	local                         map[netip.Addr]bool
}

type acceptQueue struct {
	ListenQueue
	drops            int64
	round, fullRound int
}

func newQueueWatch() queueWatch {
	w := queueWatch{
		queues: map[netip.AddrPort]*acceptQueue{}, drops: map[uint64]uint32{}, listening: map[netip.AddrPort]bool{},
		maxBacklog: sysctlNumber("net/core/somaxconn"), firstOwn: owntraffic.All(),
		own: map[netip.AddrPort]owntraffic.Use{}, local: map[netip.Addr]bool{},
	}
	first, err := procfs.Default.Self().ListenOverflows()
	w.firstOverflows, w.lastOverflows, w.counted = first, first, err == nil
	return w
}

func (w *queueWatch) begin() { w.round++ }

func (w *queueWatch) add(s sockdiag.Socket, apps bool) {
	if len(w.listening) < 1<<16 {
		w.listening[anyAddress(s.Local)] = true
	}
	before, known := w.drops[s.Cookie]
	if !apps || !known && len(w.drops) >= maxFollowedSockets {
		return
	}
	q := w.queues[s.Local]
	if q == nil {
		q = &acceptQueue{ListenQueue: ListenQueue{Address: s.Local.String()}}
		w.queues[s.Local] = q
	}
	w.drops[s.Cookie] = s.Drops
	q.LifetimeDrops += int64(s.Drops - before)
	if known || w.round > 1 {
		q.drops += int64(s.Drops - before)
	}
	q.Backlog, q.PeakQueued = s.Backlog, max(q.PeakQueued, s.Queued)
	if q.round != w.round {
		q.round, q.Samples = w.round, q.Samples+1
	}
	if s.Queued > s.Backlog && q.fullRound != w.round { // the kernel admits one more than the backlog
		q.fullRound, q.FullSamples = w.round, q.FullSamples+1
	}
}

// anyAddress spells both families' wildcard one way, as a listener on [::] takes IPv4 too.
func anyAddress(local netip.AddrPort) netip.AddrPort {
	if local.Addr().IsUnspecified() {
		return netip.AddrPortFrom(netip.Addr{}, local.Port())
	}
	return local
}

// accepts reports whether a connection with this local end came in through a listener.
func (w *queueWatch) accepts(local netip.AddrPort) bool {
	return w.listening[netip.AddrPortFrom(netip.Addr{}, local.Port())] || w.listening[local]
}

func (w *queueWatch) readCounter() {
	if now, err := procfs.Default.Self().ListenOverflows(); err == nil {
		w.lastOverflows = now
	} else {
		w.counted = false
	}
}

// settleOwn bounds, for each local destination, the SYNs of ours that a queue can have dropped.
func (w *queueWatch) settleOwn(eachOwnConnect func(func(sockdiag.Socket)) error) error {
	uses := w.localUses()
	if len(uses) == 0 {
		return nil
	}
	inProgress := map[netip.AddrPort]int64{}
	err := eachOwnConnect(func(s sockdiag.Socket) {
		if _, ok := uses[s.Remote]; ok {
			inProgress[s.Remote] += int64(s.Retransmits) + 1
		}
	})
	for to, use := range w.localUses() { // afresh, for the attempts that ended meanwhile
		use.Unanswered += inProgress[to] - w.firstOwn[to].Unanswered
		w.own[to] = use
	}
	return err
}

func (w *queueWatch) localUses() map[netip.AddrPort]owntraffic.Use {
	uses := owntraffic.All()
	for to := range uses {
		if _, known := w.local[to.Addr()]; !known {
			w.local[to.Addr()] = connect.IsLocal(to.Addr())
		}
		if !w.local[to.Addr()] {
			delete(uses, to)
		}
	}
	return uses
}

// ownAt sums our traffic to a listener, or with the zero address to all.
func (w *queueWatch) ownAt(listener netip.AddrPort) (sum owntraffic.Use) {
	for to, use := range w.own {
		if listener.Port() == 0 || to == listener || to.Port() == listener.Port() && (listener.Addr().IsUnspecified() || to.Addr().IsUnspecified()) {
			sum.Unanswered += use.Unanswered
			sum.Whole = sum.Whole || use.Whole
		}
	}
	return sum
}

// splitOverflows gives the others' part and ours.
func splitOverflows(all int64, own owntraffic.Use) (others, ours int64) {
	if own.Whole {
		return 0, all // a dropped ACK overflows too, and leaves us no trace to count
	}
	ours = min(all, own.Unanswered)
	return all - ours, ours
}

func (w *queueWatch) record(v *SocketVitals, wholeNamespace bool) {
	total, placed := w.lastOverflows-w.firstOverflows, int64(0)
	var list []ListenQueue
	for address, q := range w.queues {
		overflows := min(q.drops, total)
		if !w.counted && q.FullSamples > 0 {
			overflows = q.drops
		}
		entry, own := q.ListenQueue, w.ownAt(address)
		entry.OwnLoad = own.Whole
		entry.Overflows, entry.OwnOverflows = splitOverflows(overflows, own)
		list, placed = append(list, entry), placed+overflows
	}
	v.Listeners = worstFirst(list, func(q ListenQueue) ([3]int64, string) {
		return [3]int64{q.Overflows, int64(q.FullSamples), q.OwnOverflows}, q.Address
	})
	v.MaxBacklog = w.maxBacklog
	if w.counted {
		v.Overflows = &total
	}
	if w.counted && wholeNamespace && placed == 0 {
		v.UnplacedOverflows, _ = splitOverflows(total, w.ownAt(netip.AddrPort{}))
	}
}

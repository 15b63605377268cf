package app

import (
	"net/netip"

	"podtriage/probes/internal/kernel/owntraffic"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/kernel/sockdiag"
	"podtriage/probes/internal/shared/netscope"
	"podtriage/probes/record"
)

// queueTracker follows the accept queues. The namespace's counter says that a queue overflowed; each
// listener's own count of drops, which has other causes too, says which.
type queueTracker struct {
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
	record.ListenQueue
	drops            int64
	round, fullRound int
}

func newQueueTracker() queueTracker {
	t := queueTracker{
		queues: map[netip.AddrPort]*acceptQueue{}, drops: map[uint64]uint32{}, listening: map[netip.AddrPort]bool{},
		maxBacklog: sysctlNumber("net/core/somaxconn"), firstOwn: owntraffic.All(),
		own: map[netip.AddrPort]owntraffic.Use{}, local: map[netip.Addr]bool{},
	}
	first, err := procfs.Default.Self().TCPCounters()
	t.firstOverflows = first.ListenOverflows
	t.lastOverflows = first.ListenOverflows
	t.counted = err == nil
	return t
}

func (t *queueTracker) begin() { t.round++ }

func (t *queueTracker) add(s sockdiag.Socket, apps bool) {
	if len(t.listening) < 1<<16 {
		t.listening[anyAddress(s.Local)] = true
	}
	before, known := t.drops[s.Cookie]
	if !apps || !known && len(t.drops) >= maxFollowedSockets {
		return
	}
	q := t.queues[s.Local]
	if q == nil {
		q = &acceptQueue{ListenQueue: record.ListenQueue{Address: s.Local.String()}}
		t.queues[s.Local] = q
	}
	t.drops[s.Cookie] = s.Drops
	q.LifetimeDrops += int64(s.Drops - before)
	if known || t.round > 1 {
		q.drops += int64(s.Drops - before)
	}
	q.Backlog, q.PeakQueued = s.Backlog, max(q.PeakQueued, s.Queued)
	if q.round != t.round {
		q.round, q.Samples = t.round, q.Samples+1
	}
	if !s.Coarse && s.Queued > s.Backlog && q.fullRound != t.round { // the kernel admits one more than the backlog
		q.fullRound, q.FullSamples = t.round, q.FullSamples+1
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
func (t *queueTracker) accepts(local netip.AddrPort) bool {
	return t.listening[netip.AddrPortFrom(netip.Addr{}, local.Port())] || t.listening[local]
}

// end finishes a listing. It takes the namespace's overflow counter, and works out how many of our own SYNs each local
// listener can have dropped at most.
func (t *queueTracker) end(overflows int64, counted bool, ownConnects []sockdiag.Socket) {
	t.counted = t.counted && counted
	if counted {
		t.lastOverflows = overflows
	}
	inProgress := map[netip.AddrPort]int64{}
	for _, s := range ownConnects {
		inProgress[s.Remote] += int64(s.Retransmits) + 1
	}
	for to, use := range t.localUses() {
		use.Unanswered += inProgress[to] - t.firstOwn[to].Unanswered
		t.own[to] = use
	}
}

func (t *queueTracker) localUses() map[netip.AddrPort]owntraffic.Use {
	uses := owntraffic.All()
	for to := range uses {
		if _, known := t.local[to.Addr()]; !known {
			t.local[to.Addr()] = netscope.IsLocal(to.Addr())
		}
		if !t.local[to.Addr()] {
			delete(uses, to)
		}
	}
	return uses
}

// ownAt sums our traffic to a listener, or with the zero address to all.
func (t *queueTracker) ownAt(listener netip.AddrPort) (sum owntraffic.Use) {
	for to, use := range t.own {
		if listener.Port() == 0 || to == listener ||
			to.Port() == listener.Port() && (listener.Addr().IsUnspecified() || to.Addr().IsUnspecified()) {
			sum.Unanswered += use.Unanswered
			sum.Whole = sum.Whole || use.Whole
		}
	}
	return sum
}

// splitOverflows divides accept queue overflows into those of other clients and those that podtriage caused.
func splitOverflows(all int64, own owntraffic.Use) (others, ours int64) {
	if own.Whole {
		return 0, all // a dropped ACK overflows too, and leaves us no trace to count
	}
	ours = min(all, own.Unanswered)
	return all - ours, ours
}

func (t *queueTracker) record(v *record.SocketVitals, wholeNamespace bool) {
	total, placed := t.lastOverflows-t.firstOverflows, int64(0)
	if v.Coarse && total > 0 {
		t.blameLongestQueue(total)
	}
	var list []record.ListenQueue
	for address, q := range t.queues {
		overflows := min(q.drops, total)
		if !t.counted && q.FullSamples > 0 {
			overflows = q.drops
		}
		entry, own := q.ListenQueue, t.ownAt(address)
		entry.OwnLoad = own.Whole
		entry.Overflows, entry.OwnOverflows = splitOverflows(overflows, own)
		list, placed = append(list, entry), placed+overflows
	}
	v.Listeners = worstFirst(list, func(q record.ListenQueue) ([3]int64, string) {
		return [3]int64{q.Overflows, int64(q.FullSamples), q.OwnOverflows}, q.Address
	})
	v.MaxBacklog = t.maxBacklog
	if t.counted {
		v.Overflows = &total
	}
	if t.counted && wholeNamespace && placed == 0 {
		v.UnplacedOverflows, _ = splitOverflows(total, t.ownAt(netip.AddrPort{}))
	}
}

// blameLongestQueue stands in for the listeners' own counts of drops, where those cannot be read.
func (t *queueTracker) blameLongestQueue(overflows int64) {
	var longest *acceptQueue
	for _, q := range t.queues {
		q.drops = 0
		if longest == nil || q.PeakQueued > longest.PeakQueued {
			longest = q
		}
	}
	if longest != nil && longest.PeakQueued > 0 {
		longest.drops = overflows
		longest.Backlog = longest.PeakQueued - 1
	}
}

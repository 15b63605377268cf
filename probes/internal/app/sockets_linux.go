package app

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"podtriage/internal/method"
	"podtriage/internal/safetext"
	"podtriage/probes/internal/app/threads"
	"podtriage/probes/internal/app/waits"
	"podtriage/probes/internal/kernel/owntraffic"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/kernel/sockdiag"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/environments"
	"podtriage/probes/record"
)

// Bounds on what is followed, and on what is reported.
const (
	maxFollowedSockets = 4096 // listeners, destinations, and connects in progress, each
	maxListedSockets   = 16   // listeners and peers, each
)

const (
	// liveStates is all that each listing needs. Closed connections can outnumber them a hundred
	// times, and are listed only to count ports.
	liveStates = sockdiag.Listen | sockdiag.Established | sockdiag.SynSent | sockdiag.CloseWait
	dnsPort    = 53
)

// socketTracker follows the sockets of our network namespace, which in a pod is the app's.
// One listing serves the accept queues, the connects, the ports and the waits.
type socketTracker struct {
	lister                      sockdiag.Lister
	otherNetwork, sharedNetwork bool // as in Vitals
	owners                      owners
	holders                     peerHolders
	services                    map[netip.Addr]string

	err        error
	queues     queueTracker
	peers      peerTracker
	waits      *waits.Tracker
	tally      waits.Tally
	onMoment   func(*waits.Moment)
	queued     bool // the app's requests queued at the last listing
	samples    int
	lastSample time.Time
	longestGap time.Duration
}

// listing is the state of one pass over the sockets.
type listing struct {
	at          time.Time
	ports       *portCount // nil unless closed connections are listed too
	ownConnects []sockdiag.Socket
}

func newSocketTracker(in *run.Inputs, processes *processTracker) *socketTracker {
	t := &socketTracker{
		lister: sockdiag.Lister{Details: true}, owners: newOwners(processes), services: environments.ServicesByAddress(in),
		queues: newQueueTracker(), peers: newPeerTracker(), waits: waits.New(cmp.Or(in.Options.Slow, method.DefaultSlow)),
		holders: newPeerHolders(in),
	}
	if processes == nil {
		t.sharedNetwork = in.Place.HostNetwork || in.App == nil && !in.Place.InPod
		return t
	}
	same, err := procfs.Default.Process(processes.pid).SharesNetwork(procfs.Default.Self())
	t.otherNetwork = err == nil && !same
	if !processes.inPod || in.Place.HostNetwork {
		t.owners.onHost, t.owners.appUID = true, uint32(in.App.UID)
		t.waits.OnHost = true
		// Without access to its files the app is known by its user, and root is everyone's.
		t.sharedNetwork = !t.otherNetwork && !in.App.Readable && in.App.UID == 0
	}
	return t
}

// queuedNow is false once the last listing is too old to tell.
func (t *socketTracker) queuedNow() bool { return t.queued && time.Since(t.lastSample) < 2*socketTick }

func (t *socketTracker) cannotSeePodSockets() bool { return t.otherNetwork || t.sharedNetwork }

func (t *socketTracker) readLive(ctx context.Context) { t.read(ctx, false) }
func (t *socketTracker) readAll(ctx context.Context)  { t.read(ctx, true) }

// readListeners keeps the accept queues up to date when there are too many connections to list often.
func (t *socketTracker) readListeners(ctx context.Context) {
	t.queues.begin()
	err := t.lister.Each(ctx, sockdiag.Listen, func(s sockdiag.Socket) {
		t.queues.add(s, t.owners.of(s.Inode, s.UID, false) == thePod)
	})
	counters, countersErr := procfs.Default.Self().TCPCounters()
	t.queues.end(counters.ListenOverflows, err == nil && countersErr == nil, nil)
}

// read lists the sockets once. The kernel lists listeners before connects, so each SYN of ours that
// a listener has dropped is then either still in progress, or in owntraffic.
func (t *socketTracker) read(ctx context.Context, countPorts bool) {
	l := &listing{at: time.Now()}
	if t.samples > 0 {
		t.longestGap = max(t.longestGap, l.at.Sub(t.lastSample))
	}
	t.samples, t.lastSample = t.samples+1, l.at
	states := liveStates
	if countPorts {
		states |= sockdiag.Connected
		l.ports = t.peers.beginCount()
	}
	t.queues.begin()
	t.peers.beginConnects()
	t.waits.Begin(l.at)

	t.err = cmp.Or(t.owners.begin(), t.lister.Each(ctx, states, func(s sockdiag.Socket) { t.add(l, s) }))
	if t.err != nil {
		return
	}
	counters, countersErr := procfs.Default.Self().TCPCounters()
	t.queues.end(counters.ListenOverflows, countersErr == nil, l.ownConnects)
	if countPorts {
		t.peers.endCount(l.ports)
	}
	t.holders.end(&t.owners, l.at)
	t.addUnixListeners()
	t.addLookups()
	var podCounters *waits.Counters
	if countersErr == nil && !t.owners.onHost {
		podCounters = &waits.Counters{TCP: counters, Own: owntraffic.Totals()}
	}
	moment := t.waits.End(podCounters)
	t.tally.Add(moment)
	t.onMoment(moment)
	t.queued = moment.Queued()
}

func (t *socketTracker) add(l *listing, s sockdiag.Socket) {
	carriesData := s.State&(sockdiag.Established|sockdiag.CloseWait) != 0
	switch {
	case s.State == sockdiag.Listen:
		apps := t.owners.of(s.Inode, s.UID, false) == thePod
		t.queues.add(s, apps)
		if apps {
			t.waits.AddListener(s.Local, t.owners.isForeign(s.Inode))
			t.waits.SetUser(s.Local, s.UID)
		}
	case s.State != sockdiag.SynSent && t.queues.accepts(s.Local):
		if carriesData {
			t.waits.AddInbound(s)
		}
	case s.Inode != 0:
		t.addOutbound(l, s, carriesData)
	case l.ports != nil && t.peers.isEphemeral(s.Local.Port()):
		l.ports.add(s)
	}
}

func (t *socketTracker) addOutbound(l *listing, s sockdiag.Socket, carriesData bool) {
	probed := owntraffic.Tried(s.Remote)
	// Our own sockets that carry data are known by their ports.
	likeOurs := probed && (s.Info.Sent == 0 || owntraffic.Opened(s.Local))
	owner := t.owners.of(s.Inode, s.UID, likeOurs)
	mayBeApps := owner == thePod || owner == undecided
	if s.State == sockdiag.SynSent && mayBeApps {
		if since, stuck := t.peers.addConnect(s, l.at, owner == thePod); stuck {
			t.waits.AddConnecting(s.Remote, since)
		}
	}
	if s.State == sockdiag.SynSent && probed && (owner == podtriage || owner == undecided) {
		l.ownConnects = append(l.ownConnects, s)
	}
	if !t.peers.isEphemeral(s.Local.Port()) {
		return
	}
	if l.ports != nil && (owner == thePod || owner == undecided && !t.owners.onHost) {
		l.ports.add(s)
	}
	switch {
	case !carriesData:
	case owner == another:
		t.waits.AddOutsider(s)
	default:
		t.waits.AddOutbound(s, owner == thePod)
		if owner == thePod {
			t.holders.add(s)
		}
	}
}

// addUnixListeners and addLookups pass over a table that a sandbox lacks: the rest still holds.
func (t *socketTracker) addUnixListeners() {
	listeners, _ := procfs.Default.Self().UnixListeners()
	for _, listener := range listeners {
		inUse := listener.Queued > 0 || len(listener.Accepted) > 0
		if inUse && (!t.owners.onHost || t.owners.apps[listener.Inode]) {
			t.waits.AddUnix(listener, t.owners.isForeign(listener.Inode))
		}
	}
}

func (t *socketTracker) addLookups() {
	sockets, _ := procfs.Default.Self().UDPSockets()
	for _, s := range sockets {
		if port := s.Remote.Port(); port == dnsPort || port == 0 {
			t.waits.AddLookup(s, t.owners.of(s.Inode, s.UID, port == 0 || owntraffic.Opened(s.Local)) == thePod)
		}
	}
}

func (t *socketTracker) record(v *record.Vitals) {
	v.OtherNetwork, v.SharedNetwork = t.otherNetwork, t.sharedNetwork
	if t.cannotSeePodSockets() {
		return
	}
	if t.err != nil {
		v.SocketError = safetext.Escape(t.err.Error())
		return
	}
	v.Sockets = &record.SocketVitals{Samples: t.samples, LongestGapMS: run.Millis(max(t.longestGap, time.Since(t.lastSample)))}
	v.Sockets.Coarse = t.lister.Coarse()
	t.queues.record(v.Sockets, !t.owners.onHost)
	t.peers.record(v.Sockets, !t.owners.onHost, t.queues.accepts)
	v.Waits = t.tally.Record(t.peerFacts)
	v.Slices = t.slicesSince(time.Time{})
}

func (t *socketTracker) slicesSince(start time.Time) *record.Slices {
	var pending []threads.Span
	if processes := t.owners.processes; processes != nil {
		pending = processes.threads.PendingSpans()
	}
	return t.waits.Slices(start, t.peerFacts, pending)
}

func (t *socketTracker) peerFacts(peer netip.AddrPort) (service string, foreign bool) {
	return t.services[peer.Addr()], t.holders.isForeign(peer)
}

func sysctlNumber(path string) int {
	text, _ := procfs.Default.Sysctl(path)
	n, _ := strconv.Atoi(text) // 0 stands for not known
	return n
}

// worstFirst sorts by falling keys, then by address, and cuts the list to its bound.
func worstFirst[T any](list []T, keys func(T) ([3]int64, string)) []T {
	slices.SortStableFunc(list, func(a, b T) int {
		keysA, addressA := keys(a)
		keysB, addressB := keys(b)
		return cmp.Or(slices.Compare(keysB[:], keysA[:]), cmp.Compare(addressA, addressB))
	})
	return slices.Clone(list[:min(len(list), maxListedSockets)])
}

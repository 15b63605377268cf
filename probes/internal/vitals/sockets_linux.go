package vitals

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/kernel/sockdiag"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// Bounds on what is followed, and on what is reported.
const (
	maxFollowedSockets = 4096 // listeners, destinations, and connects in progress, each
	maxListedSockets   = 16   // listeners and peers, each
)

// socketTracker follows the TCP sockets of our network namespace, which in a pod is the app's.
type socketTracker struct {
	lister                      sockdiag.Lister
	otherNetwork, sharedNetwork bool // as in Vitals
	// processes is set where the namespace is a whole host's, so that other programs' sockets must be left out.
	processes    *processTracker
	appUID       int
	ours, theirs map[uint32]bool // inodes; theirs is nil if the app's cannot be read

	queuesErr, connectsErr, peersErr error
	queues                           queueTracker
	peers                            peerTracker
	samples                          int
	lastSample                       time.Time
	longestGap                       time.Duration
}

func newSocketTracker(in *run.Inputs, processes *processTracker) *socketTracker {
	t := &socketTracker{queues: newQueueTracker(), peers: newPeerTracker()}
	if processes == nil {
		t.sharedNetwork = in.Place.HostNetwork || in.App == nil && !in.Place.InPod
		return t
	}
	same, err := procfs.Default.Process(processes.pid).SharesNetwork(procfs.Default.Self())
	t.otherNetwork = err == nil && !same
	if !processes.inPod || in.Place.HostNetwork {
		t.processes, t.appUID = processes, in.App.UID
		// Without access to its files the app is known by its user, and root is everyone's.
		t.sharedNetwork = !t.otherNetwork && !in.App.Readable && in.App.UID == 0
	}
	return t
}

func (t *socketTracker) blind() bool { return t.otherNetwork || t.sharedNetwork }

// learnOwners must come before a listing: a socket that is old enough to matter is then known.
func (t *socketTracker) learnOwners() error {
	t.ours = map[uint32]bool{}
	if t.processes != nil {
		t.theirs = map[uint32]bool{}
		for _, stat := range t.processes.family {
			if errors.Is(procfs.Default.Process(stat.PID).AddSockets(t.theirs), os.ErrPermission) {
				t.theirs = nil
				break
			}
		}
	}
	return procfs.Default.Self().AddSockets(t.ours)
}

// isApps judges a socket that a process holds.
func (t *socketTracker) isApps(s sockdiag.Socket) bool {
	switch {
	case t.ours[s.Inode]:
		return false
	case t.processes == nil:
		return true
	case t.theirs == nil:
		return int(s.UID) == t.appUID
	}
	return t.theirs[s.Inode]
}

// readQueues lists the listeners, and then our own connects. The order matters: each SYN of ours
// that a listener has dropped is then either still in progress, or in owntraffic.
func (t *socketTracker) readQueues(ctx context.Context) {
	ownersErr := t.learnOwners()
	t.queues.begin()
	listenErr := t.lister.Each(ctx, sockdiag.Listen, func(s sockdiag.Socket) { t.queues.add(s, t.isApps(s)) })
	t.queues.readCounter()
	t.queuesErr = cmp.Or(ownersErr, listenErr, t.queues.settleOwn(func(visit func(sockdiag.Socket)) error {
		// Any socket that is not surely another's counts as ours: one may be newer than learnOwners.
		return t.eachConnect(ctx, func(s sockdiag.Socket) {
			if t.ours[s.Inode] || s.Retransmits == 0 && int(s.UID) == os.Geteuid() {
				visit(s)
			}
		})
	}))
}

func (t *socketTracker) eachConnect(ctx context.Context, visit func(sockdiag.Socket)) error {
	return t.lister.Each(ctx, sockdiag.SynSent, visit)
}

// readConnects mostly finds none, and so is spared the cost of learning the owners.
func (t *socketTracker) readConnects(ctx context.Context) {
	now := time.Now()
	if t.samples > 0 {
		t.longestGap = max(t.longestGap, now.Sub(t.lastSample))
	}
	t.samples, t.lastSample = t.samples+1, now
	t.peers.beginConnects()
	found := false
	t.connectsErr = t.eachConnect(ctx, func(sockdiag.Socket) { found = true })
	if t.connectsErr != nil || !found {
		return
	}
	t.connectsErr = t.learnOwners()
	if t.connectsErr != nil {
		return
	}
	t.connectsErr = t.eachConnect(ctx, func(s sockdiag.Socket) {
		if t.isApps(s) {
			t.peers.addConnect(s, now)
		}
	})
}

func (t *socketTracker) readPeers(ctx context.Context) {
	t.peersErr = t.learnOwners()
	if t.peersErr != nil {
		return
	}
	count := t.peers.beginCount()
	t.peersErr = t.lister.Each(ctx, sockdiag.Connected, func(s sockdiag.Socket) {
		if t.peers.isEphemeral(s.Local.Port()) && !t.queues.accepts(s.Local) && (s.Inode == 0 || t.isApps(s)) {
			count.add(s)
		}
	})
	t.peers.endCount(count)
}

func (t *socketTracker) record(v *record.Vitals) {
	v.OtherNetwork, v.SharedNetwork = t.otherNetwork, t.sharedNetwork
	if t.blind() {
		return
	}
	if err := cmp.Or(t.queuesErr, t.connectsErr, t.peersErr); err != nil {
		v.SocketError = safetext.Escape(err.Error())
		return
	}
	v.Sockets = &record.SocketVitals{Samples: t.samples, LongestGapMS: run.Millis(t.longestGap)}
	t.queues.record(v.Sockets, t.processes == nil)
	t.peers.record(v.Sockets, t.processes == nil, t.queues.accepts)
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

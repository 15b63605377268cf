package probes

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/procfs"
	"podtriage/probes/internal/sockdiag"
)

// Bounds on what is followed, and on what is reported.
const (
	maxFollowedSockets = 4096 // listeners, destinations, and connects in progress, each
	maxListedSockets   = 16   // listeners and peers, each
)

// socketWatch follows the TCP sockets of our network namespace, which in a pod is the app's.
type socketWatch struct {
	lister                      sockdiag.Lister
	otherNetwork, sharedNetwork bool // as in Vitals
	// app is set where the namespace is a whole host's, so that other programs' sockets must be left out.
	app          *processWatch
	appUID       int
	ours, theirs map[uint32]bool // inodes; theirs is nil if the app's cannot be read

	queuesErr, connectsErr, peersErr error
	queues                           queueWatch
	peers                            peerWatch
	samples                          int
	lastSample                       time.Time
	longestGap                       time.Duration
}

func newSocketWatch(in *inputs, app *processWatch) *socketWatch {
	w := &socketWatch{queues: newQueueWatch(), peers: newPeerWatch()}
	if app == nil {
		w.sharedNetwork = in.place.HostNetwork || in.app == nil && !in.place.InPod
		return w
	}
	same, err := procfs.Default.Process(app.pid).SharesNetwork(procfs.Default.Self())
	w.otherNetwork = err == nil && !same
	if !app.inPod || in.place.HostNetwork {
		w.app, w.appUID = app, in.app.UID
		// Without access to its files the app is known by its user, and root is everyone's.
		w.sharedNetwork = !w.otherNetwork && !in.app.Readable && in.app.UID == 0
	}
	return w
}

func (w *socketWatch) blind() bool { return w.otherNetwork || w.sharedNetwork }

// learnOwners must come before a listing: a socket that is old enough to matter is then known.
func (w *socketWatch) learnOwners() error {
	w.ours = map[uint32]bool{}
	if w.app != nil {
		w.theirs = map[uint32]bool{}
		for _, stat := range w.app.family {
			if errors.Is(procfs.Default.Process(stat.PID).AddSockets(w.theirs), os.ErrPermission) {
				w.theirs = nil
				break
			}
		}
	}
	return procfs.Default.Self().AddSockets(w.ours)
}

// isApps judges a socket that a process holds.
func (w *socketWatch) isApps(s sockdiag.Socket) bool {
	switch {
	case w.ours[s.Inode]:
		return false
	case w.app == nil:
		return true
	case w.theirs == nil:
		return int(s.UID) == w.appUID
	}
	return w.theirs[s.Inode]
}

// readQueues lists the listeners, and then our own connects. The order matters: each SYN of ours
// that a listener has dropped is then either still in progress, or in owntraffic.
func (w *socketWatch) readQueues(ctx context.Context) {
	ownersErr := w.learnOwners()
	w.queues.begin()
	listenErr := w.lister.Each(ctx, sockdiag.Listen, func(s sockdiag.Socket) { w.queues.add(s, w.isApps(s)) })
	w.queues.readCounter()
	w.queuesErr = cmp.Or(ownersErr, listenErr, w.queues.settleOwn(func(visit func(sockdiag.Socket)) error {
		// Any socket that is not surely another's counts as ours: one may be newer than learnOwners.
		return w.eachConnect(ctx, func(s sockdiag.Socket) {
			if w.ours[s.Inode] || s.Retransmits == 0 && int(s.UID) == os.Geteuid() {
				visit(s)
			}
		})
	}))
}

func (w *socketWatch) eachConnect(ctx context.Context, visit func(sockdiag.Socket)) error {
	return w.lister.Each(ctx, sockdiag.SynSent, visit)
}

// readConnects mostly finds none, and so is spared the cost of learning the owners.
func (w *socketWatch) readConnects(ctx context.Context) {
	now := time.Now()
	if w.samples > 0 {
		w.longestGap = max(w.longestGap, now.Sub(w.lastSample))
	}
	w.samples, w.lastSample = w.samples+1, now
	w.peers.beginConnects()
	found := false
	if w.connectsErr = w.eachConnect(ctx, func(sockdiag.Socket) { found = true }); w.connectsErr != nil || !found {
		return
	}
	if w.connectsErr = w.learnOwners(); w.connectsErr != nil {
		return
	}
	w.connectsErr = w.eachConnect(ctx, func(s sockdiag.Socket) {
		if w.isApps(s) {
			w.peers.addConnect(s, now)
		}
	})
}

func (w *socketWatch) readPeers(ctx context.Context) {
	if w.peersErr = w.learnOwners(); w.peersErr != nil {
		return
	}
	count := w.peers.beginCount()
	w.peersErr = w.lister.Each(ctx, sockdiag.Connected, func(s sockdiag.Socket) {
		if w.peers.isEphemeral(s.Local.Port()) && !w.queues.accepts(s.Local) && (s.Inode == 0 || w.isApps(s)) {
			count.add(s)
		}
	})
	w.peers.endCount(count)
}

func (w *socketWatch) record(v *Vitals) {
	if v.OtherNetwork, v.SharedNetwork = w.otherNetwork, w.sharedNetwork; w.blind() {
		return
	}
	if err := cmp.Or(w.queuesErr, w.connectsErr, w.peersErr); err != nil {
		v.SocketError = safetext.Escape(err.Error())
		return
	}
	v.Sockets = &SocketVitals{Samples: w.samples, LongestGapMS: millis(w.longestGap)}
	w.queues.record(v.Sockets, w.app == nil)
	w.peers.record(v.Sockets, w.app == nil, w.queues.accepts)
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

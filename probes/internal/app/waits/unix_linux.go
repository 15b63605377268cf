package waits

import (
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/kernel/procfs"
)

// unixTracker follows the queues of Unix listeners. The kernel keeps no times for them, so the age
// of a queue is worked out from how many connections have left it.
type unixTracker struct {
	listed []unixListener
	queues map[uint32]*unixQueue // by the listener's inode
}

type unixListener struct {
	procfs.UnixListener
	foreign bool
}

type unixQueue struct {
	accepted map[uint32]bool
	// ahead counts the connections that were queued at the time marked, and still are.
	marked time.Time
	ahead  int
}

// AddUnix adds a Unix listener to the listing.
func (t *Tracker) AddUnix(listener procfs.UnixListener, foreign bool) {
	if len(t.unix.listed) < maxAddresses {
		t.unix.listed = append(t.unix.listed, unixListener{listener, foreign})
	}
}

func (t *unixTracker) addTo(m *Moment, now time.Time) {
	queues := map[uint32]*unixQueue{}
	for _, listener := range t.listed {
		if listener.Queued == 0 && len(listener.Accepted) == 0 {
			continue
		}
		q := t.queues[listener.Inode]
		if q == nil {
			q = &unixQueue{}
		}
		queues[listener.Inode] = q
		q.advance(listener.UnixListener, now)
		m.listeners[safetext.Escape(safetext.MaskText(listener.Path))] = &requests{
			unix: true, foreign: listener.foreign,
			queued: listener.Queued, oldestQueued: now.Sub(q.marked), inProgress: len(listener.Accepted),
		}
	}
	t.listed, t.queues = t.listed[:0], queues
}

func (q *unixQueue) advance(listener procfs.UnixListener, now time.Time) {
	accepted := make(map[uint32]bool, len(listener.Accepted))
	fresh := 0
	for _, inode := range listener.Accepted {
		accepted[inode] = true
		if !q.accepted[inode] {
			fresh++
		}
	}
	q.accepted = accepted
	q.ahead = min(q.ahead-fresh, listener.Queued)
	// When every connection is new, any number of others may have come and gone unseen.
	if q.ahead <= 0 || fresh > 0 && fresh == len(accepted) {
		q.marked, q.ahead = now, listener.Queued
	}
}

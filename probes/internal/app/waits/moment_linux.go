package waits

import (
	"net/netip"
	"time"

	"podtriage/internal/method"
	"podtriage/probes/record"
)

// Moment is one sample: the state of the sockets at that time, and what happened in the Length before it.
type Moment struct {
	proxyPort    uint16
	proxyWaiting int

	Length time.Duration

	listeners map[string]*requests
	peers     map[netip.AddrPort]*dependency
	lookups   []stalledLookup
	// active is the requests that the app has read and is working on.
	active        int
	unsampled     *record.Unsampled
	followedShare float64
}

// Queued reports whether a request waited in a queue of the app's, for longer than is usual.
func (m *Moment) Queued() bool {
	for _, r := range m.listeners {
		if !r.foreign && r.oldestQueued >= method.QueueDelay {
			return true
		}
	}
	return false
}

// requests is one listener in a Moment.
type requests struct {
	unix, foreign bool
	uid           uint32

	queued, unread   int
	oldestQueued     time.Duration
	inProgress, held int
	oldest           time.Duration // of those in progress
	// oldestInDoubt is the age of the oldest request that looks answered and may not be.
	oldestInDoubt time.Duration
	// pending is the requests, read or not, that have waited long enough to be slow.
	pending int

	ended, slow, late int
	slowTime, slowest time.Duration
	abandoned         int
	delivery          delivery
}

// end counts n requests that ended after this wait.
func (r *requests) end(took time.Duration, n int) {
	switch {
	case took >= method.LongPoll:
		r.late += n
	case took >= method.SlowRequest:
		r.slow += n
		r.slowTime += took * time.Duration(n)
		r.slowest = max(r.slowest, took)
	}
}

// dependency is one peer in a Moment.
type dependency struct {
	local bool
	// proxied is set if the app's connections end at a proxy, and proxysOwn counts that proxy's.
	proxied   bool
	proxysOwn int
	// waiting is the connections that wait for an answer; behind, those that a request can be waiting for.
	waiting, behind int
	oldest          time.Duration

	answers       int
	answerTime    time.Duration
	notReading    int
	notReadingFor time.Duration
	delivery      delivery
}

// addAnswer counts n waits that ended after this time, unless it is 0 for unknown.
func (d *dependency) addAnswer(took time.Duration, n int) {
	if took > 0 {
		d.answers += n
		d.answerTime += took * time.Duration(n)
	}
}

// delivery is how the connections of a listener or a peer carried data in a Moment.
type delivery struct {
	open, closeWait int
	segments, lost  int64
	// newSenders and newLossy count each connection once, when it first sends or loses.
	newSenders, newLossy int
	// senders and lossy count those that did so in this Moment.
	senders, lossy int
	overdue, stuck int
	stuckFor       time.Duration
}

package app

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/app/waits"
	"podtriage/probes/internal/kernel/sockdiag"
)

const (
	// While we listen, a close in the pod costs about 12 µs and one elsewhere on the node about 5 µs.
	// Above these rates a second we listen only part of the time, which holds each cost to about 0.5% of a core.
	podCloses, nodeCloses = 400, 1000
	// A node's rate is measured over nodeRateSpan. Inode numbers are dealt out to each CPU in batches,
	// so fewer than inodeSlack say nothing.
	nodeRateSpan, inodeSlack = 2 * time.Second, 8 << 10
	maxPause                 = time.Second
	// maxNoticesAtOnce is more than the socket's buffer holds.
	maxNoticesAtOnce = 512
)

// closeListener hands the pod's closed connections to the tracker. They show those that are too
// short to be sampled, and how the others ended.
type closeListener struct {
	notices *sockdiag.CloseNotices // nil where the kernel refuses them
	tracker *waits.Tracker

	listening bool
	// read is the time up to which notices have been handed on, and listeningSince when listening last began, if later.
	read, listeningSince time.Time
	pausedUntil          time.Time
	node                 socketRate
}

func newCloseListener(tracker *waits.Tracker) *closeListener {
	notices, _ := sockdiag.OpenCloseNotices() // without them, only what the listings show is timed
	return &closeListener{notices: notices, tracker: tracker, read: time.Now()}
}

// poll must be called at every tick, as a notice does not say when it was sent.
func (l *closeListener) poll(context.Context) {
	now := time.Now()
	switch {
	case l.notices == nil:
	case l.listening:
		l.forward(now)
	case !now.Before(l.pausedUntil):
		l.listen(true)
		l.listeningSince = now
	}
}

func (l *closeListener) forward(now time.Time) {
	sockets, dropped := l.notices.Read(maxNoticesAtOnce)
	listened := now.Sub(l.listeningSince)
	closes := float64(len(sockets) + dropped)
	if len(sockets) > 0 {
		l.tracker.AddClosed(waits.Closed{
			Sockets: sockets, From: l.read, At: now.Add(-listened / 2),
			Weight: closes / float64(len(sockets)) * float64(now.Sub(l.read)) / float64(listened),
		})
	}
	l.read, l.listeningSince = now, now
	excess := max(closes/listened.Seconds()/podCloses, l.node.perSecond(now)/nodeCloses)
	if pause := time.Duration(float64(listened) * (excess - 1)); pause > tick {
		l.listen(false)
		l.pausedUntil = now.Add(min(pause, maxPause))
	}
}

func (l *closeListener) listen(on bool) {
	l.listening = l.notices.Listen(on) == nil && on
	l.tracker.ExpectNotices(l.listening)
}

func (l *closeListener) close() {
	if l.notices != nil {
		l.notices.Close()
	}
}

// socketRate estimates how many sockets the whole node opens. A pod sees none of the node's counters,
// but the kernel numbers the inodes of all sockets and pipes in one sequence.
type socketRate struct {
	at    time.Time
	inode uint32
	rate  float64
}

func (r *socketRate) perSecond(now time.Time) float64 {
	if now.Sub(r.at) < nodeRateSpan {
		return r.rate
	}
	inode := nextInode()
	r.rate = 0
	if opened := int32(inode - r.inode); r.inode != 0 && inode != 0 && opened > inodeSlack {
		r.rate = float64(opened) / now.Sub(r.at).Seconds()
	}
	r.at, r.inode = now, inode
	return r.rate
}

// nextInode is 0 if no socket can be opened.
func nextInode() uint32 {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat)
	return uint32(stat.Ino)
}

package waits

import (
	"net/netip"
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/kernel/procfs"
)

// lookupTracker follows the app's sockets to DNS servers. A resolver library opens one for a lookup
// and closes it on the answer, so one that lasts is waiting.
type lookupTracker struct{ open map[uint32]*lookup }

type lookup struct {
	server      netip.AddrPort
	first, last time.Time
	old, apps   bool
	counted     bool
}

type stalledLookup struct {
	server netip.AddrPort
	took   time.Duration
	// isNew is set the first time that a lookup is reported, and ended the last time.
	isNew, ended bool
}

// endedLikeMusl recognizes a DNS lookup on an unconnected UDP socket, as musl uses. Other programs have such sockets too, so
// it counts only if it closed at musl's retry interval or timeout.
func (l *lookup) endedLikeMusl(now time.Time) bool {
	const retryAfter, giveUpAfter, unseenStart = 2500 * time.Millisecond, 5 * time.Second, 500 * time.Millisecond
	lasted := func(d time.Duration) bool { return l.last.Sub(l.first) <= d && d <= now.Sub(l.first)+unseenStart }
	return !l.old && (lasted(retryAfter) || lasted(giveUpAfter))
}

// AddLookup adds a socket to a DNS server, or one with no peer. apps is false unless it is surely not ours.
func (t *Tracker) AddLookup(s procfs.UDPSocket, apps bool) {
	if t.lookups.open == nil {
		t.lookups.open = map[uint32]*lookup{}
	}
	l := t.lookups.open[s.Inode]
	if l == nil && len(t.lookups.open) < maxFollowed {
		l = &lookup{first: t.now, old: t.round == 1}
		if s.Remote.Port() != 0 {
			l.server = s.Remote
		}
		t.lookups.open[s.Inode] = l
	}
	if l != nil {
		l.last, l.apps = t.now, apps
	}
}

func (t *lookupTracker) addTo(m *Moment, rec *recorder, now time.Time) {
	for inode, l := range t.open {
		ended := !l.last.Equal(now)
		if ended {
			delete(t.open, inode)
		}
		took := l.last.Sub(l.first)
		// Proxies keep one socket open for good, so an old one counts only once it has closed.
		isLookup := ended || !l.old
		if l.server.Port() == 0 {
			isLookup = ended && l.endedLikeMusl(now)
		}
		if l.apps && ended && isLookup {
			l.add(rec)
		}
		if l.apps && took >= method.StalledLookup && isLookup {
			m.lookups = append(m.lookups, stalledLookup{server: l.server, took: took, isNew: !l.counted, ended: ended})
			l.counted = true
		}
	}
}

// add records the lookup, assuming that it began and ended halfway between two listings.
func (l *lookup) add(rec *recorder) {
	margin := rec.slice.length() / 2
	rec.AddInterval(key{accountFor(rec.resolvers, l.server), lookups}, l.first.Add(-margin), l.last.Add(margin), 1)
}

func (t *lookupTracker) recordOpen(rec *recorder) {
	for _, l := range t.open {
		if l.apps && !l.old && l.server.Port() != 0 && l.last.Sub(l.first) < method.LongPoll {
			l.add(rec)
		}
	}
}

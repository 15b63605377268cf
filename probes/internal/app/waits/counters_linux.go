package waits

import (
	"time"

	"podtriage/probes/internal/kernel/owntraffic"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/record"
)

// Counters is the pod's network counters and our own connects, read just after a listing.
type Counters struct {
	TCP procfs.TCPCounters
	Own owntraffic.Connects
	// Lag is the time from the start of the listing until they were read.
	Lag time.Duration
}

// maxLag is a small part of the time between two listings.
const maxLag = 10 * time.Millisecond

// sampled is the part of the counters' change that the followed connections account for.
type sampled struct{ accepted, connected, segments, lost int64 }

// counterTracker finds what happened on connections that no sample saw.
type counterTracker struct {
	before *Counters
	// surplus is the segments of the last moment that no followed connection or close accounts for.
	surplus int64
	lagged  bool
}

// addTo leaves its figures signed: a connection may reach the counters one sample before it is listed.
func (t *counterTracker) addTo(m *Moment, now Counters, seen sampled, vanished []*requests) {
	before := t.before
	t.before = &now
	if before == nil {
		m.unsampled = &record.Unsampled{}
		return
	}
	connects := appConnects(now) - appConnects(*before)
	failed := failedConnects(now) - failedConnects(*before)
	m.unsampled = &record.Unsampled{
		Accepted:       now.TCP.PassiveOpens - before.TCP.PassiveOpens - seen.accepted,
		Connects:       connects,
		Failed:         failed,
		ShortConnects:  connects - failed - seen.connected,
		Segments:       now.TCP.DataSent - before.TCP.DataSent - seen.segments,
		SYNRetransmits: now.TCP.SYNRetransmits - before.TCP.SYNRetransmits,
		Retransmitted:  lostSegments(now.TCP) - lostSegments(before.TCP) - seen.lost,
	}
	// Many servers close at once when their client hangs up, so CLOSE_WAIT never shows. Each close
	// sends one FIN. If the pod sent no more than that, none of these requests was answered.
	// The counters are read after the listing, so an answer may have been counted a moment early.
	surplus := m.unsampled.Segments - int64(len(vanished))
	if m.followedShare == 1 && surplus <= 0 && (t.surplus <= 0 || !t.lagged) {
		for _, r := range vanished {
			r.abandoned++
		}
	}
	t.surplus, t.lagged = surplus, now.Lag > maxLag
}

func appConnects(c Counters) int64 { return c.TCP.ActiveOpens - c.Own.Started }

func failedConnects(c Counters) int64 {
	return c.TCP.AttemptFails - c.TCP.EmbryonicResets - c.Own.Failed
}

func lostSegments(c procfs.TCPCounters) int64 { return c.Retransmits - c.SYNRetransmits - c.Needless }

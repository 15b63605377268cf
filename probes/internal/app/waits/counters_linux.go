package waits

import (
	"podtriage/probes/internal/kernel/owntraffic"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/record"
)

// Counters is the pod's network counters and our own connects, read just after a listing.
type Counters struct {
	TCP procfs.TCPCounters
	Own owntraffic.Connects
}

// sampled is the part of the counters' change that the followed connections account for.
type sampled struct{ accepted, connected, segments, lost int64 }

// counterTracker finds what happened on connections that no sample saw.
type counterTracker struct{ before *Counters }

// addTo sets the Moment's unsampled traffic. Figures may be negative: a connection can reach the counters one sample before
// it is listed.
func (t *counterTracker) addTo(m *Moment, now Counters, seen sampled) {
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
}

func appConnects(c Counters) int64 { return c.TCP.ActiveOpens - c.Own.Started }

func failedConnects(c Counters) int64 {
	return c.TCP.AttemptFails - c.TCP.EmbryonicResets - c.Own.Failed
}

func lostSegments(c procfs.TCPCounters) int64 { return c.Retransmits - c.SYNRetransmits - c.Needless }

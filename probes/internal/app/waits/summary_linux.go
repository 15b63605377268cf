package waits

import (
	"time"

	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// Summary is a Moment in a few figures.
type Summary struct {
	// Row has the lanes that sockets show.
	Row record.TimelineRow
	// OldestQueued and Oldest are the ages of requests. Pending counts those that are slow by now.
	OldestQueued, Oldest time.Duration
	Pending              int
	Segments             int64
	// Undelivered is the longest that a peer has left data unacknowledged or unread.
	Undelivered   time.Duration
	StalledLookup time.Duration
}

// Summary condenses the Moment. It uses the busiest listener, since behind a proxy in the pod each request shows on two.
func (m *Moment) Summary() Summary {
	var g Summary
	row := &g.Row
	count := func(segments, lost int64) {
		g.Segments += segments
		row.Retransmits += lost
	}
	for _, r := range m.listeners {
		row.Queued = max(row.Queued, r.queued)
		row.InProgress = max(row.InProgress, r.inProgress)
		row.Abandoned = max(row.Abandoned, r.abandoned)
		g.OldestQueued = max(g.OldestQueued, r.oldestQueued)
		g.Oldest = max(g.Oldest, r.oldest, r.oldestQueued)
		g.Pending = max(g.Pending, r.pending)
		count(r.delivery.segments, r.delivery.lost)
	}
	for address, d := range m.peers {
		g.Undelivered = max(g.Undelivered, d.notReadingFor, d.delivery.stuckFor)
		count(d.delivery.segments, d.delivery.lost)
		if waiting := d.waiting + d.notReading; waiting > 0 {
			oldest := wholeMillis(max(d.oldest, d.notReadingFor))
			row.Dependencies = append(row.Dependencies, record.PeerWait{Address: address.String(), Waiting: waiting, OldestMS: oldest})
		}
	}
	if u := m.unsampled; u != nil {
		count(u.Segments, u.Retransmitted)
	}
	for _, l := range m.lookups {
		g.StalledLookup = max(g.StalledLookup, l.took)
	}
	row.Retransmits = max(row.Retransmits, 0)
	row.OldestQueuedMS = wholeMillis(g.OldestQueued)
	row.OldestMS = wholeMillis(g.Oldest)
	return g
}

func wholeMillis(d time.Duration) float64 { return run.Millis(d.Round(time.Millisecond)) }

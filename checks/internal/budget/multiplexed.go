package budget

import (
	"math"

	"podtriage/probes/record"
)

// minOverlap is the least fraction of the time for which a multiplexed connection appears to have a request open. A
// connection whose requests are answered at once stays far below it.
const minOverlap = 0.25

// correctForMultiplexing corrects the latency of requests that share a connection, as on HTTP/2 and gRPC. There the response
// to one request appears to end the next, so all look fast. The sign is far more sleeping threads or waiting calls than
// client connections. Their time is then taken as the requests' time.
func (d *Demand) correctForMultiplexing(s *record.Snapshot, claimers []Claimer) {
	connections := 0
	for _, l := range s.Vitals.Waits.Listeners {
		if l.Address == d.Listener.Address {
			connections = l.Delivery.Senders
		}
	}
	if d.isSlow() || d.Harm.Harmful() || d.Ended.Count < MinSlow || d.Requests() < minOverlap*float64(max(connections, 1)) {
		return
	}
	trial := *d
	trial.Overlapping = true
	claims := claimsOn(s, &trial, claimers)
	held := d.Each(func(i int) (level float64) {
		for _, claim := range claims {
			// A consumer or a poller in the background makes far fewer calls than there are requests.
			if claim.Evidence == Asleep || claim.Evidence == Awaited && claim.Calls >= Most*d.Ended.Count {
				level += claim.Held.At(i)
			}
		}
		return level
	})
	whole := record.Latencies{Count: d.Ended.Count, TotalMS: math.Round(d.Mean(held) * s.Vitals.WatchedMS)}
	if d.Mean(held) < 2*float64(max(connections, 1)) || whole.MeanMS() < d.Slices.SlowMS {
		return
	}
	trial.Listener = record.ListenerSlices{Address: d.Listener.Address, Slow: held, Answered: whole, AnsweredSlowly: whole}
	trial.count()
	*d = trial
}

// Package waits judges where the app's time goes: whether its requests suffer, and what they wait for.
// Waiting alone is no fault, so most verdicts here start from the harm that a listener's clients show.
package waits

import (
	"podtriage/checks/internal/vitals"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

const (
	// stalledQueueMS in a queue is a stall that a user notices, and at criticalQueueMS clients time out.
	stalledQueueMS, criticalQueueMS = 1000, 5000
	// A shorter queue is harm when it stands for standingShare of the watch, and for minStandingMS.
	standingShare, minStandingMS = 0.5, 1500
	// Some clients always leave early, so those that give up must be minAbandoned, and abandonedShare of all.
	minAbandoned, abandonedShare, criticalAbandoned = 3, 0.25, 10
	// A pile has grown by minGrowth in minRises steps, which tells it from one burst of long polls.
	minGrowth, minRises = 5, 4
	// Requests get ever slower when minSlower of them, and slowerShare, take longer than all before.
	// By chance about 4 of 30 do.
	minSlower, slowerShare = 7, 0.25
	// outlastsPollsMS is longer than long polls commonly last.
	outlastsPollsMS = 120_000
	// Most requests are slow when minSlow of them are, and slowShare: the kubelet's probes make up the rest.
	minSlow, slowShare = 3, 0.4
)

// harm is what the clients of a listener go through.
type harm struct {
	listener record.Listener
	// Each of these is harm by itself.
	queues, abandoned, grows bool
	// stands is set if the queue was there for much of the watch.
	stands bool
	// slow is harm only once the requests are seen to spend their time in one place.
	slow bool
}

func harmOf(v *record.Vitals, l record.Listener) harm {
	ended := float64(l.Ended)
	if u := v.Waits.Unsampled; u != nil {
		ended += float64(u.Accepted)
	}
	standing := l.QueuedMS >= minStandingMS && l.QueuedMS >= standingShare*v.WatchedMS
	return harm{
		listener:  l,
		stands:    standing,
		queues:    l.OldestQueuedMS >= stalledQueueMS || standing,
		abandoned: vitals.PerMinute(v, l.Abandoned) >= minAbandoned && float64(l.Abandoned) >= abandonedShare*ended,
		grows:     pileGrows(v, l, ended),
		slow:      vitals.PerMinute(v, l.Slow) >= minSlow && float64(l.Slow) >= slowShare*ended && l.Slow > l.Held+l.Late,
	}
}

// pileGrows tells a pile that harms from the swings of slow requests, and from long polls that are still arriving.
func pileGrows(v *record.Vitals, l record.Listener, ended float64) bool {
	if vitals.PerMinute(v, l.Growth) < minGrowth || l.Rises < minRises {
		return false
	}
	if l.Slow+l.Late > l.Growth {
		return l.Slower >= minSlower && float64(l.Slower) >= slowerShare*float64(l.Slow)
	}
	someGaveUp := vitals.PerMinute(v, l.Abandoned) >= minAbandoned
	return float64(l.Growth) >= abandonedShare*ended || someGaveUp || l.OldestMS >= outlastsPollsMS
}

func (h harm) harmful() bool { return h.queues || h.abandoned || h.grows }

func (h harm) suffers() bool { return h.harmful() || h.slow }

// stuck reports whether requests are taken up and next to none of them ever ends.
func (h harm) stuck() bool {
	return h.harmful() && !h.listener.Unix && h.listener.InProgress > 0 && h.listener.Slow+h.listener.Late < minSlow &&
		h.listener.OldestMS >= stalledQueueMS
}

func (h harm) status() report.Status {
	switch {
	case h.queues && h.listener.OldestQueuedMS >= criticalQueueMS, h.abandoned && h.listener.Abandoned >= criticalAbandoned:
		return report.Critical
	case h.suffers():
		return report.Warning
	}
	return report.OK
}

// worstHarm is that of the listener that suffers most. With appOnly, other containers' listeners are left out.
func worstHarm(v *record.Vitals, appOnly bool) harm {
	var worst harm
	if v.Waits == nil {
		return worst
	}
	for _, l := range v.Waits.Listeners {
		h := harmOf(v, l)
		worse := h.status().Compare(worst.status()) < 0 || h.harmful() && !worst.harmful()
		if worse && (!appOnly || !l.Foreign) {
			worst = h
		}
	}
	return worst
}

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
		grows:     vitals.PerMinute(v, l.Growth) >= minGrowth && l.Rises >= minRises && l.Slow+l.Late <= l.Growth,
		slow:      vitals.PerMinute(v, l.Slow) >= minSlow && float64(l.Slow) >= slowShare*ended && l.Slow > l.Held+l.Late,
	}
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

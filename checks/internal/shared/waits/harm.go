// Package waits works out whether the app's requests queue, pile up or time out, and what its threads and peers did
// meanwhile. Waiting alone is no fault, so most verdicts start from that harm to a listener's clients.
package waits

import (
	"cmp"

	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

const (
	// StalledQueueMS in a queue is a stall that a user notices.
	StalledQueueMS = 1000
	// CriticalQueueMS in a queue makes clients time out.
	CriticalQueueMS = 5000
	// StandingShare of the watch, and at least minStandingMS, is how long a shorter queue must persist to be harm.
	StandingShare, minStandingMS = 0.5, 1500
	// MinAbandoned is how many clients a minute must give up for it to be harm, since some always leave early.
	MinAbandoned = 3
	// AbandonedShare is how many they must also be, as a share of the requests that ended.
	AbandonedShare = 0.25
	// CriticalAbandoned is the number of them that makes it critical.
	CriticalAbandoned = 10
	// MinGrowth is how many requests a growing backlog must gain.
	MinGrowth = 5
	// MinRises is the number of steps in which it must gain them, unlike one burst of long polls.
	MinRises = 4
	// Requests get ever slower when minSlower of them, and slowerShare, take longer than all before.
	// By chance about 4 of 30 do.
	minSlower, slowerShare = 7, 0.25
	// outlastsPollsMS is longer than long polls commonly last.
	outlastsPollsMS = 120_000
)

// Harm is what the clients of a listener go through.
type Harm struct {
	Listener record.Listener
	// Each of these is harm by itself.
	Queues, Abandoned, Grows bool
	// persistent is set if the queue was there for much of the watch.
	persistent bool
}

// HarmOf judges what one listener's clients go through.
func HarmOf(v *record.Vitals, l record.Listener) Harm {
	recorded := SlicesOf(v, l.Address)
	ended := max(float64(l.Ended), recorded.Answered.Count+recorded.AnsweredPolls.Count)
	standing := l.QueuedMS >= minStandingMS && l.QueuedMS >= StandingShare*v.WatchedMS
	return Harm{
		Listener:   l,
		persistent: standing,
		Queues:     l.OldestQueuedMS >= StalledQueueMS || standing,
		Abandoned:  vitals.PerMinute(v, l.Abandoned) >= MinAbandoned && float64(l.Abandoned) >= AbandonedShare*ended,
		Grows:      backlogGrows(v, l, ended),
	}
}

// backlogGrows reports whether open requests keep piling up, rather than fluctuating or being long polls that are still
// arriving.
func backlogGrows(v *record.Vitals, l record.Listener, ended float64) bool {
	if vitals.PerMinute(v, l.Growth) < MinGrowth || l.Rises < MinRises {
		return false
	}
	if l.Slow+l.Late > l.Growth {
		return l.Slower >= minSlower && float64(l.Slower) >= slowerShare*float64(l.Slow)
	}
	someGaveUp := vitals.PerMinute(v, l.Abandoned) >= MinAbandoned
	return float64(l.Growth) >= AbandonedShare*ended || someGaveUp || l.OldestMS >= outlastsPollsMS
}

// Harmful reports whether requests queue, pile up or are given up.
func (h Harm) Harmful() bool { return h.Queues || h.Abandoned || h.Grows }

// SlicesOf is empty for a listener that had no requests.
func SlicesOf(v *record.Vitals, listener string) record.ListenerSlices {
	for _, l := range cmp.Or(v.Slices, &record.Slices{}).Listeners {
		if l.Address == listener {
			return l
		}
	}
	return record.ListenerSlices{}
}

// Status is how badly the clients suffer.
func (h Harm) Status() report.Status {
	switch {
	case h.Queues && h.Listener.OldestQueuedMS >= CriticalQueueMS, h.Abandoned && h.Listener.Abandoned >= CriticalAbandoned:
		return report.Critical
	case h.Harmful():
		return report.Warning
	}
	return report.OK
}

// WorstHarm is that of the listener that suffers most. With appOnly, other containers' listeners are left out.
func WorstHarm(v *record.Vitals, appOnly bool) Harm {
	var worst Harm
	if v.Waits == nil {
		return worst
	}
	for _, l := range v.Waits.Listeners {
		h := HarmOf(v, l)
		worse := h.Status().Compare(worst.Status()) < 0
		if worse && (!appOnly || !l.Foreign) {
			worst = h
		}
	}
	return worst
}

// Worse gives the worse of two statuses.
func Worse(a, b report.Status) report.Status {
	if a.AtLeast(b) {
		return a
	}
	return b
}

package waits

import (
	"slices"

	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Sustained reports whether requests suffered through the watch, and not only at its worst moment.
func Sustained(v *record.Vitals) bool {
	return v.Waits != nil && slices.ContainsFunc(v.Waits.Listeners, func(l record.Listener) bool {
		h := HarmOf(v, l)
		return h.stands || h.Abandoned || h.Grows || h.Slow
	})
}

// RestsOnHarm is true of the results that set what the app did beside what its requests suffered.
// They hold only if both are of the same time.
func RestsOnHarm(r report.Result) bool {
	return r.ID == id.AppRequests || r.ID == id.AppDependency || r.ID == id.AppThreads
}

// onlyTookTheBacklog is true of a peer that answered quickly, when the queue stood behind a busy thread.
// The requests that such a stall lets go all reach the peer at once, and it seems to take their time.
func onlyTookTheBacklog(v *record.Vitals, d record.Dependency, h Harm) bool {
	const quickShare = 0.25 // of the wait in the queue
	if !h.Queues || v.Threads == nil || v.Threads.QueuedMS < minQueuedMS || d.OldestMS > quickShare*h.Listener.OldestQueuedMS {
		return false
	}
	return slices.ContainsFunc(v.Threads.Groups, func(g record.ThreadGroup) bool {
		busiest := g.BusiestWhileQueued
		return Computes(v, g, busiest) && busiest.Running+busiest.WaitingForCPU >= Saturated
	})
}

// Computes tells a thread that has much to do from one that is only starved. On a busy node both get
// little of a CPU, but the first runs many times more while requests queue than it does otherwise.
func Computes(v *record.Vitals, g record.ThreadGroup, busiest record.ThreadLoad) bool {
	const surge = 4
	queuedMS, calmMS := v.Threads.QueuedMS, v.WatchedMS-v.Threads.QueuedMS
	if busiest.Running >= computing {
		return true
	}
	if queuedMS < minQueuedMS || calmMS < queuedMS {
		return false
	}
	otherwise := (g.Busiest.Running*v.WatchedMS - g.BusiestWhileQueued.Running*queuedMS) / calmMS
	return busiest.Running >= max(surge*otherwise, computing/2)
}

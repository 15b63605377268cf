package memory

import (
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Claims gives the garbage collector's time on the CPUs, and the disk waits that only read lost pages back.
func Claims(s *record.Snapshot, d *budget.Demand) []budget.Claim {
	app, threads := usage.Of(s), d.Slices.Threads
	collecting := app.CollectorShare()
	claims := []budget.Claim{{
		Kind: report.ShareGC, Evidence: budget.Working,
		Held: d.Each(func(i int) float64 { return collecting * (threads.Running.At(i) + threads.WaitingForCPU.At(i)) }),
	}, {
		// A pause stops every request, however few threads collect.
		Kind: report.ShareGC, Evidence: budget.Suspected, Held: d.InProportion(pausedPart(app) * d.Requests()),
	}}
	if app.RereadsPages() {
		claims = append(claims, budget.Claim{Kind: report.ShareMemory, Evidence: budget.Working, Held: threads.InDisk})
	}
	return claims
}

// pausedPart is the share of the time that a JVM says it was stopped.
func pausedPart(c usage.App) float64 {
	if !countsPauses(c) {
		return 0
	}
	return min(c.Heap.JVM.PausedMS/c.Heap.JVM.WatchedMS, 1)
}

func countsPauses(c usage.App) bool {
	return c.Heap != nil && c.Heap.JVM != nil && c.Heap.JVM.WatchedMS >= 1000
}

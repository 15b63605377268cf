package disk

import (
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Claims gives the threads that wait for a disk, unless they only read lost pages back.
func Claims(s *record.Snapshot, d *budget.Demand) []budget.Claim {
	app := usage.Of(s)
	if app.RereadsPages() {
		return nil
	}
	claims := []budget.Claim{{
		Kind: report.ShareDisk, Subject: likeliestMount(app), Evidence: budget.Working,
		Held: d.Slices.Threads.InDisk,
	}}
	if app.Stalls != nil { // the cgroup also counts processes that are too short-lived to be sampled
		unsampled := app.Stalls.IO - app.Threads().Mean.InDisk
		claims = append(claims, budget.Claim{
			Kind: report.ShareDisk, Subject: claims[0].Subject, Evidence: budget.Suspected, Held: d.InProportion(unsampled),
		})
	}
	return claims
}

func likeliestMount(c usage.App) string {
	if suspects := slowSuspects(c); len(suspects) > 0 {
		return suspects[0].Mount
	}
	return ""
}

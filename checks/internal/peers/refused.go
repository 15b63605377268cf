package peers

import (
	"cmp"
	"fmt"
	"net"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// An app that tries IPv6 first fails half of its connects by design, and one whose optional collector is absent tries
	// now and then. A finding needs more failures than either.
	minRefused, refusedShare, minRefusedPerSecond = 5, 0.6, 1
)

func judgeRefused(s *record.Snapshot, w *record.Waits) []report.Result {
	u := w.Unsampled
	if u == nil {
		return []report.Result{{
			Subject: "app", Status: report.Skipped,
			Summary: "The count of failed connects is the whole host's here, and not the app's",
		}}
	}
	failed := min(u.Failed, u.Connects)
	result := report.Result{
		Subject: "app", Status: report.OK,
		Summary: fmt.Sprintf("%s of the pod's %s failed at once in %s", human.Count(failed),
			human.Plural(u.Connects, "connect"), vitals.SampledFor(s)),
		Figures: report.Figures{"connects": float64(u.Connects), "failed": float64(failed)},
	}
	if failed < minRefused {
		return []report.Result{result}
	}
	result.Status = report.Info
	result.Evidence = []string{"They were refused, or found no route. The kernel counts them, but they end too soon to show the address."}
	result.Fix = advice.Step(s, "The app's log names the address. Test it from this pod", advice.Here.Run("connect", "HOST:PORT"))
	if hosts := cmp.Or(s.Vitals.Slices, &record.Slices{}).RefusedBy; len(hosts) > 0 {
		result.Evidence = []string{"They were refused by " + phrase.ListSome(hosts, len(hosts)) +
			". The kernel does not tell on which port."}
		result.Fix = advice.Step(s, "The app's log names the port. Test it from this pod",
			advice.Here.Run("connect", net.JoinHostPort(hosts[0], "PORT")))
	}
	often := float64(failed) >= minRefusedPerSecond*s.Vitals.WatchedMS/1000
	if often && float64(failed) >= refusedShare*float64(u.Connects) {
		result.Status, result.Cause = report.Warning, report.CauseUnreachable
	}
	return []report.Result{result}
}

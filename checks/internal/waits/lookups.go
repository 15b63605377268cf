package waits

import (
	"cmp"
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/vitals"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// manyStalledLookups in one watch is an outage, and no single lost packet.
	manyStalledLookups = 10
	// An app that tries IPv6 first fails half of its connects by design, and one whose optional
	// collector is absent tries now and then. Harm is more than both.
	minRefused, refusedShare, minRefusedPerSecond = 5, 0.6, 1
)

func judgeLookups(s *record.Snapshot, w *record.Waits) []report.Result {
	var results []report.Result
	for _, resolver := range w.Resolvers {
		// One socket that is still open may be a proxy's, which it keeps for good.
		if resolver.Ended == 0 && resolver.Stalled < 2 {
			continue
		}
		// Without an address the sockets are known only by how long they lasted, and one may be chance.
		if resolver.Address == "" && resolver.Stalled < 2 {
			continue
		}
		result := report.Result{
			Subject: cmp.Or(resolver.Address, "resolver"), Status: report.Warning, Cause: report.CauseDNS, Confidence: report.Likely,
			Summary: fmt.Sprintf("%s of the app's own DNS lookups got no answer from %s for up to %s",
				human.Count(resolver.Stalled), cmp.Or(resolver.Address, "its resolver"), human.Millis(resolver.LongestMS)),
			Evidence: []string{"Their sockets stayed open that long. An answered lookup closes its socket within milliseconds."},
			Figures:  report.Figures{"stalled": float64(resolver.Stalled), "longest_ms": resolver.LongestMS},
			Fix: "Look up a name that the app uses, to tell lost packets from a resolver that is slow for that name:" +
				advice.Line(s, advice.Here.Run("dns", "NAME")),
		}
		if vitals.PerMinute(s.Vitals, resolver.Stalled) >= manyStalledLookups {
			result.Status = report.Critical
		} else if vitals.ByChance(s, resolver.Stalled) {
			result.Status, result.Notable = report.Info, true
		}
		results = append(results, result)
	}
	if len(results) > 0 {
		return results
	}
	return []report.Result{{
		Subject: "app", Status: report.OK, Figures: report.Figures{"stalled": 0},
		Summary: "None of the app's DNS lookups was seen to stall in " + vitals.SampledFor(s),
	}}
}

func judgeRefused(s *record.Snapshot, w *record.Waits) []report.Result {
	u := w.Unsampled
	if u == nil {
		return []report.Result{{Subject: "app", Status: report.Skipped, Summary: "The count of failed connects is the whole host's here, and not the app's"}}
	}
	failed := min(u.Failed, u.Connects)
	result := report.Result{
		Subject: "app", Status: report.OK,
		Summary: fmt.Sprintf("%s of the pod's %s failed at once in %s", human.Count(failed), human.Plural(u.Connects, "connect"), vitals.SampledFor(s)),
		Figures: report.Figures{"connects": float64(u.Connects), "failed": float64(failed)},
	}
	if failed < minRefused {
		return []report.Result{result}
	}
	result.Status = report.Info
	result.Evidence = []string{"They were refused, or found no route. The kernel counts them, but they end too soon to show the address."}
	result.Fix = "The app's log names the address. Test it from this pod:" + advice.Line(s, advice.Here.Run("connect", "HOST:PORT"))
	often := float64(failed) >= minRefusedPerSecond*s.Vitals.WatchedMS/1000
	if often && float64(failed) >= refusedShare*float64(u.Connects) {
		result.Status, result.Cause = report.Warning, report.CauseUnreachable
	}
	return []report.Result{result}
}

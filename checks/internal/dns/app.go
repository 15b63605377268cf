package dns

import (
	"cmp"
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/internal/method"
	"podtriage/probes/record"
)

const (
	// manyStalledLookups in one watch is an outage, not a single lost packet.
	manyStalledLookups = 10
	// unnamedResolver is the subject for musl's lookups, whose sockets do not name the DNS server.
	unnamedResolver = "resolver"
)

// Claims gives the app's lookups that wait for their resolver.
func Claims(s *record.Snapshot, d *budget.Demand) (claims []budget.Claim) {
	// A quick lookup that a sample happens to catch counts as a whole slice, so one or two say nothing.
	const minSightings = 3
	if s.Owner != "" {
		return nil // another container's run also sees the lookups of the app's run
	}
	socketsEach := 1.0
	if threads := s.Vitals.Threads; threads != nil && threads.Runtime == record.RuntimeGo {
		socketsEach = 2 // it asks for A and AAAA on a socket each
	}
	for _, resolver := range d.Slices.Resolvers {
		if d.Mean(resolver.Lookups)*float64(len(resolver.Lookups)) < minSightings {
			continue
		}
		subject := cmp.Or(resolver.Address, unnamedResolver)
		claims = append(claims, budget.Claim{
			Kind: report.ShareDNS, Subject: subject, Evidence: budget.Awaited, Held: d.Scaled(resolver.Lookups, 1/socketsEach),
		})
	}
	return claims
}

func judgeLookups(s *record.Snapshot, b *budget.Budget) []report.Result {
	results := judgeStalledLookups(s)
	for _, resolver := range b.Subjects(report.ShareDNS) {
		blame := b.Blame(resolver, report.ShareDNS)
		if at := slices.IndexFunc(results, func(r report.Result) bool { return r.Subject == resolver }); at >= 0 {
			blame.Weigh(&results[at])
		} else if blame.Finding {
			results = append(results, describeSlowLookups(s, blame))
		}
	}
	if len(results) > 0 {
		return results
	}
	return []report.Result{{
		Subject: "app", Status: report.OK, Figures: report.Figures{"stalled": 0},
		Summary: "None of the app's DNS lookups was seen to stall in " + vitals.SampledFor(s),
	}}
}

func describeSlowLookups(s *record.Snapshot, blame budget.Blame) report.Result {
	result := report.Result{
		Subject: blame.Subject, Status: report.OK, Confidence: report.Likely, Figures: report.Figures{"stalled": 0},
		Summary: blame.Headline("the app's DNS lookups at " + blame.Subject),
		Evidence: []string{"Its sockets to the resolver stayed open for " + human.Millis(blame.MS) +
			" of each request. A cached answer takes under 1 ms."},
		Fix: advice.Step(s, "Keep connections open or cache the answers, so that no request needs a lookup. "+
			"To see why it is slow, look up a name that the app uses",
			advice.Here.Run("dns", "NAME")),
	}
	blame.Weigh(&result)
	return result
}

func judgeStalledLookups(s *record.Snapshot) []report.Result {
	var results []report.Result
	for _, resolver := range s.Vitals.Waits.Resolvers {
		// One socket that is still open may be a proxy's, which it keeps for good.
		if resolver.Ended == 0 && resolver.Stalled < 2 {
			continue
		}
		// Without an address the sockets are known only by how long they lasted, and one may be chance.
		if resolver.Address == "" && resolver.Stalled < 2 {
			continue
		}
		result := report.Result{
			Subject: cmp.Or(resolver.Address, unnamedResolver), Status: report.Warning, Cause: report.CauseDNS, Confidence: report.Likely,
			Summary: fmt.Sprintf("%s of the app's own DNS lookups got no answer from %s for up to %s",
				human.Count(resolver.Stalled), cmp.Or(resolver.Address, "its resolver"), human.Millis(resolver.LongestMS)),
			Evidence: []string{"Their sockets stayed open that long. An answered lookup closes its socket within milliseconds."},
			Figures:  report.Figures{"stalled": float64(resolver.Stalled), "longest_ms": resolver.LongestMS},
			Fix: advice.Step(s, "Look up a name that the app uses, to tell lost packets from a resolver that is slow for that name",
				advice.Here.Run("dns", "NAME")),
		}
		if vitals.PerMinute(s.Vitals, resolver.Stalled) >= manyStalledLookups {
			result.Status = report.Critical
		} else if vitals.ByChance(s, resolver.Stalled) {
			result.Status, result.Notable = report.Info, true
		}
		results = append(results, result)
	}
	return results
}

func lookupsRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppDNS, Title: "The app's own DNS lookups", Subject: "the resolver",
			Cause: report.CauseDNS, Topic: "DNS", Discovers: true,
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "Most resolver libraries open a UDP socket for a lookup and close it on the answer, " +
				"so a socket to port 53 that stays open is waiting. " +
				"That finds trouble with names that podtriage does not know. " +
				"The sockets of musl (Alpine) name no server, and are known by closing after its 2.5 s or 5 s. " +
				"Proxies with one lasting socket do not show this way.",
			Verdicts: fmt.Sprintf("%s A warning too when a lookup has waited %s or more, and critical from %d.", budget.Verdict,
				human.Millis(float64(method.StalledLookup.Milliseconds())), manyStalledLookups),
			Figures: []report.FigureDoc{
				{Name: "stalled", Kind: report.Count, Worse: report.Higher, Meaning: "lookups seen waiting"},
				{Name: "longest_ms", Kind: report.Time, Noise: report.Tail, Meaning: "the longest wait seen"},
			},
		},
		Evaluate: waits.OfWaits("the app's DNS lookups", pod.Judge(judgeLookups)),
	}
}

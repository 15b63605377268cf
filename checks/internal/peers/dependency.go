package peers

import (
	"cmp"
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/sidecars"
	"podtriage/probes/record"
)

const (
	// A peer that takes no data for notReadingMS has stopped. When it holds up requests, StalledQueueMS will do.
	notReadingMS = 5000
	// minProxyWaiting is the mean number of a proxy's connections that must wait for its upstream. One stray sample cannot
	// reach it.
	minProxyWaiting = 0.2
)

func judgeDependencies(s *record.Snapshot, b *budget.Budget) []report.Result {
	var addresses []string
	for _, d := range s.Vitals.Waits.Dependencies {
		if d.Proxied || d.ProxysOwn == 0 { // the app waits for none of the proxy's own peers directly
			addresses = append(addresses, d.Address)
		}
	}
	for _, address := range b.Subjects(report.SharePeer, report.ShareConnect) {
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	var results []report.Result
	for _, address := range addresses {
		results = append(results, judgeDependency(s, connectionsTo(s, address), b))
	}
	if len(results) > 0 {
		return results
	}
	return []report.Result{{
		Subject: "app", Status: report.OK,
		Summary: "The app was not seen to wait for any peer in " + vitals.SampledFor(s),
	}}
}

func judgeDependency(s *record.Snapshot, d record.Dependency, b *budget.Budget) report.Result {
	p := callsTo(b, d.Address)
	result := report.Result{
		Subject: cmp.Or(d.Address, "app"), Status: report.OK,
		Figures: report.Figures{
			"connections": float64(d.Connections), "waiting": float64(d.Waiting), "oldest_ms": d.OldestMS,
			"not_reading": float64(d.NotReading), "request_share": b.ShareOf(report.SharePeer, d.Address),
		},
	}
	blame := b.Blame(d.Address, report.SharePeer)
	if !losesSYNs(b, d.Address) {
		blame = b.Blame(d.Address, report.SharePeer, report.ShareConnect)
	}
	blame.Weigh(&result)
	switch {
	case d.NotReadingMS >= notReadingMS || d.NotReadingMS >= waits.StalledQueueMS && blame.Finding:
		result.Status, result.Cause = waits.Worse(report.Warning, result.Status), report.CauseSlowDependency
		result.Summary = fmt.Sprintf("%s has not read the app's data for %s", peerName(s, d), human.Millis(d.NotReadingMS))
		result.Evidence = []string{fmt.Sprintf("On %d of %s it acknowledges everything and offers no room for more, "+
			"so the network is not the cause.",
			d.NotReading, human.Plural(d.Connections, "connection"))}
		result.Fix = peerFix(s, d, "The peer is stuck, or slower than the app writes.")
	case blame.Finding:
		describeCalls(s, d, blame, &result)
	case resetsMost(s.Vitals, p):
		describeResets(s, d, p, &result)
		if b.Ended.Count > 0 && p.Resets >= budget.Most*b.Ended.Count {
			result.Status = report.Critical
		}
	case d.OldestMS >= waits.NotableWaitMS && !d.Local:
		result.Status, result.Notable = report.Info, true
		result.Summary = fmt.Sprintf("The app waited up to %s for %s. No request is seen to suffer, "+
			"and that is normal for a queue or a subscription",
			human.Millis(d.OldestMS), peerName(s, d))
	case p.Answered.Count > 0:
		result.Summary = fmt.Sprintf("%s answered %s, in %s each on average",
			peerName(s, d), human.Plural(int(p.Answered.Count), "call"), human.Millis(p.Answered.MeanMS()))
	case d.Waiting == 0:
		result.Summary = fmt.Sprintf("No sample found the app waiting for %s, on up to %s",
			peerName(s, d), human.Plural(d.Connections, "connection"))
	default:
		result.Summary = fmt.Sprintf("The longest wait seen for %s was %s", peerName(s, d), human.Millis(d.OldestMS))
	}
	return result
}

// losesSYNs reports whether the time spent connecting to a peer is mostly the wait for lost SYNs.
func losesSYNs(b *budget.Budget, address string) bool {
	p := callsTo(b, address)
	return b.Mean(p.Connecting) > b.Mean(p.Handshakes)
}

// checkProxyDelay works out whether the upstream is slow, or a proxy in the pod holds the app's calls back.
func checkProxyDelay(s *record.Snapshot, d record.Dependency, result *report.Result) {
	switch {
	case !d.Proxied:
	case s.Vitals.Waits.ProxyWaitingMean >= minProxyWaiting:
		result.Evidence = append(result.Evidence, "The proxy waits too, on its own connections, so the time is spent beyond it.")
	default:
		result.Party = report.PartyProxy
		result.Confidence = report.Possible
		result.Evidence = append(result.Evidence,
			"The calls go through the pod's proxy, which was not seen to wait for any peer: it may hold them itself.")
		result.Fix = advice.Step(s, "Read the proxy's log for retries and limits, and examine its container before the peer",
			advice.Here.Run().In(advice.Container{Name: proxyContainer(s)}))
	}
}

// proxyContainer is a placeholder where the pod's spec is not known.
func proxyContainer(s *record.Snapshot) string {
	for _, c := range s.Containers {
		if !c.App && sidecars.Known(c.Name) {
			return c.Name
		}
	}
	return "CONTAINER"
}

func peerFix(s *record.Snapshot, d record.Dependency, lead string) string {
	switch {
	case d.Local:
		return lead + " " + advice.HolderFix(s, d.Address)
	case advice.OwnerOf(s, d.Address) != nil:
		return lead // LeadToOwners adds the command that examines its pods
	case d.Service != "":
		return lead + advice.Step(s, " Examine the peer", advice.WithPlugin.Run("service/"+d.Service))
	}
	return lead + " Look in the peer for locks, slow queries or overload, and give the app's calls a timeout."
}

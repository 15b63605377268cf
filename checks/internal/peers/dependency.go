package peers

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/sidecars"
	"podtriage/probes/record"
)

const (
	// A peer that takes no data for notReadingMS has stopped. When requests suffer, StalledQueueMS will do.
	notReadingMS = 5000
)

func judgeDependencies(s *record.Snapshot, w *record.Waits) []report.Result {
	h := waits.WorstHarm(s.Vitals, false)
	var results []report.Result
	for _, d := range w.Dependencies {
		if d.Proxied || d.ProxysOwn == 0 { // the app waits for none of the proxy's own peers directly
			results = append(results, judgeDependency(s, d, h))
		}
	}
	if len(results) > 0 {
		return results
	}
	result := report.Result{Subject: "app", Status: report.OK, Summary: "The app was not seen to wait for any peer in " + vitals.SampledFor(s)}
	if u := w.Unsampled; u != nil && u.ShortConnects > 0 {
		result.Evidence = []string{fmt.Sprintf("It made %s, each too short to sample.", human.Plural(u.ShortConnects, "connection"))}
	}
	return []report.Result{result}
}

func judgeDependency(s *record.Snapshot, d record.Dependency, h waits.Harm) report.Result {
	result := report.Result{
		Subject: d.Address, Status: report.OK,
		Figures: report.Figures{
			"connections": float64(d.Connections), "waiting": float64(d.Waiting), "oldest_ms": d.OldestMS,
			"not_reading": float64(d.NotReading), "request_share": waits.RequestShare(s.Vitals.Waits, d),
		},
	}
	b := waits.BlameOf(s.Vitals, d, h)
	switch {
	case d.NotReadingMS >= notReadingMS || d.NotReadingMS >= waits.StalledQueueMS && h.Suffers():
		result.Status, result.Cause = waits.Worse(report.Warning, h.Status()), report.CauseSlowDependency
		result.Summary = fmt.Sprintf("%s has not read the app's data for %s", peerName(d), human.Millis(d.NotReadingMS))
		result.Evidence = []string{fmt.Sprintf("On %d of %s it acknowledges everything and offers no room for more, so the network is not the cause.",
			d.NotReading, human.Plural(d.Connections, "connection"))}
		result.Fix = peerFix(s, d, "The peer is stuck, or slower than the app writes.")
	case b.Confidence != "":
		result.Status, result.Cause, result.Confidence = h.Status(), report.CauseSlowDependency, b.Confidence
		describeSlowPeer(s, d, h, b, &result)
		weighProxy(s, d, &result)
	case d.OldestMS >= waits.NotableWaitMS && !d.Local:
		result.Status, result.Notable = report.Info, true
		result.Summary = fmt.Sprintf("The app waited up to %s for %s. No request is seen to suffer, and that is normal for a queue or a subscription",
			human.Millis(d.OldestMS), peerName(d))
	case d.Waiting == 0:
		result.Summary = fmt.Sprintf("No sample found the app waiting for %s, on up to %s", peerName(d), human.Plural(d.Connections, "connection"))
	default:
		result.Summary = fmt.Sprintf("The longest wait seen for %s was %s", peerName(d), human.Millis(d.OldestMS))
	}
	return result
}

func describeSlowPeer(s *record.Snapshot, d record.Dependency, h waits.Harm, b waits.Blame, result *report.Result) {
	result.Summary = fmt.Sprintf("The app has waited up to %s for an answer from %s", human.Millis(d.OldestMS), peerName(d))
	if d.Answers >= waits.MinSlow && d.OldestMS < 2*d.AnswerMeanMS+waits.StalledQueueMS {
		result.Summary = fmt.Sprintf("The app waits about %s for each answer from %s", human.Millis(d.AnswerMeanMS), peerName(d))
	}
	sent := fmt.Sprintf("%d of %s had sent a request and got nothing back.", d.Waiting, human.Plural(d.Connections, "connection"))
	if d.Delivery.Retransmitted == 0 && d.Delivery.Stuck == 0 {
		sent += " Every byte was acknowledged, with no retransmit."
	}
	share := fmt.Sprintf("That is %s of the time of the app's requests", human.Percent(waits.RequestShare(s.Vitals.Waits, d)))
	lead := "The time is spent outside this pod."
	switch {
	case b.Pool && d.Answers == 0:
		share = fmt.Sprintf("It answered nothing in %s, while on average %.0f requests were in progress", vitals.SampledFor(s), s.Vitals.Waits.ActiveMean)
	case b.Pool:
		result.Summary += ", and has no connection to it to spare"
		share = fmt.Sprintf("On average %.0f requests were in progress, so most wait for a free connection", s.Vitals.Waits.ActiveMean)
		lead = "Make the peer's answers quicker or, if it has room, give the app more connections or workers."
	}
	if h.Listener.Slow >= waits.MinSlow {
		share += ". Slow requests took " + human.Millis(h.Listener.SlowMeanMS) + " on average"
	}
	result.Evidence = []string{sent, share + "."}
	result.Fix = peerFix(s, d, lead)
}

// weighProxy tells a slow peer from a proxy that holds the app's calls back.
func weighProxy(s *record.Snapshot, d record.Dependency, result *report.Result) {
	switch {
	case !d.Proxied:
	case s.Vitals.Waits.ProxyWaitingMean >= waits.MinBehind:
		result.Evidence = append(result.Evidence, "The proxy waits too, on its own connections, so the time is spent beyond it.")
	default:
		result.Party = report.PartyProxy
		result.Confidence = report.Possible
		result.Evidence = append(result.Evidence, "The calls go through the pod's proxy, which was not seen to wait for any peer: it may hold them itself.")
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

func peerName(d record.Dependency) string {
	if d.Service == "" {
		return d.Address
	}
	return fmt.Sprintf("Service %s (%s)", d.Service, d.Address)
}

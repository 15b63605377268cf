package waits

import (
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/vitals"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/sidecars"
	"podtriage/probes/record"
)

const (
	// mostTime is the share of the requests' time that makes one place their cause.
	mostTime = 0.5
	// minBehind, in requests, keeps one sample of one request from blaming a peer.
	minBehind = 0.2
	// A pool is used up when busyPoolShare of its connections wait, nearly all the time.
	// Ties in the kernel's clock hide a part of their waits.
	busyPoolShare = 0.7
	// ceilingShare of their peak, on average, is a number of waits that something holds fixed.
	ceilingShare = 0.9
	// A peer that takes no data for notReadingMS has stopped. When requests suffer, stalledQueueMS will do.
	notReadingMS = 5000
)

// blame is how a peer accounts for the requests' wait. The zero value is that it does not.
type blame struct {
	confidence report.Confidence
	// pool is set when more requests wait than there are connections, which are all in use.
	pool bool
}

func blameOf(v *record.Vitals, d record.Dependency, h harm) blame {
	w := v.Waits
	keepsAnswering := d.Answers >= minSlow
	// Requests that never end cannot be waiting for a peer that keeps answering.
	if !h.suffers() || h.stuck() && keepsAnswering && d.BehindMean < minSlow || d.Local && !isSlowSidecar(v, d) {
		return blame{}
	}
	if onlyTookTheBacklog(v, d, h) {
		return blame{}
	}
	if requestShare(w, d) >= mostTime || leadsOthers(w, d) {
		return blame{confidence: report.Likely}
	}
	waiting := d.WaitingMean - d.IdleMean
	allWait := waiting >= busyPoolShare*max(d.ConnectionsMean, 1)
	// A proxy may keep idle connections beside a fixed number in use, whose answers then set the requests' pace.
	atCeiling := d.Waiting >= 2 && waiting >= ceilingShare*float64(d.Waiting) && 2*d.Answers >= h.listener.Slow && d.Answers <= 2*h.listener.Slow
	usedUp := (allWait || atCeiling && keepsAnswering) && w.ActiveMean > waiting
	// One connection that always waits is far more often a background poll than a pool.
	if !usedUp || d.Waiting < 2 && !h.harmful() || threadsAreOtherwiseBusy(v) {
		return blame{}
	}
	if d.BehindMean >= busyPoolShare*waiting && (d.Waiting >= 2 || !keepsAnswering) {
		return blame{confidence: report.Likely, pool: true}
	}
	return blame{confidence: report.Possible, pool: true}
}

// requestShare is the part of the requests' time that went to waiting for the peer.
func requestShare(w *record.Waits, d record.Dependency) float64 {
	behind := min(d.BehindMean, d.WaitingMean-d.IdleMean)
	if behind < minBehind {
		return 0
	}
	return min(behind/w.ActiveMean, 1)
}

// leadsOthers is for time that is spread over several peers, such as the replicas of one server.
func leadsOthers(w *record.Waits, d record.Dependency) bool {
	total, most := 0.0, 0.0
	for _, other := range w.Dependencies {
		if !other.Local {
			total += requestShare(w, other)
			most = max(most, requestShare(w, other))
		}
	}
	return total >= busyPoolShare && requestShare(w, d) == most
}

// isSlowSidecar is true for a peer in another container of the pod, which waits for nobody itself.
// The app's own listeners, as behind its nginx, are judged by their requests.
func isSlowSidecar(v *record.Vitals, d record.Dependency) bool {
	foreign := slices.ContainsFunc(v.Waits.Listeners, func(l record.Listener) bool {
		return l.Foreign && portOf(l.Address) == portOf(d.Address) && !harmOf(v, l).harmful()
	})
	passedOn := slices.ContainsFunc(v.Waits.Dependencies, func(other record.Dependency) bool {
		return !other.Local && other.BehindMean >= mostTime*d.BehindMean
	})
	return foreign && !passedOn
}

func threadsAreOtherwiseBusy(v *record.Vitals) bool {
	return v.Threads != nil && working(v.Threads.Mean) >= mostTime*v.Waits.ActiveMean
}

// blamesAPeer reports whether the requests' wait is accounted for by a dependency.
func blamesAPeer(v *record.Vitals) bool {
	h := worstHarm(v, false)
	return slices.ContainsFunc(v.Waits.Dependencies, func(d record.Dependency) bool {
		return blameOf(v, d, h).confidence == report.Likely
	})
}

func judgeDependencies(s *record.Snapshot, w *record.Waits) []report.Result {
	h := worstHarm(s.Vitals, false)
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

func judgeDependency(s *record.Snapshot, d record.Dependency, h harm) report.Result {
	result := report.Result{
		Subject: d.Address, Status: report.OK,
		Figures: report.Figures{
			"connections": float64(d.Connections), "waiting": float64(d.Waiting), "oldest_ms": d.OldestMS,
			"not_reading": float64(d.NotReading), "request_share": requestShare(s.Vitals.Waits, d),
		},
	}
	b := blameOf(s.Vitals, d, h)
	switch {
	case d.NotReadingMS >= notReadingMS || d.NotReadingMS >= stalledQueueMS && h.suffers():
		result.Status, result.Cause = worse(report.Warning, h.status()), report.CauseSlowDependency
		result.Summary = fmt.Sprintf("%s has not read the app's data for %s", peerName(d), human.Millis(d.NotReadingMS))
		result.Evidence = []string{fmt.Sprintf("On %d of %s it acknowledges everything and offers no room for more, so the network is not the cause.",
			d.NotReading, human.Plural(d.Connections, "connection"))}
		result.Fix = peerFix(s, d, "The peer is stuck, or slower than the app writes.")
	case b.confidence != "":
		result.Status, result.Cause, result.Confidence = h.status(), report.CauseSlowDependency, b.confidence
		describeSlowPeer(s, d, h, b, &result)
		weighProxy(s, d, &result)
	case d.OldestMS >= notableWaitMS && !d.Local:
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

func describeSlowPeer(s *record.Snapshot, d record.Dependency, h harm, b blame, result *report.Result) {
	result.Summary = fmt.Sprintf("The app has waited up to %s for an answer from %s", human.Millis(d.OldestMS), peerName(d))
	if d.Answers >= minSlow && d.OldestMS < 2*d.AnswerMeanMS+stalledQueueMS {
		result.Summary = fmt.Sprintf("The app waits about %s for each answer from %s", human.Millis(d.AnswerMeanMS), peerName(d))
	}
	sent := fmt.Sprintf("%d of %s had sent a request and got nothing back.", d.Waiting, human.Plural(d.Connections, "connection"))
	if d.Delivery.Retransmitted == 0 && d.Delivery.Stuck == 0 {
		sent += " Every byte was acknowledged, with no retransmit."
	}
	share := fmt.Sprintf("That is %s of the time of the app's requests", human.Percent(requestShare(s.Vitals.Waits, d)))
	lead := "The time is spent outside this pod."
	switch {
	case b.pool && d.Answers == 0:
		share = fmt.Sprintf("It answered nothing in %s, while on average %.0f requests were in progress", vitals.SampledFor(s), s.Vitals.Waits.ActiveMean)
	case b.pool:
		result.Summary += ", and has no connection to it to spare"
		share = fmt.Sprintf("On average %.0f requests were in progress, so most wait for a free connection", s.Vitals.Waits.ActiveMean)
		lead = "Make the peer's answers quicker or, if it has room, give the app more connections or workers."
	}
	if h.listener.Slow >= minSlow {
		share += ". Slow requests took " + human.Millis(h.listener.SlowMeanMS) + " on average"
	}
	result.Evidence = []string{sent, share + "."}
	result.Fix = peerFix(s, d, lead)
}

// weighProxy tells a slow peer from a proxy that holds the app's calls back.
func weighProxy(s *record.Snapshot, d record.Dependency, result *report.Result) {
	switch {
	case !d.Proxied:
	case s.Vitals.Waits.ProxyWaitingMean >= minBehind:
		result.Evidence = append(result.Evidence, "The proxy waits too, on its own connections, so the time is spent beyond it.")
	default:
		result.Party = report.PartyProxy
		result.Confidence = report.Possible
		result.Evidence = append(result.Evidence, "The calls go through the pod's proxy, which was not seen to wait for any peer: it may hold them itself.")
		result.Fix = "Read the proxy's log for retries and limits, and examine its container before the peer:" +
			advice.Line(s, advice.Here.Run().In(advice.Container{Name: proxyContainer(s)}))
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
		return lead + " Examine the peer:" + advice.Line(s, advice.WithPlugin.Run("service/"+d.Service))
	}
	return lead + " Look in the peer for locks, slow queries or overload, and give the app's calls a timeout."
}

func peerName(d record.Dependency) string {
	if d.Service == "" {
		return d.Address
	}
	return fmt.Sprintf("Service %s (%s)", d.Service, d.Address)
}

func worse(a, b report.Status) report.Status {
	if a.AtLeast(b) {
		return a
	}
	return b
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

package requests

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// busyWorkers is the mean number of requests in progress from which a queue is put down to busy workers.
const busyWorkers = 0.5

func judgeRequests(s *record.Snapshot, pod *budget.Pod) []report.Result {
	var results []report.Result
	for _, listener := range s.Vitals.Waits.Listeners {
		results = append(results, judgeListener(s, waits.HarmOf(s.Vitals, listener), pod))
	}
	if len(results) == 0 {
		return []report.Result{{
			Subject: "app", Status: report.Skipped,
			Summary: "The app listens on no socket, so it has no requests to keep waiting",
		}}
	}
	return results
}

func judgeListener(s *record.Snapshot, h waits.Harm, pod *budget.Pod) report.Result {
	l, where := h.Listener, waits.ShortAddress(h.Listener.Address)
	recorded := waits.SlicesOf(s.Vitals, l.Address)
	result := report.Result{
		Subject: l.Address, Status: report.OK, Evidence: requestEvidence(s, l),
		Figures: report.Figures{"queued": float64(l.Queued), "in_progress": float64(l.InProgress), "oldest_ms": l.OldestMS},
	}
	if !l.Unix {
		result.Figures["abandoned"] = float64(l.Abandoned)
		result.Figures["slow"] = float64(l.Slow)
		result.Figures["growth"] = float64(l.Growth)
	}
	b := pod.OfListener(s, l.Address)
	timed := b.Listener.Address == l.Address && b.RequestMS > 0
	if timed {
		result.Figures["request_ms"] = b.RequestMS
	}
	slow := recorded.AnsweredSlowly.Plus(recorded.AnsweredPolls)
	switch {
	case b.OwnLoad && (h.Harmful() || timed):
		result.Status = report.Unknown
		result.Summary = "Requests waited on " + where + ", but podtriage used up the pod's CPU limit and may be the cause"
		result.Fix = advice.Step(s, "Watch with nothing else running", advice.Here.Run("app"))
	case h.Harmful():
		result.Status, result.Summary = waits.Worse(h.Status(), b.Status), harmSummary(h)
		explain(s, h, b, &result)
	case timed && b.Suffers():
		result.Status, result.Summary = b.Status, b.Latency()+" on "+where
		explain(s, h, b, &result)
	case budget.MayHideTimeouts(s.Vitals, recorded):
		result.Status = report.Unknown
		result.Summary = fmt.Sprintf("Clients closed %s to %s after %s each, with no data since the start. "+
			"They were idle or, under TLS 1.3, their requests timed out",
			human.Plural(int(recorded.LeftUnconfirmed.Count), "new connection"), where, human.Millis(recorded.LeftUnconfirmed.MeanMS()))
		result.Fix = "Look for timeouts in the clients' logs, or run podtriage with --follow on a pod that calls this one."
	case budget.Overlap(recorded) && !b.SeesHandlers:
		result.Status = report.Unknown
		result.Summary = "Requests to " + where + " overlap on shared connections, as on HTTP/2 or gRPC, so their latency is not known"
		result.Fix = waits.RuntimeStep(s)
	case !l.Unix && l.OldestMS >= waits.NotableWaitMS:
		noteOpenRequests(s, max(l.InProgress, 1), where+" for up to "+human.Millis(l.OldestMS), &result)
	case b.Listener.Address == l.Address && b.ParkedHandlers >= 1:
		noteOpenRequests(s, int(b.ParkedHandlers), where+" for all of "+vitals.SampledFor(s), &result)
	case slow.Count > 0 && slow.TotalMS >= budget.SlowWeight*b.Slices.SlowMS*(recorded.Answered.Count+recorded.AnsweredPolls.Count):
		result.Status, result.Notable = report.Info, true
		result.Summary = fmt.Sprintf("%s on %s took %s on average: too few to judge, or they look like long polls",
			human.Plural(int(slow.Count), "request"), where, human.Millis(slow.MeanMS()))
		result.Fix = advice.Step(s, "Watch for longer", advice.Here.Run("app", "-d", "2m"))
	case recorded.Dropped > recorded.Answered.Count:
		result.Status, result.Notable = report.Info, recorded.Dropped >= budget.MinSlow
		result.Summary = fmt.Sprintf("%s to %s brought data and closed with no answer. Unless the protocol is one-way, those requests fail",
			human.Plural(int(recorded.Dropped), "connection"), where)
		result.Fix = readLog(s)
	case budget.AnswersNothing(s.Vitals, recorded):
		result.Status = report.Unknown
		result.Summary = fmt.Sprintf("%s of data came to %s, and none got an answer. Unless the protocol is one-way, those requests hang",
			human.Plural(int(recorded.Received), "packet"), where)
		result.Fix = readLog(s)
	case timed:
		result.Summary = b.Latency() + " on " + where
	case l.InProgress == 0 && recorded.Answered.Count == 0:
		result.Summary = fmt.Sprintf("No request came to %s in %s", where, vitals.SampledFor(s))
	default:
		result.Summary = fmt.Sprintf("No queue stood on %s in %s", where, vitals.SampledFor(s))
	}
	return result
}

func noteOpenRequests(s *record.Snapshot, count int, whereAndHowLong string, result *report.Result) {
	result.Status, result.Notable = report.Info, true
	result.Summary = fmt.Sprintf("%s stayed open on %s. That is normal for long polls and streams, and otherwise a hang",
		human.Plural(count, "request"), whereAndHowLong)
	result.Fix = waits.RuntimeStep(s)
}

func readLog(s *record.Snapshot) string {
	const step = "Look for the reason in the app's log"
	if !s.Place.InPod {
		return step + "."
	}
	return advice.Step(s, step, advice.RecentLogs(advice.AppContainer))
}

// explain sets the fallback cause, which holds if no other check accounts for more of the time.
func explain(s *record.Snapshot, h waits.Harm, b *budget.Budget, result *report.Result) {
	l := h.Listener
	result.Cause, result.Confidence = report.CauseUnexplained, report.Possible
	result.Share = b.Blame("", report.ShareUnseen).Share
	result.Fix = waits.RuntimeStep(s)
	if b.WorkersAreTaken() {
		result.Share = b.Blame("", report.ShareUnseen, report.ShareSleep).Share
	}
	if h.Queues && l.InProgressMean >= busyWorkers {
		result.Cause, result.Confidence = report.CauseWorkersBusy, report.Likely
		taken := fmt.Sprintf("Every worker is taken: %s in progress at most, while others wait their turn.",
			human.Plural(l.InProgress, "request"))
		result.Evidence = append([]string{taken}, result.Evidence...)
		result.Fix = "Add workers or replicas, or make each request quicker. " + result.Fix
	} else {
		result.Suspects = suspects(s, b)
	}
	if l.Foreign {
		result.Fix = advice.HolderFix(s, l.Address)
	}
}

// suspects are the peers that got about a call for each request, and whose answers were not seen to take long.
// On a multiplexed connection, pings and other streams hide the wait.
func suspects(s *record.Snapshot, b *budget.Budget) (found []report.Suspect) {
	for _, d := range s.Vitals.Waits.Dependencies {
		if d.Local || d.Foreign || b.Ended.Count < budget.MinSlow || float64(d.Delivery.Segments) < b.Ended.Count ||
			float64(d.Connections) > max(b.InProgress()/2, 1) {
			continue
		}
		found = append(found, advice.ConfirmedBy(s, advice.Here.Run("app", "--stacks"), report.Suspect{
			Cause: string(report.CauseSlowDependency),
			Why: fmt.Sprintf("The requests share %s to %s. With HTTP/2 or gRPC, the wait for one call does not show.",
				human.Plural(d.Connections, "connection"), d.Address),
		}))
	}
	return found
}

func harmSummary(h waits.Harm) string {
	l := h.Listener
	var summary string
	switch {
	case h.Queues && l.Unix:
		summary = fmt.Sprintf("%s on %s, the oldest for at least %s", requestsVerb(l.Queued, "queue"),
			waits.ShortAddress(l.Address), human.Millis(l.OldestQueuedMS))
	case h.Queues:
		summary = fmt.Sprintf("%s on %s, the oldest for %s", requestsVerb(l.Queued, "queue"),
			waits.ShortAddress(l.Address), human.Millis(l.OldestQueuedMS))
	default:
		summary = fmt.Sprintf("%s for an answer on %s, the oldest for %s", requestsVerb(l.InProgress, "wait"),
			waits.ShortAddress(l.Address), human.Millis(l.OldestMS))
	}
	switch {
	case h.Abandoned:
		summary += ", and " + human.Plural(l.Abandoned, "client") + " gave up"
	case h.Grows:
		summary += ", and their number grows"
	}
	return summary
}

// requestsVerb writes "1 request queues" or "12 requests queue".
func requestsVerb(n int, verb string) string {
	if n <= 1 {
		return "1 request " + verb + "s"
	}
	return human.Plural(n, "request") + " " + verb
}

func requestEvidence(s *record.Snapshot, l record.Listener) []string {
	var evidence []string
	if l.QueuedMS > 0 {
		evidence = append(evidence, fmt.Sprintf("A queue stood for %s of %s: up to %s not yet accepted or read.",
			human.Millis(l.QueuedMS), vitals.SampledFor(s), human.Plural(l.Queued, "request")))
	}
	if recorded := waits.SlicesOf(s.Vitals, l.Address); !l.Unix && l.InProgress > 0 {
		evidence = append(evidence, fmt.Sprintf("Up to %s had been read and not answered. Of %s, %s took longer than --slow.",
			human.Plural(l.InProgress, "request"), human.Plural(int(recorded.Answered.Count), "answer"),
			human.Count(int(recorded.AnsweredSlowly.Count))))
	}
	if threads := s.Vitals.Threads; threads != nil && !l.Foreign && len(evidence) > 0 {
		evidence = append(evidence, "The app's threads, on average: "+waits.StatesInWords(threads.Mean)+".")
	}
	if share := s.Vitals.Waits.FollowedShare; share < 1 {
		evidence = append(evidence, "There are so many connections that only "+human.Percent(share)+
			" were followed. The counts are scaled up.")
	}
	return evidence
}

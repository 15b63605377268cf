package requests

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// busyWorkers is the mean number of requests in progress that shows a queue to stand behind workers.
	busyWorkers = 0.5
)

func judgeRequests(s *record.Snapshot, w *record.Waits) []report.Result {
	var results []report.Result
	for _, listener := range w.Listeners {
		results = append(results, judgeListener(s, waits.HarmOf(s.Vitals, listener)))
	}
	if len(results) == 0 {
		return []report.Result{{Subject: "app", Status: report.Skipped, Summary: "The app listens on no socket, so it has no requests to keep waiting"}}
	}
	return results
}

func judgeListener(s *record.Snapshot, h waits.Harm) report.Result {
	l := h.Listener
	result := report.Result{
		Subject: l.Address, Status: report.OK, Evidence: requestEvidence(s, l),
		Figures: report.Figures{"queued": float64(l.Queued), "in_progress": float64(l.InProgress), "oldest_ms": l.OldestMS},
	}
	if !l.Unix {
		result.Figures["abandoned"] = float64(l.Abandoned)
		result.Figures["slow"] = float64(l.Slow)
		result.Figures["growth"] = float64(l.Growth)
	}
	switch {
	case h.Harmful() && podtriageFilledTheLimit(s.Vitals.CPU):
		result.Status = report.Unknown
		result.Summary = "Requests waited on " + waits.ShortAddress(l) + ", but podtriage used up the pod's CPU limit and may be the cause"
		result.Fix = advice.Step(s, "Watch with nothing else running", advice.Here.Run("app"))
	case h.Harmful():
		result.Status, result.Summary = h.Status(), harmSummary(h)
		explainHarm(s, h, &result)
	case h.Slow && waits.WorstHarm(s.Vitals, false).Harmful():
		// A proxy in the pod passes on the wait of the listener behind it.
		result.Status = report.Warning
		result.Summary = fmt.Sprintf("Most requests on %s are slow: %s took %s on average", waits.ShortAddress(l), human.Count(l.Slow), human.Millis(l.SlowMeanMS))
		explainHarm(s, h, &result)
	case h.Slow:
		result.Status, result.Notable = report.Info, true
		result.Summary = fmt.Sprintf("Most requests on %s are slow: %s took %s on average. None queued, and no client gave up",
			waits.ShortAddress(l), human.Count(l.Slow), human.Millis(l.SlowMeanMS))
		result.Fix = waits.RuntimeStep(s)
	case !l.Unix && l.OldestMS >= waits.NotableWaitMS:
		result.Status, result.Notable = report.Info, true
		result.Summary = fmt.Sprintf("%s stayed open on %s for up to %s. That is normal for long polls and streams, and otherwise a hang",
			human.Plural(max(l.InProgress, 1), "request"), waits.ShortAddress(l), human.Millis(l.OldestMS))
		result.Fix = waits.RuntimeStep(s)
	case l.InProgress == 0 && l.Ended == 0 && unsampledAccepts(s) == 0:
		result.Summary = fmt.Sprintf("No request came to %s in %s", waits.ShortAddress(l), vitals.SampledFor(s))
	default:
		result.Summary = fmt.Sprintf("No queue stood on %s in %s", waits.ShortAddress(l), vitals.SampledFor(s))
	}
	return result
}

func podtriageFilledTheLimit(cpu *record.CPUVitals) bool {
	return cpu != nil && cpu.LimitCores > 0 && cpu.OwnCores > cpu.UsedCores &&
		cpu.OwnCores+cpu.UsedCores >= vitals.ExhaustedShare*cpu.LimitCores
}

func unsampledAccepts(s *record.Snapshot) int64 {
	if u := s.Vitals.Waits.Unsampled; u != nil {
		return u.Accepted
	}
	return 0
}

// explainHarm gives the cause that holds if no other check finds one.
func explainHarm(s *record.Snapshot, h waits.Harm, result *report.Result) {
	l := h.Listener
	result.Cause, result.Confidence = report.CauseUnexplained, report.Possible
	result.Fix = waits.RuntimeStep(s)
	if h.Queues && l.InProgressMean >= busyWorkers {
		result.Cause, result.Confidence = report.CauseWorkersBusy, report.Likely
		taken := fmt.Sprintf("Every worker is taken: %s in progress at most, while others wait their turn.", human.Plural(l.InProgress, "request"))
		result.Evidence = append([]string{taken}, result.Evidence...)
		result.Fix = "Add workers or replicas, or make each request quicker. " + result.Fix
	}
	if l.Foreign {
		result.Fix = advice.HolderFix(s, l.Address)
	}
}

func harmSummary(h waits.Harm) string {
	l := h.Listener
	var summary string
	switch {
	case h.Queues && l.Unix:
		summary = fmt.Sprintf("%s on %s, the oldest for at least %s", requestsVerb(l.Queued, "queue"), waits.ShortAddress(l), human.Millis(l.OldestQueuedMS))
	case h.Queues:
		summary = fmt.Sprintf("%s on %s, the oldest for %s", requestsVerb(l.Queued, "queue"), waits.ShortAddress(l), human.Millis(l.OldestQueuedMS))
	default:
		summary = fmt.Sprintf("%s for an answer on %s, the oldest for %s", requestsVerb(l.InProgress, "wait"), waits.ShortAddress(l), human.Millis(l.OldestMS))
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
	if !l.Unix && l.InProgress > 0 {
		evidence = append(evidence, fmt.Sprintf("Up to %s had been read and not answered. %s ended after a long wait.",
			human.Plural(l.InProgress, "request"), human.Count(l.Slow+l.Late)))
	}
	if threads := s.Vitals.Threads; threads != nil && !l.Foreign && len(evidence) > 0 {
		evidence = append(evidence, "The app's threads, on average: "+waits.StatesInWords(threads.Mean)+".")
	}
	if share := s.Vitals.Waits.FollowedShare; share < 1 {
		evidence = append(evidence, "There are so many connections that only "+human.Percent(share)+" were followed. The counts are scaled up.")
	}
	return evidence
}

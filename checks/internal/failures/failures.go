package failures

import (
	"fmt"
	"math"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// minFailures is more than a retry loop with a back-off logs in a default run.
	minFailures  = 8
	mostRequests = 0.5
	manyRequests = 0.1
	// maxErrorsPerRequest allows for retries. More errors than that are not the requests'.
	maxErrorsPerRequest = 5
)

// tally is the failures and the requests of the same time, without the probes'.
type tally struct {
	failures, requests int
	// byStatus is true when both are from an access log, and so exact.
	byStatus bool
}

func (t tally) share() float64 { return min(float64(t.failures)/float64(max(t.requests, 1)), 1) }

func evaluate(s *record.Snapshot) []report.Result {
	if s.Log == nil || s.Vitals == nil {
		return nil
	}
	result := judge(s)
	result.Subject = "app"
	return []report.Result{result}
}

func judge(s *record.Snapshot) report.Result {
	log := s.Log
	readIt := advice.Line(s, advice.RecentLogs(advice.Word(log.Container)))
	if log.Error != "" {
		return report.Result{Status: report.Unknown, Summary: "Cannot read the app's log: " + log.Error, Fix: "Read it yourself:" + readIt}
	}
	t, window := count(s), human.Millis(log.WindowS*1000)
	result := report.Result{
		Status:  statusOf(t),
		Figures: report.Figures{"failed_share": t.share(), "failures": float64(t.failures), "requests": float64(t.requests)},
	}
	if log.Commonest.Count == 0 {
		result.Summary = "The app logged no error in " + window
		return result
	}
	counts := fmt.Sprintf("The app logged %s in %s, for about %s", human.Plural(log.Failures, "error"),
		window, human.Plural(t.requests, "request"))
	if t.byStatus {
		counts = fmt.Sprintf("The app's access log has a 5xx for %s of %s in %s, beside %s",
			human.Count(t.failures), human.Plural(t.requests, "request"), window, human.Plural(log.Failures, "error"))
	}
	quoted := []string{"The commonest, " + human.Plural(log.Commonest.Count, "time") + ":", "  " + log.Commonest.Text}
	// Requests that wait also time out. What they wait for is the cause, and the errors are its effect.
	if result.Status == report.OK || waits.WorstHarm(s.Vitals, true).Harmful() {
		result.Status = report.Info
		result.Notable = max(t.failures, log.Failures) >= minFailures
		result.Summary, result.Evidence = counts, quoted
		return result
	}
	result.Summary = fmt.Sprintf("The app logs an error for about %s of its requests", human.Percent(t.share()))
	result.Confidence = report.Likely
	if t.byStatus {
		result.Summary = fmt.Sprintf("The app answers %s of its requests with a 5xx", human.Percent(t.share()))
		result.Confidence = report.Proven
	}
	result.Evidence = append([]string{counts + "."}, quoted...)
	result.Fix = "Fix what the error names. The log has the whole of it, unmasked:" + readIt
	return result
}

func statusOf(t tally) report.Status {
	switch {
	case t.failures < minFailures || t.requests < minFailures || t.failures > maxErrorsPerRequest*t.requests:
		return report.OK
	case t.share() >= mostRequests:
		return report.Critical
	case t.share() >= manyRequests && t.byStatus:
		return report.Warning
	}
	return report.OK
}

// count trusts an access log that covers most requests. Some apps log only those that fail.
func count(s *record.Snapshot) tally {
	log := s.Log
	byKubelet, failedProbes := probeRequests(s)
	requests := max(int(math.Round(requestsPerSecond(s.Vitals)*log.WindowS))-byKubelet, 0)
	serverErrors := max(log.ServerErrors-failedProbes, 0)
	if log.Answers >= minFailures && float64(log.Answers) >= mostRequests*float64(requests) {
		return tally{failures: serverErrors, requests: log.Answers, byStatus: true}
	}
	return tally{failures: max(log.Failures-failedProbes, serverErrors), requests: requests}
}

// probeRequests estimates how many requests were the kubelet's probes, and how many failures were of probes, theirs or replayed.
func probeRequests(s *record.Snapshot) (byKubelet, failed int) {
	if s.HTTP == nil {
		return 0, 0
	}
	for _, probe := range s.HTTP.Endpoints {
		if probe.PeriodS == 0 || probe.Started || probe.Container != s.Log.Container {
			continue
		}
		runs := int(math.Round(s.Log.WindowS / float64(probe.PeriodS)))
		byKubelet += runs
		if slices.ContainsFunc(probe.Attempts, func(a record.HTTPAttempt) bool { return a.StatusCode >= 500 }) {
			failed += runs + len(probe.Attempts)
		}
	}
	return byKubelet, failed
}

func requestsPerSecond(v *record.Vitals) float64 {
	if v.Slices == nil || v.WatchedMS == 0 {
		return 0
	}
	var ended float64
	for _, listener := range v.Slices.Listeners {
		if !listener.Foreign { // behind the app's own proxy, each request shows on two
			ended = max(ended, listener.Answered.Count+listener.GivenUp.Count+listener.Dropped)
		}
	}
	return ended / v.WatchedMS * 1000
}

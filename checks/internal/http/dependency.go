package http

import (
	"cmp"
	"fmt"
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// describeDependency judges the requests to a URL that the user named. The kubelet has no part in them.
func describeDependency(s *record.Snapshot, result *report.Result, e record.HTTPEndpoint, attempts []record.HTTPAttempt) {
	// The http command asks about this very page. A default run asks only whether its server is well.
	aboutPage := s.Request.Named(record.SensorHTTP)
	failures := slices.DeleteFunc(slices.Clone(attempts), func(a record.HTTPAttempt) bool { return !failedForClient(a, e.TimeoutMS) })
	first := attempts[0]
	otherAnswer := func(a record.HTTPAttempt) bool { return !isRedirectOrClientError(a, e.TimeoutMS) }
	switch alwaysTurnedAway := !slices.ContainsFunc(attempts, otherAnswer); {
	case alwaysTurnedAway && (!aboutPage || len(failures) == 0):
		result.Status = report.Info
		result.Summary = fmt.Sprintf("It is reachable, and answers our request with status %d", first.StatusCode)
		result.Evidence = append(result.Evidence, bodyEvidence(e)...)
	case len(failures) == 0:
		describePass(s, result, e, first)
	default:
		describeFailingDependency(s, result, e, failures)
	}
	switch made := int(result.Figures["attempts"]); {
	case e.Capped:
		result.Evidence = append(result.Evidence, "A safety cap limited the requests to this address; -c lifts it.")
	case e.Done && made < e.Asked:
		result.Evidence = append(result.Evidence,
			fmt.Sprintf("Only %s of the %s requests got a verdict in the time of the run.", human.Count(made), human.Count(e.Asked)))
	}
}

func describeFailingDependency(s *record.Snapshot, result *report.Result, e record.HTTPEndpoint, failures []record.HTTPAttempt) {
	worst := failures[max(slices.IndexFunc(failures, func(a record.HTTPAttempt) bool { return !succeededLate(a) }), 0)]
	failed := len(failures) + e.OmittedFailed
	made := int(result.Figures["attempts"])
	cause, fix := failureCause(s, e, worst)
	if worst.StatusCode != 0 && verdictOf(worst, e.TimeoutMS) == kubeletDiscards {
		cause = fmt.Sprintf("status %d, but the body is broken or late (%s)",
			worst.StatusCode, cmp.Or(worst.Error, human.Millis(worst.TotalMS)))
		fix = "The server begins its answer and does not end it in time. Look at its log, and at any proxy before it."
	} else if failed == made && e.Done && (!succeededLate(worst) || !e.TimeoutAssumed) {
		result.Status = report.Critical
	}
	verb := "failed"
	if succeededLate(worst) {
		verb = "took too long"
	}
	result.Summary = fmt.Sprintf("%s of %s to %s %s: %s", human.Count(failed), human.Plural(made, "request"), e.Name, verb, cause)
	result.Fix = fix
	result.Cause = causeOf(e, worst)
	result.Figures["failed"] = float64(failed)
	result.Unexamined = worst.FailedIn == "dns" && failed == made
	if worst.TimedOut {
		result.Evidence = append(result.Evidence, "Its time went to: "+phasesUntilTimeout(worst)+".")
	}
	result.Evidence = append(result.Evidence, failureEvidence(e, worst)...)
}

func failedForClient(a record.HTTPAttempt, timeoutMS float64) bool {
	return verdictOf(a, timeoutMS) <= kubeletDiscards
}

func succeededLate(a record.HTTPAttempt) bool {
	return a.Error == "" && a.StatusCode >= 200 && a.StatusCode < 400
}

// isRedirectOrClientError reports a timely 3xx or 4xx, which a healthy server gives to a request with no login or
// a wrong path.
func isRedirectOrClientError(a record.HTTPAttempt, timeoutMS float64) bool {
	const requestTimeout, tooManyRequests = 408, 429 // net/http stays out of the plugin
	overloaded := a.StatusCode == requestTimeout || a.StatusCode == tooManyRequests
	return a.Error == "" && a.TotalMS <= timeoutMS && a.StatusCode >= 300 && a.StatusCode < 500 && !overloaded
}

func dependencyStatusFix(code int) string {
	switch {
	case code == 429:
		return "The server limits its callers' rate. Call it less often, or have the limit raised."
	case code >= 500:
		return "The fault is in that server or behind it. Look at its log, and examine its pods if it is in the cluster."
	}
	return "Check the URL. Our request has none of the app's headers or credentials."
}

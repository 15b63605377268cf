package http

import (
	"slices"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// isProbe reports whether the endpoint is a probe of the pod's spec, and not a URL that the user named.
func isProbe(e record.HTTPEndpoint) bool { return e.Kind != "" }

// causeOf says what a request that failed, or nearly did, points to.
func causeOf(e record.HTTPEndpoint, a record.HTTPAttempt) report.Cause {
	switch {
	case isProbe(e):
		return report.CauseFailingProbe
	case a.FailedIn == "dns":
		return report.CauseDNS
	case a.FailedIn == "connect" && a.TimedOut && slices.ContainsFunc(e.Attempts, connected):
		return report.CauseSYNLoss
	case a.FailedIn == "connect":
		return report.CauseUnreachable
	case a.TimedOut || a.Error == "" && a.StatusCode < 300:
		return report.CauseSlowDependency
	}
	return report.CauseFailingDependency
}

func connected(a record.HTTPAttempt) bool { return a.FailedIn != "dns" && a.FailedIn != "connect" }

// slowPhaseCause says what a slow lookup or handshake points to.
func slowPhaseCause(e record.HTTPEndpoint, figure string) (report.Cause, report.Confidence) {
	switch {
	case figure == "dns_ms":
		return report.CauseDNS, report.Likely
	case isProbe(e):
		return report.CauseFailingProbe, report.Possible
	case figure == "connect_ms":
		return report.CauseSYNLoss, report.Likely
	}
	return report.CauseSlowDependency, report.Possible
}

package http

import (
	"slices"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// standsForProbe is true of a probe of the spec, and of a URL of this pod that is replayed as one.
func standsForProbe(s *record.Snapshot, e record.HTTPEndpoint) bool {
	return e.Kind != "" || e.Local && !isDependency(s, e)
}

// causeOf says what a request that failed, or nearly did, points to.
func causeOf(s *record.Snapshot, e record.HTTPEndpoint, a record.HTTPAttempt) report.Cause {
	switch {
	case standsForProbe(s, e):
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
func slowPhaseCause(s *record.Snapshot, e record.HTTPEndpoint, figure string) (report.Cause, report.Confidence) {
	switch {
	case figure == "dns_ms":
		return report.CauseDNS, report.Likely
	case standsForProbe(s, e):
		return report.CauseFailingProbe, report.Possible
	case figure == "connect_ms":
		return report.CauseSYNLoss, report.Likely
	}
	return report.CauseSlowDependency, report.Possible
}

// probeName completes "The kubelet would fail ...".
func probeName(e record.HTTPEndpoint) string {
	if e.Kind == "" {
		return "this"
	}
	return "the " + e.Kind + " probe of " + e.Container
}

package diagnose

import (
	"slices"

	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// noticeableShare of slow requests' time is too much to be ruled out.
const noticeableShare = 0.05

// Coverage is how far a run has narrowed things down, as topics in the catalogue's order.
type Coverage struct {
	RuledOut []string
	Unseen   []string // a check could not look, or has not finished
}

// Cover sorts the topics by what their checks found. A topic with a finding is in neither list,
// nor is one whose checks did not apply.
func Cover(catalog []report.Check, s *record.Snapshot, results []report.Result) Coverage {
	var topics []string
	clean, unseen, found := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, check := range catalog {
		topic := check.Topic
		if topic != "" && !slices.Contains(topics, topic) {
			topics = append(topics, topic)
		}
		if unfinished(s, check.Sensor) {
			unseen[topic] = true
		}
		for _, result := range results {
			switch {
			case result.ID != check.ID:
				// Another check may have met the fault that this one looks for.
				found[topic] = found[topic] || check.Cause != "" && result.Cause == check.Cause
			case result.Status.AtLeast(report.Warning) || result.Notable || result.Share >= noticeableShare:
				found[topic] = true
			case result.Status.AtLeast(report.Unknown):
				unseen[topic] = true
			case result.Status != report.Skipped:
				clean[topic] = true
			}
		}
	}
	for _, check := range catalog {
		if mayHide(check, results) {
			clean[check.Topic] = false
		}
	}
	var coverage Coverage
	for _, topic := range topics {
		switch {
		case found[topic]:
		case unseen[topic]:
			coverage.Unseen = append(coverage.Unseen, topic)
		case clean[topic]:
			coverage.RuledOut = append(coverage.RuledOut, topic)
		}
	}
	return coverage
}

// mayHide is true of a check whose fault may be there though it found none.
func mayHide(check report.Check, results []report.Result) bool {
	requests := func(holds func(report.Result) bool) bool {
		return slices.ContainsFunc(results, func(r report.Result) bool { return r.ID == id.AppRequests && holds(r) })
	}
	switch check.ID {
	case id.AppDependency, id.AppThreads, id.AppSleep:
		// A lock, a sleep or a peer leaves no trace in Go or on HTTP/2, and none at all without a request.
		unplaced := requests(func(r report.Result) bool { return r.Notable || r.Share >= budget.MinBlamed })
		return unplaced || !requests(func(r report.Result) bool { return r.Figures["request_ms"] > 0 })
	case id.AppConnections: // a lost SYN is a lost packet too
		return slices.ContainsFunc(results, func(r report.Result) bool { return r.Cause == report.CauseSYNLoss })
	}
	return false
}

func unfinished(s *record.Snapshot, sensor record.Sensor) bool {
	return slices.ContainsFunc(s.Progress, func(p record.Progress) bool { return p.Sensor == sensor }) && !s.Finished(sensor)
}

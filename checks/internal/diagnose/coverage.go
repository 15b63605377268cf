package diagnose

import (
	"slices"

	"podtriage/checks/internal/waits"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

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
		if unfinished(s, check.Probe) {
			unseen[topic] = true
		}
		for _, result := range results {
			switch {
			case result.ID != check.ID:
				// Another check may have met the fault that this one looks for.
				found[topic] = found[topic] || check.Cause != "" && result.Cause == check.Cause
			case result.Status.AtLeast(report.Warning) || result.Notable:
				found[topic] = true
			case result.Status.AtLeast(report.Unknown):
				unseen[topic] = true
			case result.Status != report.Skipped:
				clean[topic] = true
			}
		}
	}
	// Requests that wait long with no harm to be seen may still be stuck, on a lock or a peer that does not show.
	if slices.ContainsFunc(results, func(r report.Result) bool { return r.ID == waits.IDRequests && r.Notable }) {
		for _, check := range catalog {
			if check.ID == waits.IDThreads || check.ID == waits.IDDependency {
				clean[check.Topic] = false
			}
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

func unfinished(s *record.Snapshot, probe record.Probe) bool {
	return slices.ContainsFunc(s.Progress, func(p record.Progress) bool { return p.Probe == probe }) && !s.Finished(probe)
}

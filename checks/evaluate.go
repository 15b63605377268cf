// Package checks judges what package probes measured. Every check is a pure function of a
// Snapshot, so a saved report can be judged again, and views need hold no thresholds.
package checks

import (
	"podtriage/checks/internal/diagnose"
	"podtriage/checks/internal/family"
	"podtriage/internal/version"
	"podtriage/probes/record"
)

// Evaluate runs every check on a snapshot, finished or not.
func Evaluate(snapshot record.Snapshot) Report {
	report := Report{
		Schema: SchemaVersion, Version: version.String(), Complete: snapshot.Complete(), Status: Unknown,
		StartedAt: snapshot.StartedAt.UTC(), Results: family.Evaluate(rows(), snapshot), Measurements: snapshot,
		Pod: snapshot.Place.Pod, Namespace: snapshot.Place.Namespace, Node: snapshot.Place.Node,
	}
	if len(report.Results) > 0 {
		report.Status = report.Results[0].Status
	}
	return report
}

// RuledOut lists what a report has examined and found clean, in a word or two each, such as "DNS".
// A topic counts only when its checks have ended, and none is unknown, worse or notable.
func RuledOut(report Report) []string {
	return diagnose.Cover(Catalog(), &report.Measurements, report.Results).RuledOut
}

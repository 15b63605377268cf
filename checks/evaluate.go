// Package checks judges what package probes measured. Every check is a pure function of a
// Snapshot, so a saved report can be judged again, and views need hold no thresholds.
package checks

import (
	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/code"
	"podtriage/checks/internal/containers"
	"podtriage/checks/internal/diagnose"
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/windows"
	"podtriage/checks/report"
	"podtriage/internal/version"
	"podtriage/probes/record"
)

// Evaluate runs every check on a snapshot, finished or not.
func Evaluate(snapshot record.Snapshot) report.Report {
	pod := budgetsOf(&snapshot)
	table := rows(pod)
	results := windows.AddFindings(table, snapshot, catalog.Evaluate(table, snapshot))
	results = containers.Add(table, snapshot, results)
	advice.LeadToOwners(&snapshot, results)
	rep := report.Report{
		Schema: report.SchemaVersion, Version: version.String(), Complete: snapshot.Complete(), Status: report.Unknown,
		StartedAt: snapshot.StartedAt.UTC(), Budgets: pod.Report(), Results: results, Measurements: snapshot,
		Pod: snapshot.Place.Pod, Namespace: snapshot.Place.Namespace, Node: snapshot.Place.Node,
	}
	if len(rep.Results) > 0 {
		rep.Status = rep.Results[0].Status
	}
	rep.Diagnoses = Diagnose(rep)
	return rep
}

// Diagnose joins a report's results into root causes, likeliest first. Evaluate has done so;
// this is for a report whose results were changed since.
func Diagnose(rep report.Report) []report.Diagnosis {
	diagnoses := diagnose.Diagnose(Catalog(), &rep.Measurements, rep.Results)
	code.Add(&rep.Measurements, diagnoses)
	return diagnoses
}

// RuledOut lists what a report has examined and found clean, in a word or two each, such as "DNS".
// A topic counts only when its checks have ended, and none is unknown, worse or notable.
func RuledOut(rep report.Report) []string {
	return diagnose.Cover(Catalog(), &rep.Measurements, rep.Results).RuledOut
}

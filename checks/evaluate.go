// Package checks judges what package probes measured. Every check is a pure function of a
// Snapshot, so a saved report can be judged again, and views need hold no thresholds.
package checks

import (
	"math"
	"slices"

	"podtriage/internal/version"
	"podtriage/probes/record"
)

// Evaluate runs every check on a snapshot, finished or not.
func Evaluate(snapshot record.Snapshot) Report {
	report := Report{
		Schema: SchemaVersion, Version: version.String(), Complete: snapshot.Complete(), Status: Unknown,
		StartedAt: snapshot.StartedAt.UTC(), Results: []Result{}, Measurements: snapshot,
		Pod: snapshot.Place.Pod, Namespace: snapshot.Place.Namespace, Node: snapshot.Place.Node,
	}
	for _, check := range Catalog() {
		for _, result := range check.evaluate(&snapshot) {
			result.ID = check.ID
			tidyFigures(result.Figures)
			report.Results = append(report.Results, result)
		}
	}
	slices.SortStableFunc(report.Results, func(a, b Result) int { return a.Status.Compare(b.Status) })
	if len(report.Results) > 0 {
		report.Status = report.Results[0].Status
	}
	return report
}

// tidyFigures drops what JSON cannot carry, and the digits that only arithmetic made.
func tidyFigures(figures Figures) {
	const precision = 1e6
	for name, value := range figures {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			delete(figures, name)
		} else if value != math.Trunc(value) {
			figures[name] = math.Round(value*precision) / precision
		}
	}
}

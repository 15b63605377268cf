// Package catalog has the row that describes and runs a check, and evaluates a list of rows.
package catalog

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// Row pairs the description of a check with the function that judges it.
type Row struct {
	report.Check
	// Evaluate may leave ID out of its results.
	Evaluate func(*record.Snapshot) []report.Result
}

// Evaluate gives the results of rows, worst first, and otherwise in the order of rows.
func Evaluate(rows []Row, snapshot record.Snapshot) []report.Result {
	results := []report.Result{}
	for _, row := range rows {
		judged, err := row.Judge(&snapshot)
		if err != nil {
			judged = append(judged, brokenCheck(row, err))
		}
		for _, result := range judged {
			result.ID = row.ID
			settleCause(&result, row.Cause)
			tidyFigures(result.Figures)
			results = append(results, result)
		}
	}
	slices.SortStableFunc(results, func(a, b report.Result) int { return a.Status.Compare(b.Status) })
	return results
}

// settleCause gives a cause to every warning and critical result, and to no other.
func settleCause(result *report.Result, usual report.Cause) {
	if result.Status.AtLeast(report.Warning) {
		result.Cause = cmp.Or(result.Cause, usual)
		return
	}
	result.Cause = ""
	result.Confidence = ""
}

// Judge runs the check. A panic, or a result with no status, is a bug of ours and gives an error.
// The results that have a status are returned with it.
func (r Row) Judge(s *record.Snapshot) (results []report.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it panicked: %v", cause)
		}
	}()
	for _, result := range r.Evaluate(s) {
		if slices.Contains(report.Statuses(), result.Status) {
			results = append(results, result)
		} else {
			err = fmt.Errorf("its result for %q has no status", result.Subject)
		}
	}
	return results, err
}

// brokenCheck stands in for what a check failed to say.
func brokenCheck(row Row, err error) report.Result {
	const maxCauseBytes = 300
	cause := safetext.Clip(safetext.Escape(safetext.MaskText(err.Error())), maxCauseBytes)
	return report.Result{
		Subject: "check", Status: report.Unknown,
		Summary:  "The check " + row.ID + " failed on a bug in podtriage",
		Evidence: []string{"It gave no verdict, as " + cause + "."},
		Fix:      BugFix,
	}
}

// BugFix is the next step after a bug of ours.
const BugFix = "The other results hold. Please report the bug, with this report as JSON."

// tidyFigures drops what JSON cannot carry, and the digits that only arithmetic made.
func tidyFigures(figures report.Figures) {
	const precision = 1e6
	for name, value := range figures {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			delete(figures, name)
		} else if value != math.Trunc(value) {
			figures[name] = math.Round(value*precision) / precision
		}
	}
}

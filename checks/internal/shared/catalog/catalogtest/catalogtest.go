// Package catalogtest helps to test checks.
package catalogtest

import (
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Evaluate is catalog.Evaluate for tests. It panics where that would excuse a bug as an unknown result,
// and on a finding with no cause.
func Evaluate(rows []catalog.Row, s record.Snapshot) []report.Result {
	for _, row := range rows {
		if _, err := row.Judge(&s); err != nil {
			panic(row.ID + ": " + err.Error())
		}
	}
	results := catalog.Evaluate(rows, s)
	for _, result := range results {
		if result.Status.AtLeast(report.Warning) && result.Cause == "" {
			panic(result.ID + ": a finding with no cause")
		}
	}
	return results
}

// Status is the worst status of a check, or "" if it has no result.
func Status(rows []catalog.Row, s record.Snapshot, id string) report.Status {
	for _, result := range Evaluate(rows, s) {
		if result.ID == id {
			return result.Status
		}
	}
	return ""
}

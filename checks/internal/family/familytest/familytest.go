// Package familytest helps to test a family of checks.
package familytest

import (
	"podtriage/checks/internal/family"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Evaluate is family.Evaluate for tests. It panics where that would excuse a bug as an unknown result,
// and on a finding with no cause.
func Evaluate(rows []family.Row, s record.Snapshot) []report.Result {
	for _, row := range rows {
		if _, err := row.Judge(&s); err != nil {
			panic(row.ID + ": " + err.Error())
		}
	}
	results := family.Evaluate(rows, s)
	for _, result := range results {
		if result.Status.AtLeast(report.Warning) && result.Cause == "" {
			panic(result.ID + ": a finding with no cause")
		}
	}
	return results
}

// Status is the worst status of a check, or "" if it has no result.
func Status(rows []family.Row, s record.Snapshot, id string) report.Status {
	for _, result := range Evaluate(rows, s) {
		if result.ID == id {
			return result.Status
		}
	}
	return ""
}

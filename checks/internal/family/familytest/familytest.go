// Package familytest helps to test a family of checks.
package familytest

import (
	"podtriage/checks/internal/family"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Status is the worst status of a check, or "" if it has no result.
func Status(rows []family.Row, s record.Snapshot, id string) report.Status {
	for _, result := range family.Evaluate(rows, s) {
		if result.ID == id {
			return result.Status
		}
	}
	return ""
}

package run

import (
	"podtriage/checks/internal/family"
	"podtriage/checks/report"
	"podtriage/internal/display"
)

// The IDs of this family's checks.
const (
	IDIncomplete = "run.incomplete"
)

// Rows lists this family's checks.
func Rows() []family.Row {
	return []family.Row{{
		Check: report.Check{
			ID: IDIncomplete, Title: "The run was cut short", Subject: "run, or the measurement that failed",
			Panel: display.Overview,
			Doc: "A signal or the quit key ended the run before every measurement had finished, a measurement failed on a bug of ours, or podtriage could not start. " +
				"The other results hold for what was measured until then.",
			Verdicts: "Always unknown. A complete run has no such result.",
		},
		Evaluate: evaluateIncomplete,
	}}
}

package run

import (
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/internal/display"
)

// Rows lists this package's checks.
func Rows() []catalog.Row {
	return []catalog.Row{roomRow(), {
		Check: report.Check{
			ID: id.RunIncomplete, Title: "The run was cut short", Subject: "run, or the measurement that failed",
			Panel: display.Overview,
			Doc: "A signal or the quit key ended the run before every measurement had finished, " +
				"a measurement failed on a bug of ours, or podtriage could not start. " +
				"The other results hold for what was measured until then.",
			Verdicts: "Always unknown. A complete run has no such result.",
		},
		Evaluate: evaluateIncomplete,
	}}
}

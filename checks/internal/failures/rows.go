// Package failures judges requests that fail quickly, which only the app's log shows.
package failures

import (
	"fmt"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/probes/record"
)

// Rows lists this package's checks.
func Rows() []catalog.Row {
	return []catalog.Row{{
		Check: report.Check{
			ID: id.AppErrors, Title: "Requests that fail", Subject: "the app",
			Cause: report.CauseErrors, Topic: "errors in the log", Sensor: record.SensorApp, Panel: display.App,
			Doc: "An app that fails every request at once has no queue and no latency. The plugin reads what the app's container logged " +
				"during the watch, and counts the errors and the 5xx lines of an access log. " +
				"A message and its stack trace are one error.\n\n" +
				"An access log gives the error rate itself. Without one, " +
				"the errors are compared with the requests that the sockets show. " +
				"It needs the plugin, and is left out with --no-logs.",
			Verdicts: fmt.Sprintf("From %d failures: critical when %s of the requests fail, "+
				"and a warning when an access log shows a 5xx for %s. "+
				"Info for fewer, for errors beside an access log that shows success, and for more than %d errors a request, "+
				"which are background work.",
				minFailures, phrase.Percent(mostRequests), phrase.Percent(manyRequests), maxErrorsPerRequest),
			Figures: []report.FigureDoc{
				{
					Name: "failed_share", Kind: report.Share, Worse: report.Higher,
					Meaning: "the part of the requests that failed or logged an error",
				},
				{Name: "failures", Kind: report.Count, Meaning: "errors or 5xx answers in the log"},
				{Name: "requests", Kind: report.Count, Meaning: "requests in the same time, without the kubelet's probes"},
			},
			Window: func(s *record.Snapshot, _ string) float64 {
				if s.Log == nil {
					return 0
				}
				return s.Log.WindowS
			},
		},
		Evaluate: evaluate,
	}}
}

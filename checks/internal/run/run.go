// Package run says whether the run itself ended as it should.
package run

import (
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

func evaluateIncomplete(s *record.Snapshot) []report.Result {
	var stopped []string
	for _, progress := range s.Progress {
		if progress.State == record.Stopped {
			stopped = append(stopped, string(progress.Probe))
		}
	}
	if len(stopped) == 0 {
		return nil
	}
	return []report.Result{{
		Subject: "run", Status: report.Unknown,
		Summary: "The run was stopped before " + human.List(stopped) + " had finished",
		Fix:     "Run it again to the end.",
	}}
}

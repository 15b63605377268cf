package checks

import (
	"podtriage/internal/human"
	"podtriage/probes/record"
)

func runChecks() []Check {
	return []Check{{
		ID: "run.incomplete", Title: "The run was cut short", Subject: "run",
		Doc: "A signal or the quit key ended the run before every probe had finished. " +
			"The other results hold for what was measured until then.",
		Verdicts: "Always unknown. A complete run has no such result.",
		evaluate: evaluateIncomplete,
	}}
}

func evaluateIncomplete(s *record.Snapshot) []Result {
	var stopped []string
	for _, progress := range s.Progress {
		if progress.State == record.Stopped {
			stopped = append(stopped, string(progress.Probe))
		}
	}
	if len(stopped) == 0 {
		return nil
	}
	return []Result{{
		Subject: "run", Status: Unknown,
		Summary: "The run was stopped before " + human.List(stopped) + " had finished",
		Fix:     "Run it again to the end.",
	}}
}

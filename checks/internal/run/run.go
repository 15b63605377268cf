// Package run says whether the run itself ended as it should.
package run

import (
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

func evaluateIncomplete(s *record.Snapshot) []report.Result {
	if s.RefusedStart != nil {
		return []report.Result{{
			Subject: "run", Status: report.Unknown, Unexamined: true,
			Summary: "Nothing else was examined, as podtriage could not start",
			Fix:     "Run it again once that is fixed.",
		}}
	}
	if s.LeftAlone() {
		return []report.Result{{
			Subject: "run", Status: report.Unknown, Unexamined: true,
			Summary: "Nothing was measured inside the pod: this report has only what the API and the kubelet tell",
			Fix:     waysIn(s),
		}}
	}
	var results []report.Result
	var stopped []string
	for _, progress := range s.Progress {
		switch {
		case progress.Failure != "":
			results = append(results, brokenProbe(s, progress))
		case progress.State == record.Stopped && !s.Finished(progress.Sensor):
			stopped = append(stopped, string(progress.Sensor))
		}
	}
	if len(stopped) > 0 {
		results = append(results, report.Result{
			Subject: "run", Status: report.Unknown,
			Summary: "The run was stopped before " + human.List(stopped) + " had finished",
			Fix:     "Run it again to the end.",
		})
	}
	return results
}

func brokenProbe(s *record.Snapshot, progress record.Progress) report.Result {
	name := string(progress.Sensor)
	return report.Result{
		Subject: name, Status: report.Unknown, Unexamined: s.Request.Named(progress.Sensor),
		Summary:  "The measurement " + name + " failed on a bug in podtriage",
		Evidence: []string{"It ended early, with: " + progress.Failure},
		Fix:      catalog.BugFix,
	}
}

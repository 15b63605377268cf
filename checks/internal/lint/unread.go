package lint

import (
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

func unreadCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.LintUnread, Title: "Files that could not be read", Subject: "input", Panel: panel,
			Doc: "A broken file in a folder does not stop the rest from being linted. " +
				"What it holds after its fault is missing from the other results.",
			Verdicts: "Always unknown, and the exit code is then 3 unless a finding makes it 1. With no such file there is no result.",
			Figures: []report.FigureDoc{{
				Name: "files", Kind: report.Level, Noise: report.Exact, Meaning: "files that could not be read whole",
			}},
		},
		Evaluate: evaluateUnread,
	}
}

func evaluateUnread(s *record.Snapshot) []report.Result {
	if s.Manifests == nil || s.Manifests.UnreadFiles == 0 {
		return nil
	}
	var names, reasons []string
	for _, file := range s.Manifests.Unread {
		names = append(names, file.File)
		reasons = append(reasons, file.Reason)
	}
	count := s.Manifests.UnreadFiles
	return []report.Result{{
		Subject: "input", Status: report.Unknown, Unexamined: true,
		Summary:  human.Plural(count, "file") + " could not be read: " + phrase.ListSome(names, count),
		Evidence: reasons, Figures: report.Figures{"files": float64(count)},
		Fix: "Correct them, or name only the files to lint.",
	}}
}

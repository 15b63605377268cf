package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/layout"
	"podtriage/internal/safetext"
)

// Text writes the report for people: findings in full and worst first, then what is fine in brief.
func Text(w io.Writer, rep report.Report, style Style) error {
	page := NewPage(style)
	page.Paragraph(safetext.Escape(heading(rep)))
	if staged := rep.Measurements.Request.Staged; len(staged) > 0 {
		page.Paragraph("This is a demo. These faults were staged: " + human.List(staged) + ".")
	}
	if about := aboutApp(rep); about != "" {
		page.Paragraph(safetext.Escape(about))
	}
	// A run of one command is short enough to show the proof of a good result too.
	request := rep.Measurements.Request
	detailed := len(request.Probes) > 0 && len(request.Staged) == 0
	afterBrief := false
	for _, result := range foldUnknowns(rep.Results) {
		brief := !detailed && !result.Status.AtLeast(report.Info)
		if !brief || !afterBrief {
			page.Blank()
		}
		afterBrief = brief
		if brief {
			page.Headline(result)
		} else {
			page.Result(result)
		}
	}
	page.Blank()
	page.Paragraph(tally(rep))
	// The worst finding may have scrolled away by now.
	if len(rep.Results) > 0 && rep.Results[0].Status.AtLeast(report.Warning) {
		worst := rep.Results[0]
		page.Paragraph("Worst: " + safetext.Escape(worst.Summary) + ".")
		page.Paragraph("Background: podtriage explain " + safetext.Escape(safetext.ShellWord(worst.ID)))
	}
	return page.Flush(w)
}

// foldUnknowns joins the checks that measured nothing and wait for the same command, so that one
// missing access reads as one problem.
func foldUnknowns(results []report.Result) []report.Result {
	var shown []report.Result
	first, others := map[string]int{}, map[int][]string{}
	for _, result := range results {
		if result.Status == report.Unknown && len(result.Figures) == 0 && layout.FirstCommand(result.Fix) != "" {
			i, seen := first[result.Fix]
			if seen && shown[i].ID != result.ID && !slices.Contains(others[i], result.ID) {
				others[i] = append(others[i], result.ID)
				continue
			}
			if !seen {
				first[result.Fix] = len(shown)
			}
		}
		shown = append(shown, result)
	}
	for i, ids := range others {
		shown[i].Evidence = append(slices.Clip(shown[i].Evidence), "Unknown for the same reason: "+human.List(ids)+".")
	}
	return shown
}

func heading(rep report.Report) string {
	parts := []string{"podtriage " + rep.Version}
	if rep.Pod != "" {
		parts = append(parts, "pod "+strings.TrimPrefix(rep.Namespace+"/"+rep.Pod, "/"))
	}
	if rep.Node != "" {
		parts = append(parts, "node "+rep.Node)
	}
	return strings.Join(append(parts, rep.StartedAt.UTC().Format("2006-01-02 15:04:05 UTC")), ", ")
}

func aboutApp(rep report.Report) string {
	app := rep.Measurements.App
	if rep.Measurements.Place.OwnContainer {
		return "podtriage runs in a container of its own, so no app is examined. For that, use kubectl debug with --target."
	}
	if app == nil || app.PID == 0 {
		return ""
	}
	about := fmt.Sprintf("App: %s, process %d, UID %d", app.Name, app.PID, app.UID)
	if app.Container != "" {
		about += ", container " + app.Container
	}
	about += fmt.Sprintf(". We run as UID %d.", rep.Measurements.Place.UID)
	if len(app.Others) > 0 {
		about += " The pod also runs " + human.List(app.Others) + "; --pid picks one."
	}
	return about
}

func tally(rep report.Report) string {
	counts := map[report.Status]int{}
	for _, result := range rep.Results {
		counts[result.Status]++
	}
	var parts []string
	for _, status := range report.Statuses() {
		if count := counts[status]; count > 0 && status == report.Warning {
			parts = append(parts, human.Plural(count, "warning"))
		} else if count > 0 {
			parts = append(parts, human.Count(count)+" "+string(status))
		}
	}
	if len(parts) == 0 {
		return "Nothing was examined."
	}
	text := strings.Join(parts, ", ")
	if elapsed := rep.Measurements.ElapsedS; elapsed > 0 {
		text += " in " + human.Millis(elapsed*1000)
	}
	if !rep.Complete {
		text += "; cut short"
	}
	return text + "."
}

package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/internal/layout"
	"podtriage/internal/safetext"
)

// screenLines leaves the last line of a 24-line terminal to the prompt.
const screenLines = 23

const dateAndTime = "2006-01-02 15:04:05 UTC"

// tightness is what a brief text gives up for room. Each level includes those before it.
type tightness int

const (
	roomy tightness = iota
	noBlanks
	noLooks   // the commands that would examine what is unknown
	namesOnly // all that is said of it, but its checks
	tightest  = namesOnly
)

// Text writes the report for people, with the answer first.
func Text(w io.Writer, rep report.Report, style Style) error {
	if rep.Measurements.Manifests != nil && !style.Verbose {
		rep.Diagnoses = nil // Lint's user wants each namespace's own finding and patch.
	}
	if style.Verbose || isNamedRun(rep) {
		return fullText(rep, style).Flush(w)
	}
	page := briefText(rep, style, roomy)
	if len(rep.Diagnoses) == 1 {
		return fitToScreen(page, rep).Flush(w)
	}
	page.recallWorst(rep)
	return page.Flush(w)
}

// fitToScreen makes the page of one fault tighter until it fits, and cuts the proof last.
func fitToScreen(page *Page, rep report.Report) *Page {
	for tighter := noBlanks; tighter <= tightest && page.lines() > screenLines; tighter++ {
		page = briefText(rep, page.style, tighter)
	}
	rep.Diagnoses = slices.Clone(rep.Diagnoses)
	diagnosis := &rep.Diagnoses[0]
	for canShrink := true; canShrink && page.lines() > screenLines; {
		diagnosis.Evidence, canShrink = shorterProof(diagnosis.Evidence)
		page = briefText(rep, page.style, tightest)
	}
	return page
}

// isNamedRun is true of lint and of one named command, whose user has asked for those very results.
func isNamedRun(rep report.Report) bool {
	request := rep.Measurements.Request
	return rep.Measurements.Manifests != nil || len(request.Sensors) > 0 && len(request.Staged) == 0
}

// briefText is the diagnoses, what is unknown, the notes that matter, and what was ruled out.
func briefText(rep report.Report, style Style, tight tightness) *Page {
	page := NewPage(style)
	page.opening(rep)
	for _, diagnosis := range rep.Diagnoses {
		page.Blank()
		page.diagnosis(diagnosis, "")
	}
	var notes []report.Result
	results := foldUnknowns(rep.Results)
	if unknown := unknownChecks(rep); tight >= namesOnly && len(unknown) > 1 {
		page.statement(report.Unknown, "Not examined in full: "+human.List(unknown)+".")
		results = slices.DeleteFunc(results, func(r report.Result) bool { return r.Status == report.Unknown })
	}
	for _, result := range results {
		if tight >= noLooks && result.Status == report.Unknown && layout.FirstCommand(result.Fix) != "" {
			result.Fix = "--verbose gives the command that can check it."
		}
		if result.Status == report.Unknown {
			page.Blank()
			page.Result(result)
		} else if result.Status == report.Info && result.Notable {
			notes = append(notes, result)
		}
	}
	if len(notes) > 0 {
		page.Blank()
	}
	for _, note := range notes {
		page.statement(note.Status, fmt.Sprintf("%s (%s %s)", note.Summary, note.ID, note.Subject))
	}
	page.Blank()
	page.Paragraph(closing(rep))
	if tight >= noBlanks {
		page.dropBlanks()
	}
	return page
}

func unknownChecks(rep report.Report) (ids []string) {
	for _, result := range rep.Results {
		if result.Status == report.Unknown && !slices.Contains(ids, result.ID) {
			ids = append(ids, result.ID)
		}
	}
	return ids
}

// closing says what was ruled out, unless a diagnosis has, and where the rest is.
func closing(rep report.Report) string {
	return ruledOut(rep) + "--verbose shows " + allOf(len(rep.Results), "result") + "."
}

// fullText is the diagnoses, and then every result, less the proof that they have given.
func fullText(rep report.Report, style Style) *Page {
	page := NewPage(style)
	page.opening(rep)
	for _, diagnosis := range rep.Diagnoses {
		page.Blank()
		page.diagnosis(diagnosis, "")
	}
	if len(rep.Diagnoses) > 0 {
		page.Blank()
		page.Title("Results")
	}
	results := rep.Results
	if !style.Verbose {
		results = foldUnknowns(results)
	}
	for _, result := range results {
		if !style.Verbose && isEffect(rep.Diagnoses, result) {
			result.Fix = ""
		}
		page.Blank()
		page.Result(result)
	}
	page.Blank()
	if topics := checks.RuledOut(rep); len(topics) > 0 && !isNamedRun(rep) {
		page.Paragraph(ruledOutSentence(strings.Join(topics, ", ")))
	}
	page.Paragraph(tally(rep))
	page.recallWorst(rep)
	if len(rep.Results) > 0 && isFinding(rep.Results[0].Status) {
		page.Paragraph("Background: podtriage explain " + safetext.Escape(safetext.ShellWord(rep.Results[0].ID)))
	}
	return page
}

// opening says what was examined and, if there is no finding, how much that means.
func (p *Page) opening(rep report.Report) {
	p.Paragraph(safetext.Escape(heading(rep)))
	for _, line := range circumstances(rep) {
		p.Paragraph(safetext.Escape(line))
	}
	if !foundFault(rep) && !isNamedRun(rep) {
		p.Blank()
		p.Paragraph(noCause(rep))
	}
}

func circumstances(rep report.Report) []string {
	var lines []string
	if staged := rep.Measurements.Request.Staged; len(staged) > 0 {
		lines = append(lines, "This is a demo. These faults were staged: "+human.List(staged)+".")
	}
	if about := aboutApp(rep); about != "" {
		lines = append(lines, about)
	}
	return lines
}

func foundFault(rep report.Report) bool {
	return len(rep.Diagnoses) > 0 || slices.ContainsFunc(rep.Results, func(r report.Result) bool { return isFinding(r.Status) })
}

func noCause(rep report.Report) string {
	unknown := countStatuses(rep)[report.Unknown]
	switch {
	case len(rep.Results) == 0:
		return "Nothing was examined."
	case !rep.Complete:
		return "Inconclusive: no cause found so far, but the run was cut short."
	case unknown > 0:
		return "Inconclusive: no cause found, but one may hide in " + human.Plural(unknown, "unknown result") + "."
	}
	return "No cause found. If the slowness comes and goes, watch for longer, with -d 5m."
}

// ruledOut is a short sentence and a space. It is empty if a diagnosis has given the whole list.
func ruledOut(rep report.Report) string {
	topics := checks.RuledOut(rep)
	whole := ruledOutSentence(strings.Join(topics, ", "))
	told := slices.ContainsFunc(rep.Diagnoses, func(d report.Diagnosis) bool { return slices.Contains(d.Evidence, whole) })
	if len(topics) == 0 || told {
		return ""
	}
	if len(rep.Followed) > 0 {
		return "Ruled out in pod " + safetext.Escape(rep.Pod) + " itself: " + display.FewTopics(topics) + ". "
	}
	return ruledOutSentence(display.FewTopics(topics)) + " "
}

func ruledOutSentence(topics string) string { return "Ruled out: " + topics + "." }

func allOf(count int, noun string) string {
	if count == 1 {
		return "the one " + noun
	}
	return "all " + human.Plural(count, noun)
}

// recallWorst repeats the answer where it has scrolled off the screen.
func (p *Page) recallWorst(rep report.Report) {
	switch {
	case p.lines() <= screenLines:
	case len(rep.Diagnoses) > 0:
		p.Paragraph("Start with: " + safetext.Escape(rep.Diagnoses[0].Summary) + ".")
	case len(rep.Results) > 0 && isFinding(rep.Results[0].Status):
		p.Paragraph("Worst: " + safetext.Escape(rep.Results[0].Summary) + ".")
	}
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
	return strings.Join(append(parts, rep.StartedAt.UTC().Format(dateAndTime)), ", ")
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

func countStatuses(rep report.Report) map[report.Status]int {
	counts := map[report.Status]int{}
	for _, result := range rep.Results {
		counts[result.Status]++
	}
	return counts
}

func tally(rep report.Report) string {
	counts := countStatuses(rep)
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

package view

import (
	"fmt"
	"slices"
	"strings"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/layout"
	"podtriage/internal/safetext"
)

// Options says how much of a report to unfold.
type Options struct {
	// AllResults lists every result after the diagnoses. Otherwise they are in a folded section.
	AllResults bool
	// Verbose is AllResults with their figures, and with nothing merged.
	Verbose bool
	// Measuring is set while the run goes on, when no finding does not yet mean no cause.
	Measuring bool
}

// OptionsFor unfolds the results of a named command too, since its user asked for those very results.
func OptionsFor(rep *report.Report, verbose bool) Options {
	return Options{AllResults: verbose || IsNamedRun(rep), Verbose: verbose}
}

// IsNamedRun is true of lint and of one named command, such as connect.
func IsNamedRun(rep *report.Report) bool {
	request := rep.Measurements.Request
	return rep.Measurements.Manifests != nil || len(request.Sensors) > 0 && len(request.Staged) == 0
}

// Diagnoses gives those that are shown. Lint has none: its user wants each namespace's own finding and patch.
func Diagnoses(rep *report.Report) []report.Diagnosis {
	if rep.Measurements.Manifests != nil {
		return nil
	}
	return rep.Diagnoses
}

// Report outlines one run: the diagnoses, what could not be examined, the notes that matter, and what was ruled out.
func Report(rep *report.Report, options Options) Outline {
	o := Outline{
		Title: title(rep), Version: rep.Version, StartedAt: rep.StartedAt, About: about(rep, options),
		Recap: recap(rep), Runs: []Run{{Report: rep}},
	}
	if !options.AllResults || !IsNamedRun(rep) {
		o.Verdict = noCause(rep, options)
		o.RuledOut = ruledOut(rep, options.AllResults)
	}
	top := newAnswer(rep, options)
	top.openVerdict(&o)
	if o.Verdict != "" && !options.Measuring {
		o.Lead = append(o.Lead, notExamined(rep)...)
		o.Recap = o.Verdict
	}
	answer := Section{Cards: append(top.cards, top.otherBudgets()...)}
	addChain(rep, &answer)
	results := Section{Cards: resultCards(rep, options)}
	if options.AllResults {
		if len(answer.Cards) > 0 {
			results.Title = "Results"
		}
		o.Closing = closing(rep)
	} else {
		o.OneScreen = len(top.cards) == 1
		answer.Cards = append(answer.Cards, undiagnosedCards(rep)...)
		results.Title = "All results: " + tally(rep)
		results.Folded = true
		o.VerboseHint = "--verbose shows " + AllOf(len(rep.Results), "result") + "."
	}
	o.Sections = []Section{answer, followedPods(rep), {Title: "The lesser faults in full", Folded: true, Cards: top.lesser}, results}
	o.DropRepeats()
	return o
}

// undiagnosedCards are the results that need attention and that no diagnosis covers, and then the notable notes.
func undiagnosedCards(rep *report.Report) []Card {
	var cards, notes []Card
	for _, result := range mergeUnknowns(inOrder(rep)) {
		covered := IsFinding(result.Status) && DiagnosisOf(Diagnoses(rep), result) != nil
		switch {
		case covered:
		case result.Status.AtLeast(report.Unknown):
			cards = append(cards, ResultCard(result, nil))
		case result.Notable:
			headline := fmt.Sprintf("%s (%s %s)", result.Summary, result.ID, result.Subject)
			notes = append(notes, Card{Status: result.Status, Headline: headline, Result: result})
		}
	}
	return append(cards, notes...)
}

func resultCards(rep *report.Report, options Options) []Card {
	results := inOrder(rep)
	inFull := options.Verbose || !options.AllResults
	if !inFull {
		results = mergeUnknowns(results)
	}
	var cards []Card
	for _, result := range results {
		card := ResultCard(result, CauseOf(Diagnoses(rep), result))
		if inFull {
			card.Add(FiguresPart(result.Figures))
		}
		cards = append(cards, card)
	}
	return cards
}

// inOrder lists each diagnosis's findings from cause to effect, and then the other results, worst first.
func inOrder(rep *report.Report) []*report.Result {
	var diagnosed []report.ResultRef
	for _, d := range Diagnoses(rep) {
		diagnosed = append(diagnosed, d.Results...)
	}
	place := func(result *report.Result) int {
		if i := slices.Index(diagnosed, RefTo(result)); i >= 0 && IsFinding(result.Status) {
			return i
		}
		return len(diagnosed)
	}
	results := make([]*report.Result, len(rep.Results))
	for i := range results {
		results[i] = &rep.Results[i]
	}
	slices.SortStableFunc(results, func(a, b *report.Result) int { return place(a) - place(b) })
	return results
}

// mergeUnknowns joins the checks that measured nothing and wait for the same command, so that one
// missing access reads as one problem.
func mergeUnknowns(results []*report.Result) []*report.Result {
	var shown []*report.Result
	firstWithFix := map[string]int{}
	merged := map[int][]string{}
	for _, result := range results {
		if result.Status == report.Unknown && len(result.Figures) == 0 && layout.FirstCommand(result.Fix) != "" {
			i, seen := firstWithFix[result.Fix]
			if seen && shown[i].ID != result.ID && !slices.Contains(merged[i], result.ID) {
				merged[i] = append(merged[i], result.ID)
				continue
			}
			if !seen {
				firstWithFix[result.Fix] = len(shown)
			}
		}
		shown = append(shown, result)
	}
	for i, ids := range merged {
		first := *shown[i]
		first.Evidence = append(slices.Clip(first.Evidence), "Unknown for the same reason: "+human.List(ids)+".")
		shown[i] = &first
	}
	return shown
}

// noCause says how much it means that nothing was found. It never says "healthy", and is empty if there is a finding.
func noCause(rep *report.Report, options Options) string {
	counts := CountStatuses(rep)
	switch {
	case len(Diagnoses(rep)) > 0 || counts[report.Critical]+counts[report.Warning] > 0:
		return ""
	case options.Measuring:
		return "Looking for a cause…"
	case len(rep.Results) == 0:
		return "Nothing was examined."
	case !rep.Complete:
		return "Inconclusive: no cause found so far, but the run was cut short."
	case counts[report.Unknown] > 0:
		return "Inconclusive: no cause found, but one may hide in " + human.Plural(counts[report.Unknown], "unknown result") + "."
	case IsNamedRun(rep):
		return "No cause found."
	}
	return "No cause found. If the slowness comes and goes, watch for longer, with -d 5m."
}

// notExamined names the topics whose checks were skipped or could not look, since a verdict of no cause does not cover them.
func notExamined(rep *report.Report) []Part {
	var topics []string
	cleared := checks.RuledOut(*rep)
	for _, check := range checks.Catalog() {
		unexamined := func(r report.Result) bool {
			return r.ID == check.ID && (r.Status == report.Skipped || r.Status == report.Unknown)
		}
		named := slices.Contains(topics, check.Topic) || slices.Contains(cleared, check.Topic)
		if check.Topic != "" && !named && slices.ContainsFunc(rep.Results, unexamined) {
			topics = append(topics, check.Topic)
		}
	}
	if topics == nil {
		return nil
	}
	return []Part{Line("Gaps", "Not examined: "+strings.Join(topics, ", ")+".")}
}

// ruledOut is empty if a diagnosis has given the whole list.
func ruledOut(rep *report.Report, nameAll bool) Topics {
	all := Topics{Named: checks.RuledOut(*rep)}
	givesAll := func(d report.Diagnosis) bool { return slices.Contains(d.Evidence, all.Sentence()) }
	if slices.ContainsFunc(rep.Diagnoses, givesAll) {
		return Topics{}
	}
	if !nameAll {
		all = FewTopics(all.Named)
	}
	if len(rep.Followed) > 0 {
		all.Where = "in pod " + rep.Pod + " itself"
	}
	return all
}

func closing(rep *report.Report) []string {
	lines := []string{tally(rep) + "."}
	if results := inOrder(rep); len(results) > 0 && IsFinding(results[0].Status) {
		lines = append(lines, "Background: podtriage explain "+safetext.ShellWord(results[0].ID))
	}
	return lines
}

func recap(rep *report.Report) string {
	if diagnoses := Diagnoses(rep); len(diagnoses) > 0 {
		return "Start with: " + sentence(diagnoses[0].Summary)
	}
	if len(rep.Results) > 0 && IsFinding(rep.Results[0].Status) {
		return "Worst: " + sentence(rep.Results[0].Summary)
	}
	return ""
}

// CountStatuses counts a report's results.
func CountStatuses(rep *report.Report) map[report.Status]int {
	counts := map[report.Status]int{}
	for i := range rep.Results {
		counts[rep.Results[i].Status]++
	}
	return counts
}

// StatusCount is as in "2 warnings" or "3 ok".
func StatusCount(status report.Status, count int) string {
	if status == report.Warning {
		return human.Plural(count, "warning")
	}
	return human.Count(count) + " " + string(status)
}

func tally(rep *report.Report) string {
	counts := CountStatuses(rep)
	var parts []string
	for _, status := range report.Statuses() {
		if counts[status] > 0 {
			parts = append(parts, StatusCount(status, counts[status]))
		}
	}
	if len(parts) == 0 {
		return "Nothing was examined"
	}
	text := strings.Join(parts, ", ")
	if elapsed := rep.Measurements.ElapsedS; elapsed > 0 {
		text += " in " + human.Millis(elapsed*1000)
	}
	if !rep.Complete {
		text += "; cut short"
	}
	return text
}

// AllOf is as in "all 3 pods" or "the one pod".
func AllOf(count int, noun string) string {
	if count == 1 {
		return "the one " + noun
	}
	return "all " + human.Plural(count, noun)
}

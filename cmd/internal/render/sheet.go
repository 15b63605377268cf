package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"podtriage/checks/report"
	"podtriage/cmd/internal/sheet"
	"podtriage/internal/human"
	"podtriage/internal/lanes"
)

// Sheet writes an outline in one of the formats for sharing.
func Sheet(w io.Writer, format Format, s *sheet.Sheet, style Style) error {
	if format == FormatHTML {
		return s.HTML(w)
	}
	return s.Markdown(w, style.Verbose)
}

// reportSheet tells what the brief text tells, and folds all results away.
func reportSheet(rep report.Report) *sheet.Sheet {
	if rep.Measurements.Manifests != nil {
		rep.Diagnoses = nil // Lint's user wants each namespace's own finding and patch.
	}
	s := &sheet.Sheet{Title: examined(rep), About: aboutRun(rep), Runs: []sheet.Run{{Report: &rep}}}
	if !foundFault(rep) && !isNamedRun(rep) {
		s.Verdict = noCause(rep)
	}
	if !isNamedRun(rep) {
		s.Closing = strings.TrimSpace(ruledOut(rep))
	}
	var answer, all []sheet.Card
	for _, diagnosis := range rep.Diagnoses {
		answer = append(answer, diagnosisCard(diagnosis, ""))
	}
	for _, result := range foldUnknowns(rep.Results) {
		switch {
		case isDiagnosed(rep.Diagnoses, result):
		case result.Status.AtLeast(report.Unknown):
			answer = append(answer, resultCard(result))
		case result.Notable || isNamedRun(rep) && !foundFault(rep):
			answer = append(answer, headlineCard(result))
		}
	}
	for _, result := range rep.Results {
		if isEffect(rep.Diagnoses, result) {
			result.Fix = ""
		}
		all = append(all, withFigures(resultCard(result), result.Figures))
	}
	s.Answer = []sheet.Section{{Cards: answer}}
	s.Details = []sheet.Section{{Title: "All results: " + strings.TrimSuffix(tally(rep), "."), Folded: true, Cards: all}}
	return s
}

func examined(rep report.Report) string {
	switch {
	case rep.Pod != "":
		return "Pod " + strings.TrimPrefix(rep.Namespace+"/"+rep.Pod, "/")
	case rep.Node != "":
		return "Node " + rep.Node
	case rep.Measurements.Manifests != nil:
		return "Manifests"
	}
	return "Report"
}

func aboutRun(rep report.Report) []string {
	run := "Run at " + rep.StartedAt.UTC().Format(dateAndTime)
	if elapsed := rep.Measurements.ElapsedS; elapsed > 0 {
		run += " for " + human.Millis(elapsed*1000)
	}
	if rep.Pod != "" && rep.Node != "" {
		run += " on node " + rep.Node
	}
	about := []string{run + ", by podtriage " + rep.Version + "."}
	if !rep.Complete {
		about = append(about, "The run was cut short.")
	}
	return append(about, circumstances(rep)...)
}

// diagnosisCard is a cause with its proof, its effects and what to do. In a fleet, where names those who have it.
func diagnosisCard(d report.Diagnosis, where string) sheet.Card {
	card := sheet.Card{Status: d.Status, Headline: d.Summary}
	card.Add("Cause", describeCause(d))
	card.Add("In", where)
	card.Add("When", lanes.When(d.When))
	card.Add("Proof", d.Evidence...)
	card.Add("Effect", effectSentences(d)...)
	card.Add(d.FixLabel(), d.Fix)
	return card
}

func headlineCard(result report.Result) sheet.Card {
	card := sheet.Card{Status: result.Status, Headline: result.Summary}
	card.Add("Check", result.ID+" "+result.Subject)
	return card
}

func resultCard(result report.Result) sheet.Card {
	card := headlineCard(result)
	card.Add("When", lanes.When(result.When))
	card.Add("Proof", result.Evidence...)
	for _, suspect := range result.Suspects {
		lines := []string{suspect.Cause + ": " + suspect.Why}
		if suspect.Confirm != "" {
			lines = append(lines, "Confirm with:", "$ "+suspect.Confirm)
		}
		if suspect.Fix != "" {
			lines = append(lines, "If so: "+suspect.Fix)
		}
		card.Add("Suspect", lines...)
	}
	card.Add(result.FixLabel(), result.Fix)
	return card
}

func withFigures(card sheet.Card, figures report.Figures) sheet.Card {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(figures)) {
		rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3f", figures[name]), 64)
		pairs = append(pairs, name+"="+strconv.FormatFloat(cmp.Or(rounded, figures[name]), 'f', -1, 64))
	}
	if len(pairs) > 0 {
		card.Add("Figures", "  "+strings.Join(pairs, "  "))
	}
	return card
}

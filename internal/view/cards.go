package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"podtriage/checks/report"
)

// DiagnosisCard is a cause with the time and the code that it holds, its proof, its effects and what to do.
// The budget may be nil.
func DiagnosisCard(d *report.Diagnosis, budget *report.Budget, verbose bool) Card {
	card := Card{Status: d.Status, Headline: d.Summary, Diagnosis: d, Stacks: d.Stacks, Parts: BudgetParts(budget, verbose)}
	card.Add(codePart(d.Code, verbose))
	cause := Line("Cause", describeCause(d))
	cause.Role = Cause
	card.Add(cause)
	card.Add(whenPart(d.When))
	card.Add(Part{Role: Proof, Label: "Proof", Lines: d.Evidence, Flow: true})
	var effects []string
	for _, effect := range d.Effects {
		effects = append(effects, sentence(effect))
	}
	card.Add(Part{Role: Effect, Label: "Effect", Lines: effects, Flow: true})
	card.Add(fixPart(d.FixLabel(), d.Fix, string(d.Cause)))
	if verbose {
		card.Parts = append(card.Parts, StackParts(d.Stacks[:min(len(d.Stacks), verboseStacks)])...)
	}
	return card
}

// ResultCard is a result with its proof, suspects and fix. If the result is only an effect, pass its cause:
// the card then gives the cause's fix, since its own would treat a symptom.
func ResultCard(result *report.Result, cause *report.Diagnosis) Card {
	card := HeadlineCard(result)
	card.Add(whenPart(result.When))
	card.Add(Part{Role: Proof, Label: "Proof", Lines: result.Evidence})
	for i, suspect := range result.Suspects {
		card.Parts = append(card.Parts, SuspectParts(i+1, suspect)...)
	}
	if cause == nil {
		card.Add(fixPart(result.FixLabel(), result.Fix, result.ID))
		return card
	}
	card.Remark = "an effect"
	card.Add(Line("Cause", cause.Summary))
	card.Add(fixPart(cause.FixLabel(), cause.Fix, string(cause.Cause)))
	return card
}

// HeadlineCard is a result's name and summary alone.
func HeadlineCard(result *report.Result) Card {
	return Card{Status: result.Status, ID: result.ID, Subject: result.Subject, Headline: result.Summary, Result: result}
}

// IfSo labels the fix of a suspect.
const IfSo = "If so"

// SuspectParts say why something is suspected, how to confirm it, and what to do then.
func SuspectParts(rank int, suspect report.Suspect) []Part {
	name := fmt.Sprintf("%d. %s", rank, suspect.Cause)
	lines := []string{name + ": " + suspect.Why}
	if suspect.Confirm != "" {
		lines = append(lines, "Confirm with:", "$ "+suspect.Confirm)
	}
	var card Card
	card.Add(Part{Role: Suspect, Label: "Suspect", Lines: lines, Topic: name})
	card.Add(fixPart(IfSo, suspect.Fix, suspect.Cause))
	return card.Parts
}

// FiguresPart lists a result's numbers.
func FiguresPart(figures report.Figures) Part {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(figures)) {
		rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3f", figures[name]), 64)
		pairs = append(pairs, name+"="+strconv.FormatFloat(cmp.Or(rounded, figures[name]), 'f', -1, 64))
	}
	return Line("Figures", strings.Join(pairs, ", "))
}

func fixPart(label, fix, topic string) Part {
	return Part{Role: Fix, Label: label, Lines: []string{fix}, Topic: topic}
}

func whenPart(when *report.When) Part {
	if when == nil {
		return Part{}
	}
	return Line("When", sentence(when.Summary))
}

func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }

// Capitalize starts a sentence with a phrase.
func Capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if first == utf8.RuneError {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// CauseName is a diagnosis's cause and what it is about, as in "slow-dependency 10.0.0.7:5432".
func CauseName(d report.Diagnosis) string {
	return strings.TrimSpace(string(d.Cause) + " " + d.Subject)
}

func describeCause(d *report.Diagnosis) string {
	text := CauseName(*d)
	if strings.Contains(d.Summary+strings.Join(d.Evidence, " "), d.Subject) {
		text = string(d.Cause)
	}
	if d.Container != "" {
		text += ", in container " + d.Container
	}
	switch {
	case d.Cause == report.CauseUnexplained:
		return text + " (the wait is real, but no cause was found)"
	case d.Confidence == report.Likely:
		return text + " (likely, not proven)"
	case d.Confidence == report.Possible:
		return text + " (only possible, not proven)"
	}
	return text
}

// RefTo names a result as a diagnosis does.
func RefTo(result *report.Result) report.ResultRef {
	return report.ResultRef{ID: result.ID, Subject: result.Subject}
}

// DiagnosisOf finds the first diagnosis that lists a result, or nil.
func DiagnosisOf(diagnoses []report.Diagnosis, result *report.Result) *report.Diagnosis {
	for i := range diagnoses {
		if slices.Contains(diagnoses[i].Results, RefTo(result)) {
			return &diagnoses[i]
		}
	}
	return nil
}

// CauseOf finds the diagnosis of which a finding is only an effect, or nil.
func CauseOf(diagnoses []report.Diagnosis, result *report.Result) *report.Diagnosis {
	isRoot := func(d report.Diagnosis) bool { return slices.Index(d.Results, RefTo(result)) == 0 }
	d := DiagnosisOf(diagnoses, result)
	if d == nil || d.Cause == result.Cause || !IsFinding(result.Status) || slices.ContainsFunc(diagnoses, isRoot) {
		return nil
	}
	return d
}

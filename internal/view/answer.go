package view

import (
	"slices"
	"strings"

	"podtriage/checks/report"
)

// answer is the top of a report: its diagnoses, and each container's budget once.
type answer struct {
	rep     *report.Report
	options Options
	cards   []Card
	lesser  []Card // in full; the first card has a line for each
	drawn   []*report.Budget
}

func newAnswer(rep *report.Report, options Options) *answer {
	a := &answer{rep: rep, options: options}
	diagnoses := Diagnoses(rep)
	also := Part{Role: Also, Label: "Also"}
	for i := range diagnoses {
		d := &diagnoses[i]
		if i > 0 && !options.AllResults && isLesser(d, &diagnoses[0]) {
			also.Lines = append(also.Lines, plainLine(alsoLine(d)))
			a.lesser = append(a.lesser, DiagnosisCard(d, nil, false))
			continue
		}
		a.cards = append(a.cards, DiagnosisCard(d, a.drawOnce(BudgetOf(rep, d)), options.Verbose))
	}
	if len(a.cards) > 0 {
		a.cards[0].Add(also)
	}
	return a
}

// isLesser is true of a fault that ranks below the one that holds the time. A critical failure,
// such as a full disk, holds no time and is never lesser.
func isLesser(d, first *report.Diagnosis) bool {
	return first.Share > 0 && (d.Share > 0 || d.Status != report.Critical)
}

func alsoLine(d *report.Diagnosis) string {
	if d.Share == 0 || strings.Contains(d.Summary, "%") {
		return sentence(d.Summary)
	}
	return d.Summary + " (" + Percent(d.Share) + " of the time)."
}

// drawOnce gives nil for a budget that is shown already.
func (a *answer) drawOnce(budget *report.Budget) *report.Budget {
	if slices.Contains(a.drawn, budget) {
		return nil
	}
	a.drawn = append(a.drawn, budget)
	return budget
}

// openVerdict puts the app's budget in front of the verdict, since with no fault it is the answer.
func (a *answer) openVerdict(o *Outline) {
	if o.Verdict == "" || AppBudget(a.rep) == nil {
		return
	}
	budget := a.drawOnce(AppBudget(a.rep))
	o.Verdict = a.sentence(budget) + ". " + o.Verdict
	o.Lead = BudgetParts(budget, a.options.Verbose)
}

func (a *answer) sentence(budget *report.Budget) string {
	if a.options.Measuring && !budget.Worker && len(budget.Shares) == 0 {
		return "No requests so far"
	}
	return BudgetSentence(budget)
}

// otherBudgets are those that neither the verdict nor a diagnosis has shown.
func (a *answer) otherBudgets() []Card {
	var cards []Card
	for i := range a.rep.Budgets {
		budget := a.drawOnce(&a.rep.Budgets[i])
		if budget == nil || i > 0 && len(budget.Shares) == 0 { // an idle sidecar is no news
			continue
		}
		card := Card{Status: report.Info, Headline: a.sentence(budget)}
		severalContainers := len(a.rep.Budgets) > 1 || len(a.rep.Measurements.OtherContainers) > 0
		if severalContainers && budget.Container != "" {
			card.Headline = "Container " + budget.Container + ": " + card.Headline
		}
		if i == 0 || a.options.AllResults {
			card.Parts = BudgetParts(budget, a.options.Verbose)
		}
		cards = append(cards, card)
	}
	return cards
}

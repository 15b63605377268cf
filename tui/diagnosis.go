package tui

import (
	"fmt"
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/view"
)

// diagnosisPanel is one diagnosis in full, and the results that it rests on.
type diagnosisPanel struct {
	cardList
	diagnosis report.Diagnosis // the last that was seen, as a rerun takes it away for a while
}

func (p *diagnosisPanel) hints(m *model) []hint {
	hints := []hint{{"Esc", "back"}}
	if chosen := p.current(); chosen.diagnosis == nil && chosen.result != nil {
		hints = append(hints, hint{"Enter", "open"})
	} else {
		hints = append(hints, hint{"↓", "its results"})
	}
	return append(hints, findingHints(m, p.finding())...)
}

func (p *diagnosisPanel) press(m *model, key string) bool {
	switch chosen := p.current(); {
	case key == "left" || key == "h":
		m.overlay = nil
	case isEnter(key) && chosen.diagnosis == nil && chosen.result != nil:
		m.overlay = &findingPanel{result: *chosen.result, back: p}
	default:
		return p.cardList.press(m, key)
	}
	return true
}

func (p *diagnosisPanel) draw(m *model, width, height int) []line {
	inner := width - listMargins
	var cards []card
	same := func(d report.Diagnosis) bool { return diagnosisKey(&d) == diagnosisKey(&p.diagnosis) }
	if i := slices.IndexFunc(m.diagnoses, same); i >= 0 {
		p.diagnosis = m.diagnoses[i]
	} else {
		cards = append(cards, note(faint("This diagnosis is no longer in the report."), nil))
	}
	cards = append(cards, diagnosisCard(m, &p.diagnosis, cardLines(m.diagnosisInFull(&p.diagnosis), inner)))
	if stacks := view.StackParts(p.diagnosis.Stacks); len(stacks) > 0 {
		cards = append(cards, gap(), note(heading("Its stacks; > marks the app's own code", min(inner, proseWidth))))
		for i, stack := range stacks {
			cards = append(cards, card{key: fmt.Sprint("stack ", i), lines: partLines(stack, inner)})
		}
	}
	cards = append(cards, gap(), note(heading("Its results, from cause to effect", min(inner, proseWidth))))
	for _, result := range m.resultsOf(&p.diagnosis) {
		cards = append(cards, resultCard(result, cardHeadline(m.cardOf(result), inner)))
	}
	return p.show(cards, width, height)
}

func (m *model) diagnosisInFull(d *report.Diagnosis) view.Card {
	return view.DiagnosisCard(d, view.BudgetOf(&m.report, d), false)
}

func diagnosisKey(d *report.Diagnosis) string {
	return "cause " + string(d.Cause) + " " + d.Container + " " + d.Subject
}

// diagnosisCard stands for its first result too, with the diagnosis's own fix, so that the keys
// that copy and rerun work on it.
func diagnosisCard(m *model, d *report.Diagnosis, lines []line) card {
	var first report.Result
	if results := m.resultsOf(d); len(results) > 0 {
		first = *results[0]
	}
	first.Fix = d.Fix
	return card{key: diagnosisKey(d), lines: lines, result: &first, diagnosis: d}
}

// resultsOf runs from cause to effect.
func (m *model) resultsOf(d *report.Diagnosis) []*report.Result {
	var results []*report.Result
	for _, ref := range d.Results {
		if result := m.worst(nil, func(r *report.Result) bool { return view.RefTo(r) == ref }); result != nil {
			results = append(results, result)
		}
	}
	return results
}

// withFixOfCause replaces an effect's own fix, which would treat the symptom.
func (m *model) withFixOfCause(result *report.Result) *report.Result {
	d := view.CauseOf(m.diagnoses, result)
	if d == nil {
		return result
	}
	effect := *result
	effect.Fix = d.Fix
	effect.Cause = d.Cause // with the confidence, it labels the fix
	effect.Confidence = d.Confidence
	return &effect
}

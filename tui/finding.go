package tui

import (
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/view"
)

// findingPanel is one result in full.
type findingPanel struct {
	cardList
	result report.Result // the last that was seen, as a rerun takes it away for a while
	back   panel         // the diagnosis that it was opened from, if any
}

func (p *findingPanel) finding() *report.Result { return &p.result }

func (p *findingPanel) hints(m *model) []hint {
	hints := append([]hint{{"Esc", "back"}}, findingHints(m, &p.result)...)
	return append(hints, hint{"↑↓", "scroll"})
}

func (p *findingPanel) press(m *model, key string) bool {
	if isEnter(key) || slices.Contains([]string{"left", "h", "esc", "backspace"}, key) {
		m.overlay = p.back
		return true
	}
	return p.cardList.press(m, key)
}

func (p *findingPanel) draw(m *model, width, height int) []line {
	var cards []card
	if i := slices.IndexFunc(m.report.Results, func(r report.Result) bool { return keyOf(&r) == keyOf(&p.result) }); i >= 0 {
		p.result = m.report.Results[i]
	} else {
		cards = append(cards, note(faint("This finding is no longer in the report."), nil))
	}
	return p.show(append(cards, note(findingLines(m, &p.result, width-listMargins)...)), width, height)
}

// cardOf is a result in full. An effect names its cause, and gives the fix of that.
func (m *model) cardOf(result *report.Result) view.Card {
	return view.ResultCard(result, view.CauseOf(m.diagnoses, result))
}

// findingLines adds a result's figures, and how its check works.
func findingLines(m *model, result *report.Result, width int) []line {
	check, c := m.catalog.of(result), m.cardOf(result)
	c.Add(view.FiguresPart(result.Figures))
	return paragraphs(cardLines(c, width), section("About", width, check.Doc), section("Verdicts", width, check.Verdicts))
}

package tui

import (
	"slices"

	"podtriage/checks/report"
)

// listPanel shows the results of checks that have no pictures.
type listPanel struct{ cardList }

func (p *listPanel) draw(m *model, width, height int) []line {
	inner := width - listMargins
	cards := resultCards(m, inner, anyResult)
	if len(cards) == 0 {
		cards = emptyPanel(m, "", inner)
	}
	return p.show(filtered(m, cards), width, height)
}

// resultCards lists some of the open tab's results, each with its proof.
func resultCards(m *model, width int, wanted func(*report.Result) bool) []card {
	var cards []card
	for i := range m.report.Results {
		result := &m.report.Results[i]
		if m.catalog.panelOf(result) == m.tab.title && wanted(result) {
			cards = append(cards, resultCard(result, cardLines(m.cardOf(result), width)), gap())
		}
	}
	return cards
}

func anyResult(*report.Result) bool { return true }

// resultsWithoutGauge lists the results that a panel of gauges has no gauge for.
func resultsWithoutGauge(m *model, width int) []card {
	return resultCards(m, width, func(result *report.Result) bool { return m.catalog.of(result).Picture == "" })
}

// otherSubjects lists the results that a panel of subjects has no row for.
func otherSubjects(m *model, drawn []string, width int) []card {
	return resultCards(m, width, func(result *report.Result) bool { return !slices.Contains(drawn, result.Subject) })
}

// below adds cards under others, with a blank line between.
func below(cards, more []card) []card {
	if len(cards) == 0 || len(more) == 0 {
		return append(cards, more...)
	}
	return slices.Concat(cards, []card{gap()}, more)
}

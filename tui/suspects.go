package tui

import (
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/view"
	"podtriage/tui/internal/cells"
)

// suspectsPanel ranks the possible causes of each finding that has any.
type suspectsPanel struct{ cardList }

func hasSuspects(m *model) bool {
	return slices.ContainsFunc(m.report.Results, func(result report.Result) bool { return len(result.Suspects) > 0 })
}

func (*suspectsPanel) hints(*model) []hint {
	return []hint{{"C", "copy command"}, {"c", "copy fix"}, {"Enter", "open"}}
}

func (p *suspectsPanel) press(m *model, key string) bool {
	if suspect := p.current().suspect; suspect != nil && (key == "c" || key == "y") {
		m.copyText("fix", suspect.Fix)
	} else if suspect != nil && (key == "C" || key == "Y") {
		m.copyText("command", suspect.Confirm)
	} else {
		return p.cardList.press(m, key)
	}
	return true
}

func (p *suspectsPanel) draw(m *model, width, height int) []line {
	inner := width - listMargins
	var cards []card
	for i := range m.report.Results {
		result := &m.report.Results[i]
		if len(result.Suspects) == 0 {
			continue
		}
		cards = append(cards, note(cardHeadline(view.HeadlineCard(result), inner)...), gap())
		cards = append(cards, note(heading("Suspected, not proven; the likeliest first", min(inner, proseWidth))))
		for rank := range result.Suspects {
			suspect := &result.Suspects[rank]
			var lines []line
			for _, part := range view.SuspectParts(rank+1, *suspect) {
				lines = append(lines, partLines(part, inner)...)
			}
			cards = append(cards, card{key: keyOf(result) + " " + suspect.Cause, result: result, suspect: suspect, lines: lines}, gap())
		}
	}
	if len(cards) == 0 {
		cards = []card{note(wrap(cells.Plain, "No finding has suspects. They are ranked here when SYNs or replies are lost.", inner)...)}
	}
	return p.show(filtered(m, cards), width, height)
}

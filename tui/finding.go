package tui

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"podtriage/checks/report"
	"podtriage/tui/internal/cells"
)

// findingPanel is one result in full.
type findingPanel struct {
	deck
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
	return p.deck.press(m, key)
}

func (p *findingPanel) draw(m *model, width, height int) []line {
	var cards []card
	if i := slices.IndexFunc(m.report.Results, func(r report.Result) bool { return keyOf(&r) == keyOf(&p.result) }); i >= 0 {
		p.result = m.report.Results[i]
	} else {
		cards = append(cards, note(faint("This finding is no longer in the report."), nil))
	}
	return p.show(append(cards, note(findingLines(m, &p.result, width-deckMargins)...)), width, height)
}

func headline(result *report.Result, width int) []line {
	name := []line{join(bold(result.ID), plain("  "+result.Subject))}
	return hang(badge(result.Status), labelWidth, append(name, wrap(cells.Plain, result.Summary, width-labelWidth)...))
}

func findingLines(m *model, result *report.Result, width int) []line {
	check := m.catalog.of(result)
	return paragraphs(
		headline(result, width), proofLines(m, result, width), figureLines(result, width),
		section("About", width, check.Doc), section("Verdicts", width, check.Verdicts),
	)
}

// proofLines are the evidence, the fix and the suspects. An effect names its cause, and gives the fix of that.
func proofLines(m *model, result *report.Result, width int) []line {
	var cause []line
	if d := m.causeOf(result); d != nil {
		cause = section("Cause", width, d.Summary)
	}
	result = m.withFixOfCause(result)
	parts := [][]line{section("Evidence", width, result.Evidence...), cause, section(result.FixLabel(), width, result.Fix)}
	for i, suspect := range result.Suspects {
		parts = append(parts, hang(bold(fmt.Sprintf("Suspect %d", i+1)), labelWidth, suspectLines(suspect, width-labelWidth)))
	}
	return paragraphs(parts...)
}

func suspectLines(suspect report.Suspect, width int) []line {
	const column = 9
	lines := append([]line{bold(suspect.Cause)}, block(suspect.Why, width)...)
	if suspect.Confirm != "" {
		lines = append(lines, hang(faint("Confirm"), column-2, block("$ "+suspect.Confirm, width-column+2))...)
	}
	if suspect.Fix != "" {
		lines = append(lines, hang(faint("If so"), column, block(suspect.Fix, width-column))...)
	}
	return lines
}

func figureLines(result *report.Result, width int) []line {
	var items []line
	for _, name := range slices.Sorted(maps.Keys(result.Figures)) {
		items = append(items, join(faint(name+" "), plain(strconv.FormatFloat(result.Figures[name], 'f', -1, 64))))
	}
	return hang(bold("Figures"), labelWidth, flow(items, min(width-labelWidth, proseWidth)))
}

func section(label string, width int, texts ...string) []line {
	var lines []line
	for _, text := range texts {
		if text != "" {
			lines = append(lines, block(text, width-labelWidth)...)
		}
	}
	return hang(bold(label), labelWidth, lines)
}

// paragraphs puts a blank line between the parts that have any lines.
func paragraphs(parts ...[]line) []line {
	var lines []line
	for _, part := range parts {
		if len(lines) > 0 && len(part) > 0 {
			lines = append(lines, nil)
		}
		lines = append(lines, part...)
	}
	return lines
}

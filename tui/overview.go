package tui

import (
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/view"
	"podtriage/tui/internal/cells"
)

const (
	// From this width the chosen finding is shown beside the list.
	splitWidth = 150
	// With so many rows to spare it is shown under the list.
	leastPreview = 6
)

// overviewPanel gives the answer first: the diagnoses, what is unknown and what was ruled out.
// The run and its other results follow.
type overviewPanel struct{ cardList }

func (p *overviewPanel) press(m *model, key string) bool {
	if d := p.current().diagnosis; d != nil && isEnter(key) {
		m.overlay = &diagnosisPanel{diagnosis: *d}
		return true
	}
	return p.cardList.press(m, key)
}

func (p *overviewPanel) draw(m *model, width, height int) []line {
	listWidth := width
	if width >= splitWidth {
		listWidth = min(width/2, proseWidth)
	}
	inner := listWidth - listMargins
	lines := p.show(filtered(m, overviewCards(m, inner, height)), listWidth, height)
	chosen := p.current()
	result := chosen.result
	switch spare := height - len(lines) - 1; {
	case result == nil:
	case listWidth < width:
		previewWidth := width - listWidth - listMargins
		preview := fit(shorten(previewLines(m, chosen, previewWidth), height, previewWidth), height)
		for i, text := range preview {
			preview[i] = join(faint(" │ "), text)
		}
		lines = beside(lines, listWidth, preview)
	case chosen.diagnosis == nil && spare >= leastPreview && len(m.cardOf(result).Parts) > 0:
		preview := append([]line{heading(result.ID+"  "+result.Subject, inner)}, partsLines(m.cardOf(result).Parts, inner)...)
		lines = slices.Concat(lines, []line{nil}, hang(nil, 2, shorten(preview, spare, inner)))
	}
	return lines
}

// previewLines is a result in full, or a diagnosis with the results that it rests on.
func previewLines(m *model, chosen card, width int) []line {
	d := chosen.diagnosis
	if d == nil {
		return findingLines(m, chosen.result, width)
	}
	var parts [][]line
	if d != &m.diagnoses[0] { // the list has the first in full
		parts = append(parts, cardLines(m.diagnosisInFull(d), width))
	}
	parts = append(parts, []line{heading("Its results, from cause to effect", min(width, proseWidth))})
	for _, result := range m.resultsOf(d) {
		proof := view.Part{Label: "Proof", Lines: result.Evidence}
		figures := view.FiguresPart(result.Figures)
		parts = append(parts, slices.Concat(cardHeadline(m.cardOf(result), width), partLines(proof, width), partLines(figures, width)))
	}
	return paragraphs(parts...)
}

// overviewCards paints the outline. Its folded results become a list of one line each.
func overviewCards(m *model, width, height int) []card {
	var faults, answer, rest []card
	if m.outline.Verdict != "" {
		lines := wrap(cells.Bold, m.outline.Verdict, width)
		for _, part := range m.outline.Lead {
			lines = append(lines, partLines(part, width)...)
		}
		answer = append(answer, note(lines...))
	}
	listed := map[string]bool{}
	for _, section := range m.outline.Sections {
		for _, c := range section.Cards {
			switch {
			case c.Diagnosis != nil && c.Diagnosis == &m.diagnoses[0]:
				// The lesser faults follow as cards that open, so they need no line here.
				c.Parts = slices.DeleteFunc(slices.Clone(c.Parts), func(p view.Part) bool { return p.Role == view.Also })
				// A quarter of the screen is kept, to show that more follows.
				faults = append(faults, diagnosisCard(m, c.Diagnosis, cardWithin(c, width, height-height/4)))
			case c.Diagnosis != nil:
				faults = append(faults, diagnosisCard(m, c.Diagnosis, closedHeadline(c, width)))
			case c.Result == nil:
				answer = append(answer, note(cardWithin(c, width, height)...))
			case !section.Folded:
				listed[keyOf(c.Result)] = true
				answer = append(answer, resultCard(c.Result, cardHeadline(c, width)))
			case !listed[keyOf(c.Result)]:
				rest = append(rest, resultCard(c.Result, []line{resultRow(c)}))
			}
		}
	}
	if topics := m.outline.RuledOut; len(topics.Named) > 0 {
		answer = append(answer, note(fact("Ruled out", strings.TrimPrefix(topics.Where+": "+topics.List(), ": "), width)...))
	}
	answer = append(answer, note(aboutRun(m, width)...))

	var cards []card
	for _, c := range slices.Concat(faults, answer) {
		cards = append(cards, c)
		if height >= roomyHeight {
			cards = append(cards, gap())
		}
	}
	if len(rest) > 0 {
		cards = append(cards, note(heading("Results", width)))
	}
	return append(cards, rest...)
}

func resultRow(c view.Card) line {
	name := join(badge(c.Status).Left(labelWidth), plain(c.ID+"  "))
	if strings.Contains(c.Headline, c.Subject) {
		c.Subject = ""
	}
	if c.Name() != "" {
		name = join(name, plain(c.Name()+"  "))
	}
	return join(name, faint(c.Headline))
}

func needsAttention(result *report.Result) bool {
	return result.Status.AtLeast(report.Unknown) || result.Notable
}

func keyOf(result *report.Result) string {
	return result.ID + " " + result.Subject
}

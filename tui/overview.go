package tui

import (
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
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
type overviewPanel struct{ deck }

func (p *overviewPanel) press(m *model, key string) bool {
	if d := p.current().diagnosis; d != nil && isEnter(key) {
		m.overlay = &diagnosisPanel{diagnosis: *d}
		return true
	}
	return p.deck.press(m, key)
}

func (p *overviewPanel) draw(m *model, width, height int) []line {
	listWidth := width
	if width >= splitWidth {
		listWidth = min(width/2, proseWidth)
	}
	inner := listWidth - deckMargins
	lines := p.show(filtered(m, overviewCards(m, inner, height)), listWidth, height)
	chosen := p.current()
	result := chosen.result
	switch spare := height - len(lines) - 1; {
	case result == nil:
	case listWidth < width:
		previewWidth := width - listWidth - deckMargins
		preview := fit(shorten(previewLines(m, chosen, previewWidth), height, previewWidth), height)
		for i, text := range preview {
			preview[i] = join(faint(" │ "), text)
		}
		lines = beside(lines, listWidth, preview)
	case chosen.diagnosis == nil && spare >= leastPreview && len(proofLines(m, result, inner)) > 0:
		preview := append([]line{heading(result.ID+"  "+result.Subject, inner)}, proofLines(m, result, inner)...)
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
		parts = diagnosisParts(d, width)
	}
	parts = append(parts, []line{heading("Its results, from cause to effect", min(width, proseWidth))})
	for _, result := range m.resultsOf(d) {
		parts = append(parts, slices.Concat(headline(result, width), section("Evidence", width, result.Evidence...), figureLines(result, width)))
	}
	return paragraphs(parts...)
}

func overviewCards(m *model, width, height int) []card {
	answer := diagnosisCards(m, width, height)
	var rest []card
	for i := range m.report.Results {
		result := &m.report.Results[i]
		if worthALook(result) && m.diagnosisOf(result) == nil {
			answer = append(answer, resultCard(result, headline(result, width)))
		} else {
			name := join(badge(result.Status).Left(labelWidth), plain(result.ID+"  "))
			rest = append(rest, resultCard(result, []line{join(name, subjectUnlessSaid(result), faint(result.Summary))}))
		}
	}
	if len(m.diagnoses) == 0 && !statusOf(m.worst(nil, anyResult)).AtLeast(report.Warning) {
		answer = slices.Insert(answer, 0, note(wrap(cells.Bold, noCause(m), width)...))
	}
	if len(m.ruledOut) > 0 {
		answer = append(answer, note(fact("Ruled out", display.FewTopics(m.ruledOut), width)...))
	}
	answer = append(answer, note(aboutRun(m, width)...))

	var cards []card
	for _, c := range answer {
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

// diagnosisCards has the first diagnosis in full, and the headlines of the others.
func diagnosisCards(m *model, width, height int) []card {
	var cards []card
	for i := range m.diagnoses {
		d := &m.diagnoses[i]
		lines := diagnosisHeadline(d, width)
		if i == 0 {
			lines = diagnosisWithin(d, width, height-height/4) // what follows must show that it is there
		}
		cards = append(cards, diagnosisCard(m, d, lines))
	}
	return cards
}

// noCause never says "healthy": it claims no more than was examined.
func noCause(m *model) string {
	unknown := 0
	for _, result := range m.report.Results {
		if result.Status == report.Unknown {
			unknown++
		}
	}
	switch {
	case m.live() && m.measuring():
		return "Looking for a cause…"
	case len(m.report.Results) == 0:
		return "Nothing was examined."
	case !m.report.Complete:
		return "No cause found before the run was cut short."
	case unknown > 0:
		return "No cause found, but " + human.Plural(unknown, "check") + " could not look."
	}
	return "No cause found."
}

func worthALook(result *report.Result) bool {
	return result.Status.AtLeast(report.Unknown) || result.Notable
}

func subjectUnlessSaid(result *report.Result) line {
	if strings.Contains(result.Summary, result.Subject) {
		return nil
	}
	return plain(result.Subject + "  ")
}

func keyOf(result *report.Result) string {
	return result.ID + " " + result.Subject
}

package tui

import (
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/lanes"
	"podtriage/tui/internal/cells"
)

// diagnosisPanel is one diagnosis in full, and the results that it rests on.
type diagnosisPanel struct {
	deck
	diagnosis report.Diagnosis // the last that was seen, as a rerun takes it away for a while
}

func (p *diagnosisPanel) hints(m *model) []hint {
	hints := []hint{{"Esc", "back"}}
	if p.current().diagnosis == nil {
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
		return p.deck.press(m, key)
	}
	return true
}

func (p *diagnosisPanel) draw(m *model, width, height int) []line {
	inner := width - deckMargins
	var cards []card
	same := func(d report.Diagnosis) bool { return diagnosisKey(&d) == diagnosisKey(&p.diagnosis) }
	if i := slices.IndexFunc(m.diagnoses, same); i >= 0 {
		p.diagnosis = m.diagnoses[i]
	} else {
		cards = append(cards, note(faint("This diagnosis is no longer in the report."), nil))
	}
	cards = append(cards, diagnosisCard(m, &p.diagnosis, paragraphs(diagnosisParts(&p.diagnosis, inner)...)))
	cards = append(cards, gap(), note(heading("Its results, from cause to effect", min(inner, proseWidth))))
	for _, result := range m.resultsOf(&p.diagnosis) {
		cards = append(cards, resultCard(result, headline(result, inner)))
	}
	return p.show(cards, width, height)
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

func diagnosisHeadline(d *report.Diagnosis, width int) []line {
	lines := wrap(cells.Bold, d.Summary, width-labelWidth)
	if d.Confidence != report.Proven && d.Confidence != "" {
		last := len(lines) - 1
		doubt := faint("(" + string(d.Confidence) + ")")
		lines = append(lines[:last], flow([]line{lines[last], doubt}, width-labelWidth)...)
	}
	return hang(badge(d.Status), labelWidth, lines)
}

// diagnosisParts are the headline with its times, the proof, the effect and the fix. Any but the first may be empty.
func diagnosisParts(d *report.Diagnosis, width int) [][]line {
	return [][]line{
		append(diagnosisHeadline(d, width), section("When", width, lanes.When(d.When))...),
		section("Proof", width, d.Evidence...), section("Effect", width, d.Effects...), section(d.FixLabel(), width, d.Fix),
	}
}

// diagnosisWithin cuts parts short, so that each of them shows on a low terminal. The headline stays
// whole, and the fix keeps the most.
func diagnosisWithin(d *report.Diagnosis, width, height int) []line {
	const fixShare = 3
	parts := diagnosisParts(d, width)
	headline, proof, effect, fix := parts[0], parts[1], parts[2], parts[3]
	tooHigh := func() bool { return len(headline)+len(proof)+len(effect)+len(fix) > height }
	for most := height; most > 0 && tooHigh(); most-- {
		effect = shorten(effect, most, width)
		if tooHigh() {
			proof = shorten(proof, most, width)
		}
		if tooHigh() {
			fix = shorten(fix, most*fixShare, width)
		}
	}
	return slices.Concat(headline, proof, effect, fix)
}

func refTo(result *report.Result) report.ResultRef {
	return report.ResultRef{ID: result.ID, Subject: result.Subject}
}

// resultsOf runs from cause to effect.
func (m *model) resultsOf(d *report.Diagnosis) []*report.Result {
	var results []*report.Result
	for _, ref := range d.Results {
		if result := m.worst(nil, func(r *report.Result) bool { return refTo(r) == ref }); result != nil {
			results = append(results, result)
		}
	}
	return results
}

// diagnosisOf finds the diagnosis that a result belongs to, or nil.
func (m *model) diagnosisOf(result *report.Result) *report.Diagnosis {
	for i := range m.diagnoses {
		if d := &m.diagnoses[i]; slices.Contains(d.Results, refTo(result)) {
			return d
		}
	}
	return nil
}

// causeOf finds the diagnosis of which a result is only an effect, or nil.
func (m *model) causeOf(result *report.Result) *report.Diagnosis {
	if d := m.diagnosisOf(result); d != nil && d.Cause != result.Cause && d.Results[0] != refTo(result) {
		return d
	}
	return nil
}

// withFixOfCause replaces an effect's own fix, which would treat the symptom.
func (m *model) withFixOfCause(result *report.Result) *report.Result {
	d := m.causeOf(result)
	if d == nil {
		return result
	}
	effect := *result
	effect.Fix = d.Fix
	effect.Cause = d.Cause // with the confidence, it labels the fix
	effect.Confidence = d.Confidence
	return &effect
}

package render

import (
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/safetext"
)

// shorterProof leaves out the last sentence of a proof, with what it quotes. The first two stay,
// and so does the first quotation, which is a failure's own words or the command that confirms it.
func shorterProof(evidence []string) (shorter []string, ok bool) {
	const fewest = 2
	last := len(evidence) - 1
	for last > 0 && isQuoted(evidence[last]) {
		last--
	}
	firstQuote := slices.IndexFunc(evidence, isQuoted)
	if last < fewest || last < firstQuote {
		return evidence, false
	}
	return evidence[:last], true
}

func isQuoted(line string) bool {
	return strings.HasPrefix(line, "$ ") || strings.HasPrefix(line, "  ")
}

// diagnosis adds a cause with its proof, its effects and what to do. In a fleet, where names those who have it.
func (p *Page) diagnosis(d report.Diagnosis, where string) {
	p.statement(d.Status, d.Summary)
	p.Entry("  Cause", margin, safetext.Escape(describeCause(d)))
	if where != "" {
		p.Entry("  In", margin, safetext.Escape(where))
	}
	if d.When != nil {
		p.Entry("  When", margin, safetext.Escape(d.When.Summary)+".")
	}
	p.sentences("  Proof", d.Evidence)
	p.sentences("  Effect", effectSentences(d))
	if d.Fix != "" {
		p.Entry("  "+d.FixLabel(), margin, p.once(d.Fix, string(d.Cause)))
	}
}

func effectSentences(d report.Diagnosis) []string {
	var effects []string
	for _, effect := range d.Effects {
		effects = append(effects, strings.TrimSuffix(effect, ".")+".")
	}
	return effects
}

// sentences runs prose together, which saves lines. A quotation and its lead-in start lines of their own.
func (p *Page) sentences(label string, items []string) {
	var text strings.Builder
	afterProse := false
	for i, item := range items {
		prose := !isQuoted(item) && !strings.Contains(item, "\n")
		leadsIn := i+1 < len(items) && isQuoted(items[i+1])
		if prose && afterProse && !leadsIn {
			text.WriteString(" ")
		} else if i > 0 {
			text.WriteString("\n")
		}
		text.WriteString(item)
		afterProse = prose && strings.HasSuffix(item, ".")
		p.told[item] = true
	}
	if len(items) > 0 {
		p.Entry(label, margin, text.String())
	}
}

// CauseName is a diagnosis's cause and what it is about, as in "slow-dependency 10.0.0.7:5432".
func CauseName(d report.Diagnosis) string {
	return strings.TrimSpace(string(d.Cause) + " " + d.Subject)
}

func describeCause(d report.Diagnosis) string {
	text := CauseName(d)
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

func refTo(result report.Result) report.ResultRef {
	return report.ResultRef{ID: result.ID, Subject: result.Subject}
}

func isDiagnosed(diagnoses []report.Diagnosis, result report.Result) bool {
	return slices.ContainsFunc(diagnoses, func(d report.Diagnosis) bool { return slices.Contains(d.Results, refTo(result)) })
}

// isEffect is true of a finding that another cause explains, so that its own fix would mislead.
func isEffect(diagnoses []report.Diagnosis, result report.Result) bool {
	return isFinding(result.Status) && slices.ContainsFunc(diagnoses, func(d report.Diagnosis) bool {
		return d.Cause != result.Cause && slices.Index(d.Results, refTo(result)) > 0
	})
}

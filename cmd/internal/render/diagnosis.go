package render

import (
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
)

// How many lines of proof a diagnosis gets without --verbose: the most with which the report fits a screen.
const (
	mostProofs   = 6
	fewestProofs = 2
)

// abridged keeps the first lines of proof, which are the strongest. Effects and the fix stay whole.
func abridged(diagnosis report.Diagnosis, proofs int) report.Diagnosis {
	diagnosis.Evidence = diagnosis.Evidence[:min(len(diagnosis.Evidence), proofs)]
	return diagnosis
}

// diagnosis adds a cause with its proof, its effects and what to do. In a fleet, where names those who have it.
func (p *Page) diagnosis(d report.Diagnosis, where string) {
	p.statement(d.Status, d.Summary)
	p.Entry("  Cause", margin, safetext.Escape(describeCause(d)))
	if where != "" {
		p.Entry("  In", margin, safetext.Escape(where))
	}
	p.sentences("  Proof", d.Evidence)
	p.sentences("  Effect", d.Effects)
	if d.Fix != "" {
		p.Entry(fixLabel(d), margin, p.once(d.Fix, string(d.Cause)))
	}
}

// sentences runs prose together, which saves lines. Commands and literal lines keep their own.
func (p *Page) sentences(label string, items []string) {
	var text strings.Builder
	afterProse := false
	for i, item := range items {
		prose := !strings.Contains(item, "\n") && !strings.HasPrefix(item, "$ ") && !strings.HasPrefix(item, "  ")
		if prose && afterProse {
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
	if d.Container != "" {
		text += ", in container " + d.Container
	}
	switch {
	case d.Cause == report.CauseUnexplained:
		return text + " (the wait is real, but no cause was found)"
	case d.Confidence == report.Likely:
		return text + " (likely, not proven)"
	case d.Confidence == report.Possible:
		return text + " (only possible: other causes fit too)"
	}
	return text
}

// fixLabel tells a remedy from a step that only looks further.
func fixLabel(d report.Diagnosis) string {
	looksFurther := d.Cause == report.CauseUnexplained || d.Cause == report.CauseSlowDependency
	if looksFurther || d.Confidence == report.Possible {
		return "  Next"
	}
	return "  Fix"
}

// firstSuspect adds what may lie behind a cause, unless its fix has said how to confirm that.
func (p *Page) firstSuspect(d report.Diagnosis, results []report.Result) {
	root := slices.IndexFunc(results, func(r report.Result) bool { return slices.Index(d.Results, refTo(r)) == 0 })
	if root < 0 || len(results[root].Suspects) == 0 {
		return
	}
	suspects := results[root].Suspects
	if strings.Contains(d.Fix, suspects[0].Confirm) {
		return
	}
	text := suspects[0].Cause + ": " + suspects[0].Why
	var others []string
	for _, suspect := range suspects[1:] {
		others = append(others, suspect.Cause)
	}
	if len(others) > 0 {
		text += " (--verbose adds " + human.List(others) + ".)"
	}
	p.Entry("  Suspect", margin, text+" Confirm with:\n$ "+suspects[0].Confirm)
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

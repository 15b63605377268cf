package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/cmd/internal/fleet"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
)

func fleetText(w io.Writer, d fleet.Document, style Style) error {
	page := NewPage(style)
	page.Paragraph(safetext.Escape(fmt.Sprintf("podtriage %s, %s, %s", d.Version, fleetName(d), d.StartedAt.UTC().Format(dateAndTime))))
	page.fleetDiagnoses(d)
	page.Blank()
	page.fleetTable(d)
	page.fleetApart(d)
	everything := style.Verbose || isNamedFleet(d)
	page.fleetFindings(d, everything)
	page.fleetFailures(d)
	page.Blank()
	page.Paragraph(fleetTally(d))
	if !everything && len(d.Findings) > 0 {
		page.Paragraph(fleetRuledOut(d) + "--verbose shows every result.")
	}
	return page.Flush(w)
}

func isNamedFleet(d fleet.Document) bool {
	ranEverything := func(m fleet.Member) bool { return m.Report != nil && !isNamedRun(*m.Report) }
	return !slices.ContainsFunc(d.Members, ranEverything)
}

func fleetName(d fleet.Document) string {
	members := human.Plural(len(d.Members), d.Kind)
	if d.Namespace != "" {
		members += " in " + d.Namespace
	}
	return members + " (" + d.Selection + ")"
}

// fleetNoCause says how much it means that there is no finding. It is empty if there is one.
func fleetNoCause(d fleet.Document) string {
	switch {
	case isFinding(d.Status) || isNamedFleet(d):
		return ""
	case d.Status == report.Unknown || !d.Complete:
		return "Inconclusive: no cause found, but one may hide in what is unknown."
	}
	return "No cause found in " + human.Plural(len(d.Members), d.Kind) + "."
}

// fleetDiagnoses gives each cause once, with the members that share it.
func (p *Page) fleetDiagnoses(d fleet.Document) {
	if verdict := fleetNoCause(d); verdict != "" {
		p.Blank()
		p.Paragraph(verdict)
	}
	for _, shared := range d.Diagnoses {
		p.Blank()
		p.diagnosis(shared.Diagnosis, sharedBy(d, shared))
	}
}

func sharedBy(d fleet.Document, shared fleet.Diagnosis) string {
	where := fleetShare(d, len(shared.Members))
	if len(shared.Members) < len(d.Members) {
		where += ": " + fleet.Names(shared.Members)
	}
	if len(shared.Members) > 1 && !shared.Pooled {
		where += "; the figures are " + shared.Example + "'s"
	}
	return where
}

// fleetRuledOut claims nothing unless every member ran to its end.
func fleetRuledOut(d fleet.Document) string {
	if !d.Complete {
		return ""
	}
	merged := report.Report{Complete: true}
	for _, finding := range d.Findings {
		merged.Results = append(merged.Results, finding.Result)
	}
	return ruledOut(merged)
}

// isFleetEffect is true of a finding that only follows from other causes. --verbose treats none as such.
func (p *Page) isFleetEffect(d fleet.Document, finding fleet.Finding) bool {
	return !p.style.Verbose && followsFromOthers(d, finding)
}

func followsFromOthers(d fleet.Document, finding fleet.Finding) bool {
	var diagnoses []report.Diagnosis
	for _, shared := range d.Diagnoses {
		if slices.Index(shared.Results, refTo(finding.Result)) == 0 {
			return false
		}
		diagnoses = append(diagnoses, shared.Diagnosis)
	}
	return isEffect(diagnoses, finding.Result) && d.Explains(finding)
}

// needsTelling is true of what the diagnoses leave unsaid.
func needsTelling(d fleet.Document, finding fleet.Finding) bool {
	if isFinding(finding.Status) {
		return !d.Explains(finding)
	}
	return finding.Status == report.Unknown || finding.Notable
}

func (p *Page) fleetFindings(d fleet.Document, everything bool) {
	afterBrief := false
	var fine []fleet.Finding
	for _, finding := range d.Findings {
		if !everything && !needsTelling(d, finding) {
			continue
		}
		if !finding.Status.AtLeast(report.Info) && !finding.Pooled {
			fine = append(fine, finding)
			continue
		}
		brief := !finding.Status.AtLeast(report.Unknown)
		if !brief || !afterBrief {
			p.Blank()
		}
		afterBrief = brief
		if p.isFleetEffect(d, finding) {
			finding.Fix = ""
		}
		p.fleetFinding(d, finding, brief)
	}
	if !afterBrief && len(fine) > 0 {
		p.Blank()
	}
	p.fleetFine(d, fine)
}

func (p *Page) fleetApart(d fleet.Document) {
	first := true
	for _, finding := range d.Findings {
		if finding.StandsApart == "" || p.isFleetEffect(d, finding) {
			continue
		}
		if first {
			p.Blank()
			p.Title("What stands apart")
		}
		first = false
		p.Entry("  -", len("  - "), fmt.Sprintf("%s (%s %s).", finding.StandsApart, finding.ID, finding.Subject))
	}
}

func (p *Page) fleetFinding(d fleet.Document, finding fleet.Finding, brief bool) {
	result, count := finding.Result, len(finding.Members)
	result.Subject += " (" + fleetShare(d, count) + ")"
	if count > 1 && !finding.Pooled {
		result.Summary += " (as in " + finding.Example + ")"
	}
	if brief {
		p.Headline(result)
		return
	}
	if count < len(d.Members) {
		result.Evidence = slices.Concat([]string{"Found in " + fleet.Names(finding.Members) + "."}, result.Evidence)
	}
	p.Result(result)
}

func fleetShare(d fleet.Document, count int) string {
	if count == len(d.Members) {
		return allOf(count, d.Kind)
	}
	return fmt.Sprintf("%s of %s", human.Count(count), human.Plural(len(d.Members), d.Kind))
}

// fleetFine only names the checks that passed: one member's figures say little of the others.
func (p *Page) fleetFine(d fleet.Document, findings []fleet.Finding) {
	type group struct {
		status report.Status
		count  int
	}
	var groups []group
	ids := map[group][]string{}
	for _, finding := range findings {
		g, name := group{finding.Status, len(finding.Members)}, finding.ID
		if slices.ContainsFunc(d.Findings, func(f fleet.Finding) bool { return f.ID == finding.ID && f.Subject != finding.Subject }) {
			name += " " + finding.Subject
		}
		ids[g] = append(ids[g], name)
		if len(ids[g]) == 1 {
			groups = append(groups, g)
		}
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Or(a.status.Compare(b.status), b.count-a.count) })
	for _, g := range groups {
		p.fleetRemark(g.status, "In "+fleetShare(d, g.count), strings.Join(ids[g], ", "))
	}
}

func (p *Page) fleetRemark(status report.Status, title, text string) {
	p.text.WriteString(p.style.Status(status, pad(strings.ToUpper(string(status)), margin)))
	p.Title(title)
	p.Entry("", margin, safetext.Escape(text))
}

func fleetTally(d fleet.Document) string {
	counts := map[report.Status]int{}
	for _, m := range d.Members {
		counts[m.Status]++
	}
	var parts []string
	for _, status := range report.Statuses() {
		if counts[status] > 0 {
			parts = append(parts, human.Count(counts[status])+" "+string(status))
		}
	}
	text := human.Plural(len(d.Members), d.Kind) + ": " + strings.Join(parts, ", ")
	if missing := len(d.Members) - d.Examined(); missing > 0 {
		text += "; no report from " + human.Count(missing)
	}
	return text + "."
}

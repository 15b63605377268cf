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
	"podtriage/internal/layout"
	"podtriage/internal/safetext"
)

const (
	// maxAlikeRows keeps a large fleet's table to what differs. The JSON has every pod.
	maxAlikeRows = 10
	// maxConcerns keeps a row to a line.
	maxConcerns = 2
)

func fleetText(w io.Writer, d fleet.Document, style Style) error {
	page := NewPage(style)
	members := human.Plural(len(d.Members), d.Kind)
	if d.Namespace != "" {
		members += " in " + d.Namespace
	}
	page.Paragraph(fmt.Sprintf("podtriage %s, %s (%s), %s", d.Version, members, d.Selection, d.StartedAt.UTC().Format("2006-01-02 15:04:05 UTC")))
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

// fleetDiagnoses gives each cause once, with the members that share it.
func (p *Page) fleetDiagnoses(d fleet.Document) {
	switch {
	case isFinding(d.Status) || isNamedFleet(d):
	case d.Status == report.Unknown || !d.Complete:
		p.Blank()
		p.Paragraph("Inconclusive: no cause found, but one may hide in what is unknown.")
	default:
		p.Blank()
		p.Paragraph("No cause found in " + human.Plural(len(d.Members), d.Kind) + ".")
	}
	for _, shared := range d.Diagnoses {
		where := fleetShare(d, len(shared.Members))
		if len(shared.Members) < len(d.Members) {
			where += ": " + fleet.Names(shared.Members)
		}
		if len(shared.Members) > 1 && !shared.Pooled {
			where += "; the figures are " + shared.Example + "'s"
		}
		p.Blank()
		p.diagnosis(shared.Diagnosis, where)
	}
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
	return ruledOut(merged, everyTopic)
}

// isFleetEffect is true of a finding that only follows from other causes. --verbose treats none as such.
func (p *Page) isFleetEffect(d fleet.Document, finding fleet.Finding) bool {
	var diagnoses []report.Diagnosis
	for _, shared := range d.Diagnoses {
		if slices.Index(shared.Results, refTo(finding.Result)) == 0 {
			return false
		}
		diagnoses = append(diagnoses, shared.Diagnosis)
	}
	return !p.style.Verbose && isEffect(diagnoses, finding.Result) && d.Explains(finding)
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

// fleetConcerns is a member's causes, or else its checks that are unknown or worse. --verbose gives the checks.
func (p *Page) fleetConcerns(m fleet.Member) []string {
	if p.style.Verbose || len(m.Causes) == 0 {
		return m.Concerns
	}
	var causes []string
	for _, cause := range m.Causes {
		causes = append(causes, string(cause))
	}
	return causes
}

func (p *Page) fleetTable(d fleet.Document) {
	type row struct {
		status            report.Status
		name, node, notes string
	}
	rows := []row{{"status", strings.ToUpper(d.Kind), "NODE", "FINDINGS"}}
	alike, hidden := map[string]int{}, 0
	for _, m := range d.Members {
		concerns := p.fleetConcerns(m)
		notes := strings.Join(concerns[:min(len(concerns), maxConcerns)], ", ")
		if more := len(concerns) - maxConcerns; more > 0 {
			notes += fmt.Sprintf(" +%d", more)
		}
		if m.Report == nil {
			notes = "no report"
		}
		look := string(m.Status) + notes
		alike[look]++
		if alike[look] > maxAlikeRows {
			hidden++
			continue
		}
		rows = append(rows, row{m.Status, safetext.Escape(m.Name), safetext.Escape(cmp.Or(m.Node, "-")), safetext.Escape(notes)})
	}
	const gap = 2
	var nameWidth, nodeWidth int
	for _, r := range rows {
		nameWidth = max(nameWidth, layout.Width(r.name)+gap)
		nodeWidth = max(nodeWidth, layout.Width(r.node)+gap)
	}
	for _, r := range rows {
		line := p.style.Status(r.status, pad(strings.ToUpper(string(r.status)), margin)) + pad(r.name, nameWidth)
		if d.Kind != "node" {
			line += pad(r.node, nodeWidth)
		}
		p.text.WriteString(strings.TrimRight(line+r.notes, " ") + "\n")
	}
	if hidden > 0 {
		p.Entry("", margin, fmt.Sprintf("and %s like those above; -o json lists all", human.Plural(hidden, "more "+d.Kind)))
	}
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

// fleetFailures takes failures for the same when they differ only in the member's name.
func (p *Page) fleetFailures(d fleet.Document) {
	var causes []string
	groups := map[string][]fleet.Member{}
	for _, m := range d.Members {
		if m.Report == nil {
			cause := strings.ReplaceAll(m.Error, m.Name, "")
			groups[cause] = append(groups[cause], m)
			if len(groups[cause]) == 1 {
				causes = append(causes, cause)
			}
		}
	}
	for _, cause := range causes {
		var names []string
		for _, m := range groups[cause] {
			names = append(names, m.Name)
		}
		p.Blank()
		p.fleetRemark(report.Unknown, "No report from "+fleet.Names(names), groups[cause][0].Error)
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

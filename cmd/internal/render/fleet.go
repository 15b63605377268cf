package render

import (
	"bytes"
	"cmp"
	"encoding/json"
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

// Fleet writes a fleet's outcome. For ndjson it writes the last line, after those of FleetEvent.
func Fleet(w io.Writer, format Format, d fleet.Document, style Style) error {
	switch format {
	case FormatJSON:
		return fleetJSON(w, d)
	case FormatNDJSON:
		d.Members = slices.Clone(d.Members)
		for i := range d.Members {
			d.Members[i].Report = nil
		}
		return fleetEncoder(w).Encode(struct {
			Event string         `json:"event"`
			Fleet fleet.Document `json:"fleet"`
		}{"fleet", d})
	case FormatPrometheus:
		return fleetPrometheus(w, d)
	default:
		return fleetText(w, d, style)
	}
}

// FleetEvent writes the ndjson line of a member that has finished.
func FleetEvent(w io.Writer, member fleet.Member) error {
	member.Status = report.Unknown
	if member.Report != nil {
		member.Status = member.Report.Status
	}
	return fleetEncoder(w).Encode(struct {
		Event string       `json:"event"`
		Pod   fleet.Member `json:"pod"`
	}{"pod", member})
}

func fleetEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // commands hold < and >
	return encoder
}

// fleetJSON gives each member one line, and writes one at a time: indented and in one piece,
// 1,000 reports take several times as long and most of a gigabyte.
func fleetJSON(w io.Writer, d fleet.Document) error {
	var piece bytes.Buffer
	members, head := d.Members, fleetEncoder(&piece)
	head.SetIndent("", "  ")
	d.Members = []fleet.Member{}
	if err := head.Encode(d); err != nil {
		return err
	}
	piece.Truncate(bytes.LastIndexByte(piece.Bytes(), ']')) // the members are the last field
	for i, member := range members {
		if i > 0 {
			piece.WriteByte(',')
		}
		piece.WriteString("\n    ")
		if err := fleetEncoder(&piece).Encode(member); err != nil {
			return err
		}
		piece.Truncate(piece.Len() - len("\n"))
		if _, err := piece.WriteTo(w); err != nil {
			return err
		}
	}
	piece.WriteString("\n  ]\n}\n")
	_, err := piece.WriteTo(w)
	return err
}

func fleetText(w io.Writer, d fleet.Document, style Style) error {
	page := NewPage(style)
	members := human.Plural(len(d.Members), d.Kind)
	if d.Namespace != "" {
		members += " in " + d.Namespace
	}
	page.Paragraph(fmt.Sprintf("podtriage %s, %s (%s), %s", d.Version, members, d.Selection, d.StartedAt.UTC().Format("2006-01-02 15:04:05 UTC")))
	page.Blank()
	page.fleetTable(d)
	page.fleetApart(d)
	afterBrief := false
	var fine []fleet.Finding
	for _, finding := range d.Findings {
		if !finding.Status.AtLeast(report.Info) && !finding.Pooled {
			fine = append(fine, finding)
			continue
		}
		brief := !finding.Status.AtLeast(report.Unknown)
		if !brief || !afterBrief {
			page.Blank()
		}
		afterBrief = brief
		page.fleetFinding(d, finding, brief)
	}
	if !afterBrief && len(fine) > 0 {
		page.Blank()
	}
	page.fleetFine(d, fine)
	page.fleetFailures(d)
	page.Blank()
	page.Paragraph(fleetTally(d))
	return page.Flush(w)
}

func (p *Page) fleetTable(d fleet.Document) {
	type row struct {
		status            report.Status
		name, node, notes string
	}
	rows := []row{{"status", strings.ToUpper(d.Kind), "NODE", "FINDINGS"}}
	alike, hidden := map[string]int{}, 0
	for _, m := range d.Members {
		notes := strings.Join(m.Concerns[:min(len(m.Concerns), maxConcerns)], ", ")
		if more := len(m.Concerns) - maxConcerns; more > 0 {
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
		if finding.StandsApart == "" {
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
	switch len(d.Members) {
	case 1:
		return "the one " + d.Kind
	case count:
		return "all " + human.Plural(count, d.Kind)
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

// fleetPrometheus gives each member's own metrics. One with no report shows as an incomplete run.
func fleetPrometheus(w io.Writer, d fleet.Document) error {
	var reports []report.Report
	for _, m := range d.Members {
		rep := report.Report{Version: d.Version, Status: report.Unknown, StartedAt: d.StartedAt}
		if m.Report != nil {
			rep = *m.Report
		}
		rep.Namespace = d.Namespace
		rep.Pod = m.Name
		rep.Node = m.Node
		if d.Kind == "node" {
			rep.Pod = ""
		}
		reports = append(reports, rep)
	}
	return Prometheus(w, reports...)
}

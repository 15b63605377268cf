package render

import (
	"cmp"
	"fmt"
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

// fleetConcerns is a member's causes, or else its checks that are unknown or worse. --verbose gives the checks.
func fleetConcerns(m fleet.Member, verbose bool) []string {
	if verbose || len(m.Causes) == 0 {
		return m.Concerns
	}
	var causes []string
	for _, cause := range m.Causes {
		causes = append(causes, string(cause))
	}
	return causes
}

type memberRow struct {
	status            report.Status
	name, node, notes string
}

// memberRows leaves out, and counts, the members that look like many before them.
func memberRows(d fleet.Document, verbose bool) (rows []memberRow, hidden int) {
	alike := map[string]int{}
	for _, m := range d.Members {
		concerns := fleetConcerns(m, verbose)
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
		rows = append(rows, memberRow{m.Status, safetext.Escape(m.Name), safetext.Escape(cmp.Or(m.Node, "-")), safetext.Escape(notes)})
	}
	return rows, hidden
}

func (p *Page) fleetTable(d fleet.Document) {
	rows, hidden := memberRows(d, p.style.Verbose)
	rows = slices.Insert(rows, 0, memberRow{"status", strings.ToUpper(d.Kind), "NODE", "FINDINGS"})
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

// failure is why some members gave no report.
type failure struct{ title, text string }

// failuresOf takes failures for the same when they differ only in the member's name.
func failuresOf(d fleet.Document) (failures []failure) {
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
		failures = append(failures, failure{"No report from " + fleet.Names(names), groups[cause][0].Error})
	}
	return failures
}

func (p *Page) fleetFailures(d fleet.Document) {
	for _, f := range failuresOf(d) {
		p.Blank()
		p.fleetRemark(report.Unknown, f.title, f.text)
	}
}

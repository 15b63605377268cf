package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/view"
)

const (
	// maxAlikeRows keeps a large fleet's table to what differs. The JSON has every pod.
	maxAlikeRows = 10
	// maxRowFindings keeps a row to a line.
	maxRowFindings = 2
)

// memberTable leaves out, and counts, the members that look like many before them.
func (d Document) memberTable(verbose bool) view.Table {
	timed := slices.ContainsFunc(d.Members, func(m Member) bool { return m.budget() != nil })
	shown := func(pod, node, requests, findings string) []string {
		switch {
		case d.Kind == "node":
			return []string{pod, findings}
		case timed:
			return []string{pod, node, requests, findings}
		}
		return []string{pod, node, findings}
	}
	table := view.Table{Columns: shown(view.Capitalize(d.Kind), "Node", "Requests", "Findings")}
	alike := map[string]int{}
	hidden := 0
	for _, m := range d.Members {
		findings := m.findingsInBrief(verbose)
		look := string(m.Status) + findings
		alike[look]++
		if alike[look] > maxAlikeRows && (d.Slow == nil || !slices.Contains(d.Slow.Members, m.Name)) {
			hidden++
			continue
		}
		cells := shown(m.Name, cmp.Or(m.Node, "-"), m.budgetInBrief(), findings)
		table.Rows = append(table.Rows, view.Row{Status: m.Status, Cells: cells, Report: m.Report})
	}
	if hidden > 0 {
		table.More = fmt.Sprintf("and %s like those above; -o json lists all", human.Plural(hidden, "more "+d.Kind))
	}
	return table
}

// findingsInBrief names a member's causes, or else its checks that are unknown or worse. --verbose gives the checks.
func (m Member) findingsInBrief(verbose bool) string {
	if m.Report == nil {
		return "no report"
	}
	names := m.Concerns
	if !verbose && len(m.Causes) > 0 {
		names = nil
		for _, cause := range m.Causes {
			names = append(names, string(cause))
		}
	}
	text := strings.Join(names[:min(len(names), maxRowFindings)], ", ")
	if more := len(names) - maxRowFindings; more > 0 {
		text += fmt.Sprintf(" +%d", more)
	}
	if m.Status == report.Unknown && text != "" {
		return "none; unsure of " + text
	}
	return text
}

// failureCards say why members gave no report. Errors that differ only in the member's name share a card.
func (d Document) failureCards() []view.Card {
	var reasons []string
	groups := map[string][]Member{}
	for _, m := range d.Members {
		if m.Report == nil {
			reason := strings.ReplaceAll(m.Error, m.Name, "")
			groups[reason] = append(groups[reason], m)
			if len(groups[reason]) == 1 {
				reasons = append(reasons, reason)
			}
		}
	}
	var cards []view.Card
	for _, reason := range reasons {
		var names []string
		for _, m := range groups[reason] {
			names = append(names, m.Name)
		}
		card := view.Card{Status: report.Unknown, Headline: "No report from " + Names(names)}
		card.Add(view.Line("Error", groups[reason][0].Error))
		cards = append(cards, card)
	}
	return cards
}

func (d Document) tally() string {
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

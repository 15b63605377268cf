package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/cmd/internal/fleet"
	"podtriage/cmd/internal/sheet"
	"podtriage/internal/human"
)

// maxDrawnMembers keeps a large fleet's page small.
const maxDrawnMembers = 3

func fleetSheet(d fleet.Document) *sheet.Sheet {
	s := &sheet.Sheet{
		Title:   fleetName(d),
		About:   []string{"Run at " + d.StartedAt.UTC().Format(dateAndTime) + ", by podtriage " + d.Version + ".", fleetTally(d)},
		Verdict: fleetNoCause(d),
		Runs:    fleetRuns(d),
	}
	if !isNamedFleet(d) {
		s.Closing = strings.TrimSpace(fleetRuledOut(d))
	}
	var causes, rest, all []sheet.Card
	for _, shared := range d.Diagnoses {
		causes = append(causes, diagnosisCard(shared.Diagnosis, sharedBy(d, shared)))
	}
	for _, finding := range d.Findings {
		isEffect := followsFromOthers(d, finding)
		if isEffect {
			finding.Fix = ""
		}
		card := findingCard(d, finding)
		if needsTelling(d, finding) {
			rest = append(rest, card)
		} else if finding.StandsApart != "" && !isEffect {
			apart := sheet.Card{Status: finding.Status, Word: "stands apart", Headline: finding.StandsApart}
			apart.Add("Check", finding.ID+" "+finding.Subject)
			rest = append(rest, apart)
		}
		all = append(all, withFigures(card, finding.Figures))
	}
	for _, failure := range failuresOf(d) {
		card := sheet.Card{Status: report.Unknown, Headline: failure.title}
		card.Add("Error", failure.text)
		rest = append(rest, card)
	}
	s.Answer = []sheet.Section{{Cards: causes}, {Title: "Each " + d.Kind, Table: memberTable(d), Cards: rest}}
	s.Details = []sheet.Section{{Title: "All results", Folded: true, Cards: all}}
	return s
}

func findingCard(d fleet.Document, finding fleet.Finding) sheet.Card {
	card := resultCard(finding.Result)
	where := sharedBy(d, fleet.Diagnosis{Members: finding.Members, Example: finding.Example, Pooled: finding.Pooled})
	card.Parts = slices.Insert(card.Parts, min(1, len(card.Parts)), sheet.Part{Label: "In", Text: where})
	card.Add("Apart", finding.StandsApart)
	return card
}

func memberTable(d fleet.Document) sheet.Table {
	table := sheet.Table{Columns: []string{"Pod", "Node", "Findings"}}
	if d.Kind == "node" {
		table.Columns = table.Columns[1:]
	}
	rows, hidden := memberRows(d, false)
	for _, r := range rows {
		cells := []string{r.name, r.node, cmp.Or(r.notes, "-")}
		if d.Kind == "node" {
			cells = slices.Delete(cells, 1, 2)
		}
		table.Rows = append(table.Rows, sheet.Row{Status: r.status, Cells: cells})
	}
	if hidden > 0 {
		table.More = fmt.Sprintf("And %s like those above.", human.Plural(hidden, "more "+d.Kind))
	}
	return table
}

// fleetRuns picks the members whose figures the diagnoses quote, or else the worst one.
func fleetRuns(d fleet.Document) []sheet.Run {
	var runs []sheet.Run
	for _, m := range d.Members {
		quoted := slices.ContainsFunc(d.Diagnoses, func(shared fleet.Diagnosis) bool { return shared.Example == m.Name })
		standsIn := len(d.Diagnoses) == 0 && len(runs) == 0
		if m.Report != nil && (quoted || standsIn) && len(runs) < maxDrawnMembers {
			runs = append(runs, sheet.Run{Name: m.Name, Report: m.Report})
		}
	}
	return runs
}

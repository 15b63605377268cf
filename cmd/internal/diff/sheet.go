package diff

import (
	"strings"

	"podtriage/checks/report"
	"podtriage/cmd/internal/sheet"
	"podtriage/internal/human"
)

// Sheet outlines the comparison for sharing. The reports are those that were compared, for their pictures.
func (d *Diff) Sheet(before, after report.Report) *sheet.Sheet {
	var causes, changes, moved []sheet.Card
	for _, c := range d.Causes {
		causes = append(causes, changeCard(c.Kind, string(c.Cause)+" "+c.Subject, c.Before, c.After, c.Note))
	}
	for _, c := range d.Changes {
		card := changeCard(c.Kind, c.ID+" "+c.Subject, c.Before, c.After, c.Note)
		var figures []string
		for _, m := range c.Figures {
			figures = append(figures, "  "+m.describe())
		}
		card.Add("Figures", figures...)
		if c.Kind == Moved {
			moved = append(moved, card)
		} else {
			changes = append(changes, card)
		}
	}
	return &sheet.Sheet{
		Title:   "Before and after",
		About:   []string{"Before: " + d.Before.describe() + ".", "After: " + d.After.describe() + "."},
		Verdict: d.conclusion(),
		Answer:  []sheet.Section{{Title: "Causes", Cards: causes}, {Title: "Results", Cards: changes}},
		Details: []sheet.Section{{Title: human.Plural(len(moved), "result") + " with no finding, whose figures moved", Folded: true, Cards: moved}},
		Runs:    []sheet.Run{{Name: "Before", Report: &before}, {Name: "After", Report: &after}},
	}
}

func changeCard(kind Kind, name string, before, after *Verdict, note string) sheet.Card {
	card := sheet.Card{Status: statusOf(kind, after), Word: string(kind), Headline: strings.TrimSpace(name)}
	if before != nil {
		card.Add("Before", before.describe())
	}
	if after != nil {
		card.Add("After", after.describe())
	}
	card.Add("Note", note)
	return card
}

// statusOf is how a change stands now.
func statusOf(kind Kind, after *Verdict) report.Status {
	switch {
	case after.finding():
		return after.Status
	case kind == Fixed || kind == Gone:
		return report.OK
	case kind == Unconfirmed || kind == Unexamined:
		return report.Unknown
	}
	return report.Info
}

package diff

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
	"podtriage/internal/view"
)

// Outline gives the conclusion, the two budgets, and then the causes and the results, each with the bad news first.
// The reports are those that were compared, for their charts.
func (d *Diff) Outline(before, after *report.Report) view.Outline {
	causes := view.Section{Title: "Causes"}
	for _, c := range d.Causes {
		card := changeCard(c.Kind, string(c.Cause), c.Subject, c.After)
		card.Add(c.Before.part("Before"))
		card.Add(c.After.part("After"))
		card.Add(view.Line("Note", c.Note))
		causes.Cards = append(causes.Cards, card)
	}
	results := view.Section{Title: "Results"}
	for _, c := range d.Changes {
		results.Cards = append(results.Cards, c.card())
	}
	return view.Outline{
		Title:    "before and after",
		About:    []view.Part{view.Line("Before", d.Before.describe()), view.Line("After", d.After.describe())},
		Verdict:  d.conclusion(),
		Sections: append(d.budgetSections(), causes, results),
		Recap:    d.conclusion(),
		Runs:     []view.Run{{Name: "Before", Report: before}, {Name: "After", Report: after}},
	}
}

func (c Change) card() view.Card {
	card := changeCard(c.Kind, c.ID, c.Subject, c.After)
	if c.Kind != Moved {
		card.Add(c.Before.part("Before"))
		card.Add(c.After.part("After"))
	}
	card.Add(view.Line("Note", c.Note))
	figures := view.Part{Label: "Figures"}
	for _, m := range c.Figures {
		figures.Lines = append(figures.Lines, m.describe())
	}
	card.Add(figures)
	return card
}

func changeCard(kind Kind, id, subject string, after *Verdict) view.Card {
	return view.Card{Status: statusOf(kind, after), Word: string(kind), ID: id, Subject: subject}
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

func (r Run) describe() string {
	text := string(r.Status) + ", " + r.StartedAt.UTC().Format(view.DateAndTime)
	if place := view.Place(r.Namespace, r.Pod, r.Node); place != "" {
		text += ", " + place
	}
	if !r.Complete {
		text += ", cut short"
	}
	return text + "."
}

// part is empty where the report has no such verdict.
func (v *Verdict) part(label string) view.Part {
	if v == nil {
		return view.Part{}
	}
	return view.Line(label, string(v.Status)+": "+v.Summary)
}

func (m Move) describe() string {
	return safetext.Escape(fmt.Sprintf("%s: %s -> %s", m.Name, amount(m.Before, m.OfBefore), amount(m.After, m.OfAfter)))
}

func amount(value, of float64) string {
	if of > 0 {
		return amount(value, 0) + " of " + amount(of, 0)
	}
	if size := math.Abs(value); size < 1<<53 && (size >= 100 || value == math.Trunc(value)) {
		return human.Count(int64(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func (d *Diff) conclusion() string {
	if d.DifferentWorkloads {
		return d.outcome() + " The two reports are of different workloads, so a change may be no fix or regression."
	}
	return d.outcome()
}

func (d *Diff) outcome() string {
	var counts []string
	for _, kind := range kinds() {
		if n := d.count(kind); n > 0 {
			counts = append(counts, human.Count(n)+" "+string(kind))
		}
	}
	tally := strings.Join(counts, ", ")
	switch {
	case d.Regression:
		return "Regression: " + tally + "."
	case d.Compared == 0 && len(counts) == 0:
		return "Inconclusive: the reports have no examined result in common."
	case len(counts) == 0:
		tally = "nothing moved by more than its noise in " + human.Plural(d.Compared, "result")
	}
	switch {
	case !d.After.Complete:
		return "Inconclusive, as AFTER was cut short: " + tally + "."
	case !d.Conclusive:
		return "Inconclusive: " + tally + "."
	}
	return "No regression: " + tally + "."
}

// Package diff compares two reports: what was fixed, what is new, and which figures moved by more
// than their noise. It goes by the saved verdicts and figures, never by today's thresholds.
package diff

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"time"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/view"
	"podtriage/probes/record"
)

// Kind says what became of a check's result on one subject. A finding is a warning or worse.
type Kind string

// The kinds, in the order of the output.
const (
	New         Kind = "new"         // a finding that BEFORE does not have
	Worse       Kind = "worse"       // a finding with a worse status, or a figure that worsened
	Unconfirmed Kind = "unconfirmed" // a finding of which AFTER proves nothing
	Unchanged   Kind = "unchanged"   // still a finding
	Better      Kind = "better"      // still a finding, but milder
	Fixed       Kind = "fixed"       // examined again, and no finding
	Gone        Kind = "gone"        // its subject is not in AFTER, which looked for such
	Unexamined  Kind = "unexamined"  // was no finding, and AFTER could not look
	Moved       Kind = "moved"       // no finding in either, but a figure moved
)

func kinds() []Kind {
	return []Kind{New, Worse, Unconfirmed, Unchanged, Better, Fixed, Gone, Unexamined, Moved}
}

// Diff is the comparison of two reports.
type Diff struct {
	Schema     int  `json:"schema"`
	Regression bool `json:"regression"`
	// Conclusive is false when AFTER was cut short, leaves a finding unconfirmed, or shares no check with BEFORE.
	Conclusive bool `json:"conclusive"`
	// DifferentWorkloads is set when the reports are of two apps, so that no change is proof of a fix.
	DifferentWorkloads bool `json:"different_workloads,omitempty"`
	// Compared counts the results that both reports examined.
	Compared int `json:"compared"`
	Before   Run `json:"before"`
	After    Run `json:"after"`
	// Causes follows from Changes, and so decides neither Regression nor Conclusive.
	Causes  []CauseChange `json:"diagnoses,omitempty"`
	Changes []Change      `json:"changes"`
}

// Run tells a report from another.
type Run struct {
	Status    report.Status `json:"status"`
	Complete  bool          `json:"complete"`
	StartedAt time.Time     `json:"started_at"`
	Pod       string        `json:"pod,omitempty"`
	Namespace string        `json:"namespace,omitempty"`
	Node      string        `json:"node,omitempty"`
	// Budget is the app's, if its time was measured.
	Budget *report.Budget `json:"budget,omitempty"`
}

// Change is one check on one subject. Before or After is nil where the report has no such result.
type Change struct {
	ID      string   `json:"id"`
	Subject string   `json:"subject"`
	Kind    Kind     `json:"change"`
	Before  *Verdict `json:"before,omitempty"`
	After   *Verdict `json:"after,omitempty"`
	Note    string   `json:"note,omitempty"`
	Figures []Move   `json:"figures,omitempty"`
}

// Verdict is a result in brief.
type Verdict struct {
	Status  report.Status `json:"status"`
	Summary string        `json:"summary"`
}

// Compare pairs the results by ID and subject.
func Compare(before, after report.Report) Diff { return compare(checks.Catalog(), before, after) }

// WriteJSON writes the comparison as one document.
func (d *Diff) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(d)
}

func compare(catalog []report.Check, before, after report.Report) Diff {
	rows := map[string]report.Check{}
	for _, check := range catalog {
		rows[check.ID] = check
	}
	d := Diff{Schema: report.SchemaVersion, Before: runOf(before), After: runOf(after), Changes: []Change{}}
	looked := checksThatLooked(catalog, before, after)
	for _, p := range pairs(before, after) {
		p.check = rows[p.id()]
		if p.before.examined() && p.after.examined() {
			d.Compared++
		}
		if change := p.change(looked); change.Kind != "" {
			d.Changes = append(d.Changes, change)
		}
	}
	order := kinds()
	slices.SortStableFunc(d.Changes, func(a, b Change) int { return slices.Index(order, a.Kind) - slices.Index(order, b.Kind) })
	d.DifferentWorkloads = differentWorkloads(before, after)
	d.Causes = d.compareCauses(before, after)
	d.Regression = d.count(New)+d.count(Worse) > 0
	d.Conclusive = after.Complete && d.count(Unconfirmed) == 0 && d.Compared+d.count(Gone) > 0
	return d
}

func (d *Diff) count(kind Kind) (n int) {
	for _, change := range d.Changes {
		if change.Kind == kind {
			n++
		}
	}
	return n
}

func runOf(r report.Report) Run {
	return Run{r.Status, r.Complete, r.StartedAt, r.Pod, r.Namespace, r.Node, view.AppBudget(&r)}
}

// side is one report's result, or the zero value for none.
type side struct {
	report.Result
	snapshot *record.Snapshot
}

func (s side) finding() bool  { return s.Status == report.Critical || s.Status == report.Warning }
func (s side) examined() bool { return s.finding() || s.Status == report.Info || s.Status == report.OK }

func (s side) verdict() *Verdict {
	if s.Status == "" {
		return nil
	}
	return &Verdict{s.Status, s.Summary}
}

type pair struct {
	before, after side
	check         report.Check // empty for one that only a later release knows
}

func (p pair) id() string { return cmp.Or(p.before.ID, p.after.ID) }

func pairs(before, after report.Report) []pair {
	type key struct{ id, subject string }
	var all []pair
	unpaired := map[key]int{}
	for _, result := range before.Results {
		unpaired[key{result.ID, result.Subject}] = len(all)
		all = append(all, pair{before: side{result, &before.Measurements}})
	}
	for _, result := range after.Results {
		k := key{result.ID, result.Subject}
		s := side{result, &after.Measurements}
		if i, found := unpaired[k]; found {
			all[i].after = s
			delete(unpaired, k)
		} else {
			all = append(all, pair{after: s})
		}
	}
	return all
}

func (p pair) change(looked map[string]bool) Change {
	before, after := p.before, p.after
	c := Change{ID: p.id(), Subject: cmp.Or(before.Subject, after.Subject), Before: before.verdict(), After: after.verdict()}
	if before.examined() && after.examined() {
		c.Figures = p.moves()
	}
	switch {
	case before.finding() && after.finding():
		c.Kind, c.Note = p.lasting(c.Figures)
	case after.finding() && before.examined():
		c.Kind = New
	case after.finding():
		c.Kind = New
		c.Note = "BEFORE has no verdict on this, so it may be older."
	case before.Status == report.Warning && after.examined() && p.couldBeChance():
		c.Kind = Unconfirmed
		c.Note = "So rare a fault can miss a sample of this size by chance. Run AFTER again with a larger --count."
	case before.finding() && after.examined():
		c.Kind = Fixed
	case before.finding() && after.Status == "" && p.check.Discovers && looked[p.id()]:
		c.Kind, c.Note = Gone, "AFTER looked and has no such subject."
	case before.finding():
		c.Kind = Unconfirmed
		c.Note = "AFTER did not examine this, so it may still be there."
	case before.examined() && after.Status == report.Unknown:
		c.Kind = Unexamined
	case len(c.Figures) > 0:
		c.Kind = Moved
	}
	return c
}

// lasting judges what is a finding in both reports.
func (p pair) lasting(moves []Move) (Kind, string) {
	switch order := p.after.Status.Compare(p.before.Status); {
	case order != 0 && p.couldBeChance():
		return Unchanged, "The status differs, but the counts by no more than chance."
	case order < 0:
		return Worse, ""
	case order > 0:
		return Better, ""
	case slices.ContainsFunc(moves, func(m Move) bool { return m.trend == worsened }):
		return Worse, ""
	case slices.ContainsFunc(moves, func(m Move) bool { return m.trend == improved }):
		return Better, ""
	}
	return Unchanged, ""
}

package diff

import (
	"slices"

	"podtriage/checks/report"
)

// What may become of a cause, besides New, Unconfirmed and Gone.
const (
	Remains  Kind = "remains"
	Replaced Kind = "replaced" // its finding is still there, and AFTER puts that down to another cause
)

func causeKinds() []Kind { return []Kind{New, Remains, Unconfirmed, Replaced, Gone} }

// CauseChange is what became of one diagnosis. Before or After is nil where the report does not have it.
type CauseChange struct {
	Cause     report.Cause `json:"cause"`
	Subject   string       `json:"subject,omitempty"`
	Container string       `json:"container,omitempty"`
	Kind      Kind         `json:"change"`
	Before    *Verdict     `json:"before,omitempty"`
	After     *Verdict     `json:"after,omitempty"`
	Note      string       `json:"note,omitempty"`
}

// compareCauses pairs diagnoses by cause and subject. For one that has no match, the result that it
// rests on decides: a cause is not gone because AFTER could not look.
func (d *Diff) compareCauses(before, after report.Report) (changes []CauseChange) {
	earlier, later := before.Diagnoses, slices.Clone(after.Diagnoses)
	laterHasNone := len(later) == 0
	for _, old := range earlier {
		at := matchOf(old, later)
		if at < 0 {
			changes = append(changes, d.onlyBefore(old, laterHasNone))
			continue
		}
		change := causeChange(later[at], Remains)
		change.Before = verdictOf(old)
		change.After = verdictOf(later[at])
		changes = append(changes, change)
		later = slices.Delete(later, at, at+1)
	}
	for _, fresh := range later {
		changes = append(changes, d.onlyAfter(fresh, len(earlier) == 0))
	}
	order := causeKinds()
	slices.SortStableFunc(changes, func(a, b CauseChange) int { return slices.Index(order, a.Kind) - slices.Index(order, b.Kind) })
	return changes
}

// matchOf lets a missing container match any, since only some runs learn its name.
func matchOf(d report.Diagnosis, among []report.Diagnosis) int {
	return slices.IndexFunc(among, func(other report.Diagnosis) bool {
		sameContainer := other.Container == d.Container || other.Container == "" || d.Container == ""
		return other.Cause == d.Cause && other.Subject == d.Subject && sameContainer
	})
}

func (d *Diff) onlyBefore(old report.Diagnosis, afterHasNone bool) CauseChange {
	change, root := causeChange(old, Unconfirmed), d.rootOf(old)
	change.Before = verdictOf(old)
	switch {
	case root.Kind == Fixed || root.Kind == Gone:
		change.Kind = Gone
	case root.After.finding() && afterHasNone:
		change.Kind = Remains
		change.After = root.After
	case root.After.finding():
		change.Kind = Replaced
		change.Note = "Its finding is still there, and AFTER puts that down to another cause."
	default:
		change.Note = "AFTER does not prove that it is gone."
	}
	return change
}

func (d *Diff) onlyAfter(fresh report.Diagnosis, beforeHasNone bool) CauseChange {
	change, root := causeChange(fresh, New), d.rootOf(fresh)
	change.After = verdictOf(fresh)
	switch {
	case root.Before.finding() && beforeHasNone:
		change.Kind = Remains
		change.Before = root.Before
	case root.Before.finding():
		change.Note = "BEFORE has the same finding, and put it down to another cause."
	default:
		change.Note = root.Note
	}
	return change
}

// rootOf is what became of the result that a diagnosis rests on, or the zero value.
func (d *Diff) rootOf(diagnosis report.Diagnosis) Change {
	for _, change := range d.Changes {
		if isRoot(diagnosis, change.ID, change.Subject) {
			return change
		}
	}
	return Change{}
}

func isRoot(diagnosis report.Diagnosis, id, subject string) bool {
	return slices.Index(diagnosis.Results, report.ResultRef{ID: id, Subject: subject}) == 0
}

func causeChange(d report.Diagnosis, kind Kind) CauseChange {
	return CauseChange{Cause: d.Cause, Subject: d.Subject, Container: d.Container, Kind: kind}
}

func verdictOf(d report.Diagnosis) *Verdict { return &Verdict{d.Status, d.Summary} }

func (v *Verdict) finding() bool { return v != nil && v.Status.AtLeast(report.Warning) }

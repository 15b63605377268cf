package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/view"
)

// maxChartedMembers keeps a large fleet's web page small.
const maxChartedMembers = 3

// Outline gives each cause once, then a row for each member, then what the causes leave unsaid.
func (d Document) Outline(verbose bool) view.Outline {
	o := view.Outline{
		Title: d.title(), Version: d.Version, StartedAt: d.StartedAt,
		Verdict: d.noCause(), Closing: []string{d.tally()}, Runs: d.chartedRuns(),
	}
	var causes []view.Card
	for i := range d.Diagnoses {
		causes = append(causes, d.diagnosisCard(&d.Diagnoses[i], verbose))
	}
	if len(causes) > 0 {
		o.Recap = "Start with: " + causes[0].Headline + "."
	}
	switch {
	case d.Slow == nil || len(d.Slow.Members) == 0:
	case o.Verdict != "":
		o.Verdict = d.Slow.Summary + ". " + o.Verdict
		o.Lead = view.BudgetParts(view.AppBudget(d.reportOf(d.Slow.Members[0])), verbose)
	default:
		causes = append(causes, view.Card{Status: report.Info, Headline: d.Slow.Summary})
	}
	o.Sections = []view.Section{{Cards: causes}, {Table: d.memberTable(verbose)}}
	if verbose || d.isNamedRun() {
		o.Sections = append(o.Sections, view.Section{Cards: d.findingCards(d.Findings)}, view.Section{Cards: d.failureCards()})
	} else {
		unfolded := slices.DeleteFunc(slices.Clone(d.Findings), d.canBeFolded)
		o.Sections = append(o.Sections,
			view.Section{Cards: append(d.findingCards(unfolded), d.failureCards()...)},
			view.Section{Title: "All results", Folded: true, Cards: d.findingCards(d.Findings)},
		)
		o.RuledOut = d.ruledOut()
		if len(d.Findings) > 0 {
			o.VerboseHint = "--verbose shows every result."
		}
	}
	o.DropRepeats()
	return o
}

func (d Document) isNamedRun() bool {
	ranEverything := func(m Member) bool { return m.Report != nil && !view.IsNamedRun(m.Report) }
	return !slices.ContainsFunc(d.Members, ranEverything)
}

func (d Document) title() string {
	members := human.Plural(len(d.Members), d.Kind)
	if d.Namespace != "" {
		members += " in " + d.Namespace
	}
	return members + " (" + d.Selection + ")"
}

// noCause says how much it means that there is no finding. It is empty if there is one.
func (d Document) noCause() string {
	switch {
	case view.IsFinding(d.Status) || d.isNamedRun():
		return ""
	case d.Status == report.Unknown || !d.Complete:
		return "Inconclusive: no cause found, but one may hide in what is unknown."
	}
	return "No cause found in " + human.Plural(len(d.Members), d.Kind) + "."
}

// diagnosisCard names in its headline the members that have a cause, unless all do.
func (d Document) diagnosisCard(shared *Diagnosis, verbose bool) view.Card {
	diagnosis := shared.Diagnosis
	where := d.sharedBy(shared.Members, shared.Example, shared.Pooled)
	apart := d.rootOf(shared).StandsApart
	switch {
	case shared.Pooled && apart != "":
		diagnosis.Evidence = slices.Concat([]string{diagnosis.Summary + "."}, diagnosis.Evidence)
		diagnosis.Summary = apart
	case !shared.Pooled && len(shared.Members) < len(d.Members):
		diagnosis.Summary = view.Capitalize(place(d.Kind, shared.Members)) + ": " + diagnosis.Summary
		if apart != "" && len(shared.Members) > 1 { // they may share a node
			where += ". " + apart
		}
	}
	card := view.DiagnosisCard(&diagnosis, view.BudgetOf(d.reportOf(shared.Example), &diagnosis), verbose)
	card.Parts = slices.Insert(card.Parts, 0, view.Line("In", where))
	return card
}

// rootOf is the finding that a diagnosis rests on, or the zero value.
func (d Document) rootOf(shared *Diagnosis) Finding {
	for _, finding := range d.Findings {
		if view.IsFinding(finding.Status) && slices.Index(shared.Results, finding.ref()) == 0 {
			return finding
		}
	}
	return Finding{}
}

func (d Document) sharedBy(members []string, example string, pooled bool) string {
	where := d.howMany(len(members))
	if len(members) < len(d.Members) {
		where += ": " + Names(members)
	}
	if len(members) > 1 && !pooled {
		where += "; the figures are " + example + "'s"
	}
	return where
}

func (d Document) howMany(count int) string {
	if count == len(d.Members) {
		return view.AllOf(count, d.Kind)
	}
	return fmt.Sprintf("%s of %s", human.Count(count), human.Plural(len(d.Members), d.Kind))
}

// canBeFolded is true of a finding that the diagnoses cover, and of a result that needs no attention.
func (d Document) canBeFolded(finding Finding) bool {
	if view.IsFinding(finding.Status) {
		return d.explains(finding)
	}
	return finding.Status != report.Unknown && !finding.Notable
}

func (d Document) findingCards(findings []Finding) []view.Card {
	var diagnoses []report.Diagnosis
	for _, shared := range d.Diagnoses {
		diagnoses = append(diagnoses, shared.Diagnosis)
	}
	var cards []view.Card
	var passed []Finding
	for _, finding := range findings {
		if !finding.Status.AtLeast(report.Info) && !finding.Pooled {
			passed = append(passed, finding)
			continue
		}
		var cause *report.Diagnosis
		if view.IsFinding(finding.Status) && d.explains(finding) {
			cause = view.CauseOf(diagnoses, &finding.Result)
		}
		cards = append(cards, d.findingCard(finding, cause))
	}
	return append(cards, d.passedCards(passed)...)
}

func (d Document) findingCard(finding Finding, cause *report.Diagnosis) view.Card {
	card := view.HeadlineCard(&finding.Result)
	if finding.Status.AtLeast(report.Unknown) {
		if len(finding.Members) < len(d.Members) {
			card.Add(view.Line("In", Names(finding.Members)))
		}
		card.Add(view.Line("Apart", finding.StandsApart))
		inFull := view.ResultCard(&finding.Result, cause)
		card.Parts = append(card.Parts, inFull.Parts...)
		card.Remark = inFull.Remark
	}
	card.Remark = strings.TrimSuffix(d.howMany(len(finding.Members))+"; "+card.Remark, "; ")
	if len(finding.Members) > 1 && !finding.Pooled {
		card.Headline += " (as in " + finding.Example + ")"
	}
	return card
}

// passedCards only name the checks that passed: one member's figures say little of the others.
func (d Document) passedCards(findings []Finding) []view.Card {
	type group struct {
		status  report.Status
		members int
	}
	var groups []group
	names := map[group][]string{}
	for _, finding := range findings {
		g, name := group{finding.Status, len(finding.Members)}, finding.ID
		if slices.ContainsFunc(d.Findings, func(f Finding) bool { return f.ID == finding.ID && f.Subject != finding.Subject }) {
			name += " " + finding.Subject
		}
		names[g] = append(names[g], name)
		if len(names[g]) == 1 {
			groups = append(groups, g)
		}
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Or(a.status.Compare(b.status), b.members-a.members) })
	var cards []view.Card
	for _, g := range groups {
		cards = append(cards, view.Card{Status: g.status, Headline: "In " + d.howMany(g.members) + ": " + strings.Join(names[g], ", ")})
	}
	return cards
}

// ruledOut claims nothing unless every member ran to its end.
func (d Document) ruledOut() view.Topics {
	if !d.Complete {
		return view.Topics{}
	}
	merged := report.Report{Complete: true}
	for _, finding := range d.Findings {
		merged.Results = append(merged.Results, finding.Result)
	}
	return view.FewTopics(checks.RuledOut(merged))
}

// chartedRuns picks the members whose figures the diagnoses quote, or else the worst one.
func (d Document) chartedRuns() []view.Run {
	var runs []view.Run
	for _, m := range d.Members {
		quoted := slices.ContainsFunc(d.Diagnoses, func(shared Diagnosis) bool { return shared.Example == m.Name })
		standsIn := len(d.Diagnoses) == 0 && len(runs) == 0
		if m.Report != nil && (quoted || standsIn) && len(runs) < maxChartedMembers {
			runs = append(runs, view.Run{Name: m.Name, Report: m.Report})
		}
	}
	return runs
}

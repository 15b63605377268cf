package diagnose

import (
	"cmp"
	"slices"

	"podtriage/checks/report"
)

// A fault is the findings that show one thing, and the faults that it explains.
type fault struct {
	run   *run
	rule  rule
	depth int // the rule's place in the table
	key   string
	// findings starts with the one that describes the fault best.
	findings []*finding
	effects  []*fault
}

// groupIntoFaults makes faults of findings, in the order of the table.
func groupIntoFaults(findings []*finding) []*fault {
	table := rules()
	var faults []*fault
	for _, f := range findings {
		rule, depth := ruleFor(table, f)
		var key string
		if rule.per != nil {
			key = rule.per(f)
		}
		at := slices.IndexFunc(faults, func(other *fault) bool { return other.depth == depth && other.key == key })
		if at < 0 {
			at = len(faults)
			faults = append(faults, &fault{run: f.run, rule: rule, depth: depth, key: key})
		}
		faults[at].findings = append(faults[at].findings, f)
	}
	for _, f := range faults {
		slices.SortStableFunc(f.findings, compareFindings)
	}
	slices.SortStableFunc(faults, func(a, b *fault) int { return a.depth - b.depth })
	return faults
}

// ruleFor finds a finding's rule and its place in the table. An unlisted cause gets a rule that explains nothing.
func ruleFor(table []rule, f *finding) (rule, int) {
	at := slices.IndexFunc(table, func(r rule) bool { return r.cause == f.Cause && r.only != nil && r.only(f) })
	if at < 0 {
		at = slices.IndexFunc(table, func(r rule) bool { return r.cause == f.Cause && r.only == nil })
	}
	if at < 0 {
		return rule{cause: f.Cause, per: func(f *finding) string { return f.ID + " " + f.Subject }, about: subject}, len(table)
	}
	return table[at], at
}

// compareFindings orders the findings of one fault. Ties keep the order of the report, worst first.
func compareFindings(a, b *finding) int {
	return cmp.Or(
		trueFirst(a.isListener() && a.isInner(), b.isListener() && b.isInner()),
		trueFirst(a.Confidence != report.Possible, b.Confidence != report.Possible),
		trueFirst(len(a.Suspects) > 0, len(b.Suspects) > 0),
		trueFirst(a.passive(), b.passive()),
	)
}

func (f *fault) lead() *finding { return f.findings[0] }

// about is the subject of one of its findings, or "" if its cause has none.
func (f *fault) about(of *finding) string {
	if f.rule.about == nil {
		return ""
	}
	return f.rule.about(of)
}

func (f *fault) has(matches func(*finding) bool) bool {
	return slices.ContainsFunc(f.findings, matches)
}

// figure is the highest value that any of its findings has, or 0.
func (f *fault) figure(name string) (value float64) {
	for _, finding := range f.findings {
		value = max(value, finding.Figures[name])
	}
	return value
}

func (f *fault) doubtful() bool { return f.lead().Confidence == report.Possible }

func (f *fault) stalls() bool { return f.rule.stalls != nil && f.rule.stalls(f) }

func (f *fault) explains(other *fault) bool {
	switch {
	case f.depth >= other.depth || neverOverlap(f, other) || isOffRequestPath(f, other):
		return false
	case f.hasEffect(other):
		return true
	case other.rule.symptom == ofContainer:
		return f.stalls() && sameContainer(f, other)
	}
	return other.rule.symptom != noSymptom && f.stalls() && f.weight() >= other.ownShare()
}

// ownShare is the part of the requests' time that its results hold. For a symptom, that is the time that nothing else does.
func (f *fault) ownShare() (share float64) {
	for _, finding := range f.findings {
		share = max(share, finding.Share)
	}
	return share
}

// share is the largest in its chain. The unseen time of a symptom that it explains is not its own.
func (f *fault) share() float64 {
	share := f.ownShare()
	for _, effect := range f.effects {
		if effect.rule.symptom == noSymptom {
			share = max(share, effect.share())
		}
	}
	return share
}

// weight ranks faults. It is the share, or the whole for one that makes requests fail.
func (f *fault) weight() float64 {
	if slices.ContainsFunc(f.chain(), func(f *fault) bool { return f.rule.fails && f.stalls() }) {
		return 1
	}
	return f.share()
}

// hasEffect is true when the fault's rule names the other's cause, and the condition holds.
func (f *fault) hasEffect(other *fault) bool {
	return slices.ContainsFunc(f.rule.explains, func(e effect) bool { return e.cause == other.rule.cause && e.when(f, other) })
}

// chain is the fault and all that follows from it, from cause to effect.
func (f *fault) chain() []*fault {
	chain := []*fault{f}
	for _, effect := range f.effects {
		chain = append(chain, effect.chain()...)
	}
	slices.SortStableFunc(chain, func(a, b *fault) int { return a.depth - b.depth })
	return chain
}

// status is that of the worst result in its chain.
func (f *fault) status() report.Status {
	if slices.ContainsFunc(f.chain(), critical) {
		return report.Critical
	}
	return report.Warning
}

func (f *fault) reachesClients() bool {
	return slices.ContainsFunc(f.chain(), func(f *fault) bool { return f.rule.symptom == ofClients })
}

// hasImpact is true of a fault that is seen to affect the app, and false of one that is only a risk or a waste.
func (f *fault) hasImpact() bool {
	return slices.ContainsFunc(f.chain(), func(f *fault) bool {
		return f.stalls() || f.rule.cause == report.CauseFailingProbe || f.has(isState) || seenInApp(f) && critical(f)
	})
}

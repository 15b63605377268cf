// Package diagnose joins the results of all checks into root causes with their effects.
//
// Each warning or critical result is a finding. The findings of one cause and subject are a fault.
// The table of rules says which fault explains which, and each fault that none explains is a diagnosis.
// Those are ranked by their shares of the time of the requests.
package diagnose

import (
	"cmp"
	"slices"

	"podtriage/checks/internal/containers"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Diagnose gives the diagnoses of results, likeliest root cause first.
func Diagnose(catalog []report.Check, s *record.Snapshot, results []report.Result) (diagnoses []report.Diagnosis) {
	r := newRun(catalog, s, results)
	// A bug of ours must not cost the user the report.
	defer func() {
		if recover() != nil {
			diagnoses = r.unjoined()
		}
	}()
	return r.diagnoses()
}

// A run is all that there is to diagnose.
type run struct {
	*record.Snapshot
	results  []report.Result
	findings []*finding
	coverage Coverage
}

func newRun(catalog []report.Check, s *record.Snapshot, results []report.Result) *run {
	r := &run{Snapshot: s, results: results, coverage: Cover(catalog, s, results)}
	for _, result := range results {
		if !result.Status.AtLeast(report.Warning) {
			continue
		}
		f := &finding{Result: result, run: r}
		if view := containers.View(s, result.Container); view != nil {
			f.run = &run{Snapshot: view, coverage: r.coverage}
		}
		if check := find(catalog, func(c report.Check) bool { return c.ID == result.ID }); check != nil {
			f.check = *check
		}
		// A caller may hand in a finding with no cause.
		f.Cause = cmp.Or(f.Cause, f.check.Cause, report.CauseOther)
		r.findings = append(r.findings, f)
	}
	for _, f := range r.findings {
		f.run.findings = r.findings
	}
	return r
}

func (r *run) diagnoses() []report.Diagnosis {
	faults := groupIntoFaults(r.findings)
	var roots []*fault
	for i, f := range faults {
		if cause := bestExplanation(faults[:i], f); cause != nil {
			cause.effects = append(cause.effects, f)
		} else {
			roots = append(roots, f)
		}
	}
	slices.SortStableFunc(roots, func(a, b *fault) int {
		return cmp.Or(
			cmp.Compare(b.weight(), a.weight()),
			trueFirst(a.reachesClients(), b.reachesClients()),
			trueFirst(a.hasImpact(), b.hasImpact()),
			compareStrength(a, b),
		)
	})
	var diagnoses []report.Diagnosis
	for _, root := range roots {
		diagnoses = append(diagnoses, describe(root))
	}
	r.addClusterFacts(diagnoses)
	return diagnoses
}

// unjoined makes each finding a diagnosis of its own.
func (r *run) unjoined() []report.Diagnosis {
	var diagnoses []report.Diagnosis
	for _, f := range r.findings {
		diagnoses = append(diagnoses, report.Diagnosis{
			Cause: f.Cause, Subject: subject(f), Status: f.Status, Confidence: report.Possible, Summary: f.Summary,
			Evidence: f.Evidence, Fix: f.Fix, Results: []report.ResultRef{{ID: f.ID, Subject: f.Subject}},
		})
	}
	return diagnoses
}

// bestExplanation picks the cause of a fault among those that are nearer the root, or gives nil.
func bestExplanation(candidates []*fault, effect *fault) *fault {
	explaining := slices.DeleteFunc(slices.Clone(candidates), func(f *fault) bool { return !f.explains(effect) })
	if len(explaining) == 0 {
		return nil
	}
	return slices.MinFunc(explaining, func(a, b *fault) int {
		return cmp.Or(
			// A probe with a wrong answer accounts for "not ready" better than any stall does.
			trueFirst(a.hasEffect(effect), b.hasEffect(effect)),
			trueFirst(a.rule.symptom == noSymptom, b.rule.symptom == noSymptom),
			cmp.Compare(b.weight(), a.weight()),
			// What the app is seen to wait for comes before a fault that only we met.
			trueFirst(seenInApp(a) && !a.doubtful(), seenInApp(b) && !b.doubtful()),
			trueFirst(!a.doubtful(), !b.doubtful()),
			trueFirst(isOnRequestPath(a, effect), isOnRequestPath(b, effect)),
			compareStrength(a, b),
		)
	})
}

// compareStrength puts the firmer fault first, then the worse. Ties keep the order of the table.
func compareStrength(a, b *fault) int {
	return cmp.Or(trueFirst(!a.doubtful(), !b.doubtful()), a.status().Compare(b.status()))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// The parts of the snapshot that conditions read. One that was not recorded is empty.

func (r *run) vitals() *record.Vitals   { return cmp.Or(r.Vitals, &record.Vitals{}) }
func (r *run) cpu() *record.CPUVitals   { return cmp.Or(r.vitals().CPU, &record.CPUVitals{}) }
func (r *run) threads() *record.Threads { return cmp.Or(r.vitals().Threads, &record.Threads{}) }
func (r *run) waits() *record.Waits     { return cmp.Or(r.vitals().Waits, &record.Waits{}) }

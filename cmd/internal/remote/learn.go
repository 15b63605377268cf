package remote

import (
	"reflect"
	"slices"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// learn adds facts to a report, and takes in the results and budgets that they change. The other verdicts stay
// those of the podtriage that measured, which may be of another release.
func learn(rep *report.Report, add func(*record.Snapshot)) {
	known := rep.Measurements
	add(&rep.Measurements)
	if reflect.DeepEqual(known, rep.Measurements) {
		return
	}
	before := checks.Evaluate(known).Results
	evaluated := checks.Evaluate(rep.Measurements)
	after := evaluated.Results
	rep.Budgets = evaluated.Budgets
	for _, result := range before {
		if !slices.ContainsFunc(after, sameCheck(result)) {
			rep.Results = slices.DeleteFunc(rep.Results, sameCheck(result))
		}
	}
	for _, result := range after {
		unchanged := slices.ContainsFunc(before, func(old report.Result) bool { return reflect.DeepEqual(old, result) })
		switch at := slices.IndexFunc(rep.Results, sameCheck(result)); {
		case unchanged:
		case at >= 0:
			rep.Results[at] = result
		default:
			rep.Results = append(rep.Results, result)
		}
	}
	slices.SortStableFunc(rep.Results, func(a, b report.Result) int { return a.Status.Compare(b.Status) })
	if len(rep.Results) > 0 {
		rep.Status = rep.Results[0].Status
	}
	rep.Diagnoses = checks.Diagnose(*rep)
}

func sameCheck(result report.Result) func(report.Result) bool {
	return func(other report.Result) bool { return other.ID == result.ID && other.Subject == result.Subject }
}

const maxQuoteBytes = 240

// quote makes foreign text fit for a report. It masks before it cuts, since half a secret may no longer look like one.
func quote(text string) string {
	return safetext.Clip(safetext.Escape(safetext.MaskText(text)), maxQuoteBytes)
}

// Package windows finds faults that come and go. A long watch records each slow period as a window of
// its own (a record.Stretch). The usual checks run on each, since averages over the whole watch hide them.
package windows

import (
	"slices"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// minCoverage is the share of the watch that a fault's windows must cover for their times to describe a finding of
// the whole watch. With less, the fault was also there outside them.
const minCoverage = 0.4

// judgedWindow is one slow period of the watch, with the results of the checks on it alone.
type judgedWindow struct {
	record.Stretch
	results []report.Result
}

// windowFinding is a warning or critical result of one window.
type windowFinding struct {
	report.Result
	window *judgedWindow
}

// AddFindings merges the findings of each window into the results of the whole watch, worst first.
func AddFindings(rows []catalog.Row, s record.Snapshot, whole []report.Result) []report.Result {
	if s.Vitals == nil || s.Vitals.Timeline == nil || len(s.Vitals.Timeline.Stretches) == 0 {
		return whole
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(row catalog.Row) bool { return row.Sensor != record.SensorApp })
	findings := judgeEach(rows, s)
	results := slices.Clone(whole)
	if !waits.Sustained(s.Vitals) {
		results = dropAveragedFindings(results, findings)
	}
	for _, worst := range worstOfEach(findings) {
		same := slices.DeleteFunc(slices.Clone(findings), func(other windowFinding) bool {
			return !sameSubject(other.Result, worst.Result) || !sameFault(other.Result, worst.Result)
		})
		found := worst.Result
		found.When = whenOf(s.Vitals, same)
		results = merge(results, found, s.Vitals.WatchedMS/1000)
	}
	order := func(r report.Result) int {
		return slices.IndexFunc(rows, func(row catalog.Row) bool { return row.ID == r.ID })
	}
	slices.SortStableFunc(results, func(a, b report.Result) int {
		if a.Status == b.Status && isFinding(a) {
			return order(a) - order(b)
		}
		return a.Status.Compare(b.Status)
	})
	return results
}

func judgeEach(rows []catalog.Row, s record.Snapshot) (findings []windowFinding) {
	for _, stretch := range s.Vitals.Timeline.Stretches {
		if stretch.Vitals == nil {
			continue
		}
		window := s
		window.Vitals = stretch.Vitals
		j := &judgedWindow{Stretch: stretch, results: catalog.Evaluate(rows, window)}
		for _, result := range j.results {
			if isFinding(result) {
				findings = append(findings, windowFinding{result, j})
			}
		}
	}
	return findings
}

// dropAveragedFindings is for a watch whose requests were slow only at times. What the app did in between, such as
// its usual wait for a database, did not cause that. So the worst window's results replace the whole watch's.
func dropAveragedFindings(whole []report.Result, findings []windowFinding) (results []report.Result) {
	harmed := slices.DeleteFunc(slices.Clone(findings), func(s windowFinding) bool { return s.ID != id.AppRequests })
	if len(harmed) == 0 {
		return whole
	}
	worst := slices.MinFunc(harmed, worseFirst).window
	for _, result := range whole {
		if !isFinding(result) || !waits.RestsOnHarm(result) {
			results = append(results, result)
			continue
		}
		at := slices.IndexFunc(worst.results, func(r report.Result) bool { return sameSubject(r, result) })
		if at >= 0 && !isFinding(worst.results[at]) {
			results = append(results, worst.results[at])
		}
	}
	return results
}

// worstOfEach keeps the worst finding for each check and subject.
func worstOfEach(findings []windowFinding) (worst []windowFinding) {
	for _, s := range slices.SortedStableFunc(slices.Values(findings), worseFirst) {
		if !slices.ContainsFunc(worst, func(w windowFinding) bool { return sameSubject(w.Result, s.Result) }) {
			worst = append(worst, s)
		}
	}
	return worst
}

func worseFirst(a, b windowFinding) int {
	switch {
	case a.Status != b.Status:
		return a.Status.Compare(b.Status)
	case a.window.Height > b.window.Height:
		return -1
	case a.window.Height < b.window.Height:
		return 1
	}
	return 0
}

// merge adds a window's finding to the results. If the whole watch has one as bad, that stays, as it rests on more
// samples.
func merge(results []report.Result, found report.Result, watchedS float64) []report.Result {
	at := slices.IndexFunc(results, func(r report.Result) bool { return sameSubject(r, found) })
	switch {
	case at < 0:
		// "Nothing was seen" is said of the app as a whole.
		results = slices.DeleteFunc(results, func(r report.Result) bool {
			return r.ID == found.ID && r.Subject == "app" && !r.Status.AtLeast(report.Unknown)
		})
		return append(results, found)
	case !results[at].Status.AtLeast(found.Status):
		results[at] = found
	case found.When != nil && sameFault(results[at], found) && lengthOf(found.When.Times) >= minCoverage*watchedS:
		results[at].When = found.When
	}
	return results
}

func isFinding(r report.Result) bool { return r.Status.AtLeast(report.Warning) }

func sameSubject(a, b report.Result) bool { return a.ID == b.ID && a.Subject == b.Subject }

// sameFault compares two findings of one check and subject. Slow requests are one fault, whichever cause they were
// given.
func sameFault(a, b report.Result) bool { return a.Cause == b.Cause || a.ID == id.AppRequests }

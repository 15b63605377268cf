// Package stretches judges each stretch of a long watch on its own window, by the checks that judge
// the whole, and puts what it finds in the place of verdicts that the quiet rest had diluted.
package stretches

import (
	"slices"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// mostOfWatch is the share that a fault's stretches must cover to date a finding of the whole watch.
// With less, the fault was also there while nothing stood out.
const mostOfWatch = 0.4

// judged is a stretch with its results.
type judged struct {
	record.Stretch
	results []report.Result
}

// sighting is one finding in one stretch.
type sighting struct {
	report.Result
	in *judged
}

// Amend gives the results of the whole watch with the findings of its stretches, worst first.
func Amend(rows []catalog.Row, s record.Snapshot, whole []report.Result) []report.Result {
	if s.Vitals == nil || s.Vitals.Timeline == nil || len(s.Vitals.Timeline.Stretches) == 0 {
		return whole
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(row catalog.Row) bool { return row.Sensor != record.SensorApp })
	sightings := judgeEach(rows, s)
	results := slices.Clone(whole)
	if !waits.Sustained(s.Vitals) {
		results = withoutDiluted(results, sightings)
	}
	for _, worst := range worstOfEach(sightings) {
		same := slices.DeleteFunc(slices.Clone(sightings), func(other sighting) bool {
			return !sameSubject(other.Result, worst.Result) || !sameFault(other.Result, worst.Result)
		})
		found := worst.Result
		found.When = whenOf(s.Vitals, same)
		results = place(results, found, s.Vitals.WatchedMS/1000)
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

func judgeEach(rows []catalog.Row, s record.Snapshot) (sightings []sighting) {
	for _, stretch := range s.Vitals.Timeline.Stretches {
		if stretch.Vitals == nil {
			continue
		}
		window := s
		window.Vitals = stretch.Vitals
		j := &judged{Stretch: stretch, results: catalog.Evaluate(rows, window)}
		for _, result := range j.results {
			if isFinding(result) {
				sightings = append(sightings, sighting{result, j})
			}
		}
	}
	return sightings
}

// withoutDiluted is for a watch whose requests suffered only at times. What the app did in the rest
// of it, such as waiting for its database as ever, is no cause of that: the worst stretch speaks instead.
func withoutDiluted(whole []report.Result, sightings []sighting) (results []report.Result) {
	harmed := slices.DeleteFunc(slices.Clone(sightings), func(s sighting) bool { return s.ID != id.AppRequests })
	if len(harmed) == 0 {
		return whole
	}
	worst := slices.MinFunc(harmed, worseFirst).in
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

// worstOfEach has one sighting for each check and subject.
func worstOfEach(sightings []sighting) (worst []sighting) {
	for _, s := range slices.SortedStableFunc(slices.Values(sightings), worseFirst) {
		if !slices.ContainsFunc(worst, func(w sighting) bool { return sameSubject(w.Result, s.Result) }) {
			worst = append(worst, s)
		}
	}
	return worst
}

func worseFirst(a, b sighting) int {
	switch {
	case a.Status != b.Status:
		return a.Status.Compare(b.Status)
	case a.in.Height > b.in.Height:
		return -1
	case a.in.Height < b.in.Height:
		return 1
	}
	return 0
}

// place lets a finding of the whole watch stand if it is as bad, since it rests on more samples.
func place(results []report.Result, found report.Result, watchedS float64) []report.Result {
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
	case found.When != nil && sameFault(results[at], found) && lengthOf(found.When.Times) >= mostOfWatch*watchedS:
		results[at].When = found.When
	}
	return results
}

func isFinding(r report.Result) bool { return r.Status.AtLeast(report.Warning) }

func sameSubject(a, b report.Result) bool { return a.ID == b.ID && a.Subject == b.Subject }

// sameFault is for one check and subject. Requests that wait are one fault, whatever their stand-in cause.
func sameFault(a, b report.Result) bool { return a.Cause == b.Cause || a.ID == id.AppRequests }

// Package family holds what the families of checks share: the row that each check has in the
// catalogue, how rows are evaluated, and the few rules that several families apply.
package family

import (
	"math"
	"slices"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Row pairs the description of a check with the function that judges it.
type Row struct {
	report.Check
	// Evaluate may leave ID out of its results.
	Evaluate func(*record.Snapshot) []report.Result
}

// Evaluate gives the results of rows, worst first, and otherwise in the order of rows.
func Evaluate(rows []Row, snapshot record.Snapshot) []report.Result {
	results := []report.Result{}
	for _, row := range rows {
		for _, result := range row.Evaluate(&snapshot) {
			result.ID = row.ID
			tidyFigures(result.Figures)
			results = append(results, result)
		}
	}
	slices.SortStableFunc(results, func(a, b report.Result) int { return a.Status.Compare(b.Status) })
	return results
}

// tidyFigures drops what JSON cannot carry, and the digits that only arithmetic made.
func tidyFigures(figures report.Figures) {
	const precision = 1e6
	for name, value := range figures {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			delete(figures, name)
		} else if value != math.Trunc(value) {
			figures[name] = math.Round(value*precision) / precision
		}
	}
}

// Find gives the row with this ID.
func Find(rows []Row, id string) (Row, bool) {
	for _, row := range rows {
		if row.ID == id {
			return row, true
		}
	}
	return Row{}, false
}

package checks

import (
	"slices"

	"podtriage/probes/record"
)

// Check is a diagnosis with its documentation, which feeds explain and the reference page.
type Check struct {
	ID       string
	Title    string // a few words
	Subject  string // what a result's subject is
	Doc      string // the fault and how it is measured, in paragraphs
	Verdicts string // the thresholds: when each status is given
	Figures  []FigureDoc

	// evaluate may leave ID out of its results.
	evaluate func(*record.Snapshot) []Result
}

// FigureDoc says what one of a check's figures means.
type FigureDoc struct {
	Name    string
	Meaning string
}

// Catalog lists every check. Among results of one status, a report keeps this order.
func Catalog() []Check {
	return slices.Concat(
		runChecks(),
		execChecks(),
		envChecks(),
		connectChecks(),
		watchChecks(),
		dnsChecks(),
		httpChecks(),
		vitalsChecks(),
		nodeChecks(),
		lintChecks(),
	)
}

// Lookup finds a check by its ID.
func Lookup(id string) (Check, bool) {
	for _, check := range Catalog() {
		if check.ID == id {
			return check, true
		}
	}
	return Check{}, false
}

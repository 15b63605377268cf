package waits

import (
	"slices"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Sustained reports whether requests suffered through the watch, and not only at its worst moment.
func Sustained(v *record.Vitals) bool {
	return v.Waits != nil && slices.ContainsFunc(v.Waits.Listeners, func(l record.Listener) bool {
		h := harmOf(v, l)
		return h.stands || h.abandoned || h.grows || h.slow
	})
}

// RestsOnHarm is true of the results that set what the app did beside what its requests suffered.
// They hold only if both are of the same time.
func RestsOnHarm(r report.Result) bool {
	return r.ID == IDRequests || r.ID == IDDependency || r.ID == IDThreads
}

package waits

import (
	"slices"

	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Sustained reports whether requests suffered through the watch, and not only at its worst moment.
func Sustained(v *record.Vitals) bool {
	const slowShare = 0.4 // most of them, as the kubelet's probes make up a part
	return v.Waits != nil && slices.ContainsFunc(v.Waits.Listeners, func(l record.Listener) bool {
		h, booked := HarmOf(v, l), SlicesOf(v, l.Address)
		return h.stands || h.Abandoned || h.Grows || booked.AnsweredSlowly.Count > slowShare*booked.Answered.Count
	})
}

// RestsOnHarm is true of the results that set what the app did beside what its requests suffered.
// They hold only if both are of the same time.
func RestsOnHarm(r report.Result) bool { return r.ID == id.AppRequests || r.Share > 0 }

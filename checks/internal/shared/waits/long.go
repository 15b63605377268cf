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
		h, recorded := HarmOf(v, l), SlicesOf(v, l.Address)
		return h.persistent || h.Abandoned || h.Grows || recorded.AnsweredSlowly.Count > slowShare*recorded.Answered.Count
	})
}

// RestsOnHarm is true of results that relate the app's activity to its slow requests. They hold only if both were measured
// at the same time.
func RestsOnHarm(r report.Result) bool { return r.ID == id.AppRequests || r.Share > 0 }

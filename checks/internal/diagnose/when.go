package diagnose

import (
	"slices"

	"podtriage/checks/report"
)

// when is the time of a fault that came and went, or nil.
func (f *fault) when() *report.When { return f.lead().When }

// apartInTime is true of two faults that never struck together, so that neither explains the other.
func apartInTime(a, b *fault) bool {
	if a.when() == nil || b.when() == nil {
		return false
	}
	// The levels that date them can rise a few seconds apart.
	const slackS = 3
	return !slices.ContainsFunc(a.when().Times, func(x report.Occurrence) bool {
		return slices.ContainsFunc(b.when().Times, func(y report.Occurrence) bool {
			return x.StartS <= y.EndS()+slackS && y.StartS <= x.EndS()+slackS
		})
	})
}

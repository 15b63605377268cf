package diagnose

import (
	"slices"

	"podtriage/checks/report"
)

// when is the time of a fault that came and went, or nil.
func (f *fault) when() *report.When { return f.lead().When }

// neverOverlap is true of two faults that never struck together, so that neither explains the other.
func neverOverlap(a, b *fault) bool {
	if a.when() == nil || b.when() == nil {
		return false
	}
	// The metrics by which they are dated can rise a few seconds apart.
	const slackS = 3
	return !slices.ContainsFunc(a.when().Times, func(x report.Occurrence) bool {
		return slices.ContainsFunc(b.when().Times, func(y report.Occurrence) bool {
			return x.StartS <= y.EndS()+slackS && y.StartS <= x.EndS()+slackS
		})
	})
}

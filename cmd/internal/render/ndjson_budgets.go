package render

import (
	"reflect"
	"time"

	"podtriage/checks/report"
)

// budgetEvent is a container's budget over the run so far.
type budgetEvent struct {
	event
	report.Budget
}

// changedBudgets writes a budget once requests have come, and again when it has moved and the last one has settled.
func (s *Stream) changedBudgets(rep report.Report, settle time.Duration) (events []streamed) {
	now := clockOf(rep)
	for _, budget := range rep.Budgets {
		last, written := s.budgets[budget.Container]
		tooSoon := written && now.Sub(last.Time) < settle
		if len(budget.Shares) == 0 || tooSoon || reflect.DeepEqual(budget, last.Budget) {
			continue
		}
		s.budgets[budget.Container] = budgetEvent{event{"budget", now}, budget}
		events = append(events, s.budgets[budget.Container])
	}
	return events
}

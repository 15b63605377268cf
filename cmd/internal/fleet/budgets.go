package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/view"
)

const (
	// slowFactor is well beyond the error of two budgets, each of which may be a quarter off.
	slowFactor = 2
	// leastExtraMS keeps 1 ms against 3 ms from being news.
	leastExtraMS = 20
)

// SlowMembers are those whose requests take much longer than most members' do.
type SlowMembers struct {
	Members []string `json:"pods"` // slowest first
	Summary string   `json:"summary"`
}

// slowMembers compares each member that served requests with the median one. It gives nil if none stands apart.
func slowMembers(d Document) *SlowMembers {
	serving := slices.DeleteFunc(slices.Clone(d.Members), func(m Member) bool {
		return m.budget() == nil || m.budget().Worker || len(m.budget().Shares) == 0
	})
	if len(serving) < 2 {
		return nil
	}
	slices.SortStableFunc(serving, func(a, b Member) int { return cmp.Compare(b.budget().RequestMS, a.budget().RequestMS) })
	usual := serving[len(serving)/2].budget()
	var names []string
	for _, m := range serving {
		if ms := m.budget().RequestMS; ms >= slowFactor*usual.RequestMS && ms-usual.RequestMS >= leastExtraMS {
			names = append(names, m.Name)
		}
	}
	if names == nil {
		return nil
	}
	slowest := serving[0].budget()
	latency := human.Millis(slowest.RequestMS)
	if len(names) > 1 {
		latency = "up to " + latency
	}
	grown, extraMS := grewMost(usual, slowest)
	return &SlowMembers{Members: names, Summary: fmt.Sprintf("Requests take %s %s, and %s elsewhere. The largest difference is %s: %s",
		latency, place(d.Kind, names), human.Millis(usual.RequestMS), human.Millis(extraMS), view.ShareName(grown))}
}

// grewMost finds the share of a slow budget that exceeds the usual one's by the most time.
func grewMost(usual, slow *report.Budget) (grown report.TimeShare, extraMS float64) {
	usualMS := map[string]float64{}
	for _, share := range usual.Shares {
		usualMS[view.ShareName(share)] += share.MS
	}
	extra := func(share report.TimeShare) float64 { return share.MS - usualMS[view.ShareName(share)] }
	grown = slices.MaxFunc(slow.Shares, func(a, b report.TimeShare) int { return cmp.Compare(extra(a), extra(b)) })
	return grown, extra(grown)
}

func (m Member) budget() *report.Budget { return view.AppBudget(m.Report) }

// budgetInBrief is as in "460 ms, 94% db".
func (m Member) budgetInBrief() string {
	switch budget := m.budget(); {
	case budget == nil:
		return "-"
	case budget.Worker || len(budget.Shares) == 0:
		return "none"
	default:
		return human.Millis(budget.RequestMS) + ", " + view.BriefShare(budget.Shares[0])
	}
}

// reportOf is nil for a member that gave none.
func (d Document) reportOf(name string) *report.Report {
	for i := range d.Members {
		if d.Members[i].Name == name {
			return d.Members[i].Report
		}
	}
	return nil
}

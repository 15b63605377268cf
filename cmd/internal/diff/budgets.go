package diff

import (
	"cmp"
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/view"
)

// budgetSections put the app's two budgets side by side, and then those of its slowest requests.
func (d *Diff) budgetSections() []view.Section {
	before, after := d.Before.Budget, d.After.Budget
	if before == nil && after == nil {
		return nil
	}
	was, is := cmp.Or(before, &report.Budget{}), cmp.Or(after, &report.Budget{})
	all := view.Section{Title: "A request's time", Table: sideBySide(was.Shares, is.Shares)}
	if was.Worker || is.Worker {
		all.Title = "Where the time goes"
	}
	all.Table.Rows = slices.Insert(all.Table.Rows, 0, view.Row{Cells: []string{"in all", total(before), total(after)}})
	if was.Slowest == nil && is.Slowest == nil {
		return []view.Section{all}
	}
	wasSlow, isSlow := cmp.Or(was.Slowest, &report.SlowRequests{}), cmp.Or(is.Slowest, &report.SlowRequests{})
	slowest := view.Section{Title: "The slowest requests", Table: sideBySide(wasSlow.Shares, isSlow.Shares)}
	slowest.Table.Rows = slices.Insert(slowest.Table.Rows, 0, view.Row{Cells: []string{"in all", slowTotal(before), slowTotal(after)}})
	return []view.Section{all, slowest}
}

func total(budget *report.Budget) string {
	if budget == nil {
		return "not measured"
	}
	return cmp.Or(budget.WhyUntimed(), human.Millis(budget.RequestMS))
}

func slowTotal(budget *report.Budget) string {
	switch {
	case budget == nil || len(budget.Shares) == 0:
		return total(budget)
	case budget.Slowest == nil:
		return "none stand out"
	}
	return human.Percent(budget.Slowest.Fraction) + " take " + human.Millis(budget.Slowest.RequestMS)
}

// sideBySide pairs shares by name, as a peer's address may change between runs. All bars have one scale.
func sideBySide(before, after []report.TimeShare) view.Table {
	table := view.Table{Columns: []string{"Spent on", "Before", "After"}}
	var names []string
	for _, share := range slices.Concat(before, after) {
		if name := view.ShareName(share); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	longestMS := max(sum(before).MS, sum(after).MS)
	for _, name := range names {
		row := view.Row{Cells: []string{name}, Bars: []float64{view.NoBar}}
		for _, shares := range [][]report.TimeShare{before, after} {
			named := slices.DeleteFunc(slices.Clone(shares), func(s report.TimeShare) bool { return view.ShareName(s) != name })
			text, length := cell(named, longestMS)
			row.Cells = append(row.Cells, text)
			row.Bars = append(row.Bars, length)
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func cell(shares []report.TimeShare, longestMS float64) (text string, length float64) {
	if len(shares) == 0 {
		return "-", 0
	}
	whole := sum(shares)
	text = view.Bar{Share: whole.Share, MS: whole.MS}.Amount()
	if calls := view.RepeatedCalls(whole); calls > 0 {
		text += " in " + human.Plural(calls, "call")
	}
	if whole.MS == 0 {
		return text, whole.Share
	}
	return text, whole.MS / longestMS
}

func sum(shares []report.TimeShare) (whole report.TimeShare) {
	for _, share := range shares {
		whole.Share += share.Share
		whole.MS += share.MS
		whole.RoundTrips += share.RoundTrips
	}
	return whole
}

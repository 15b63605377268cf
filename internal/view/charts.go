package view

import (
	"slices"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/lanes"
	"podtriage/probes/record"
)

// Run is one report to chart. Name tells it from the outline's other runs.
type Run struct {
	Name   string
	Report *report.Report
}

// Chart is what is drawn of one run, on one time axis.
type Chart struct {
	Name    string
	Watches []lanes.Watch
	// Targets are those whose connects are drawn. Connect is the record that they belong to.
	Targets []*record.ConnectTarget
	Connect *record.Connect
	// Folded is set for a timeline that explains no finding.
	Folded bool
}

// Charts picks what bears on the answer. What is drawn of one run is drawn of the others too, so that they compare.
func Charts(runs []Run) []Chart {
	timelineMatters := slices.ContainsFunc(runs, func(run Run) bool { return hasFindingInApp(run.Report) })
	var troubled []string
	for _, run := range runs {
		troubled = append(troubled, troubledTargets(run.Report)...)
	}
	var charts, folded []Chart
	for _, run := range runs {
		chart := Chart{Name: run.Name, Connect: run.Report.Measurements.Connect, Targets: targetsToDraw(run.Report, troubled)}
		watches := lanes.Watches(run.Report)
		if timelineMatters {
			chart.Watches = watches
		} else if len(watches) > 0 {
			folded = append(folded, Chart{Name: run.Name, Watches: watches, Folded: true})
		}
		if len(chart.Watches)+len(chart.Targets) > 0 {
			charts = append(charts, chart)
		}
	}
	return append(charts, folded...)
}

// hasFindingInApp reports whether the sensor that records the timeline found a fault.
func hasFindingInApp(rep *report.Report) bool {
	catalog := checks.Catalog()
	return slices.ContainsFunc(rep.Results, func(result report.Result) bool {
		measuredByApp := func(c report.Check) bool { return c.ID == result.ID && c.Sensor == record.SensorApp }
		return IsFinding(result.Status) && (result.When != nil || slices.ContainsFunc(catalog, measuredByApp))
	})
}

func connectTargets(rep *report.Report) []record.ConnectTarget {
	if rep.Measurements.Connect == nil {
		return nil
	}
	return rep.Measurements.Connect.Targets
}

func troubledTargets(rep *report.Report) (names []string) {
	for _, target := range connectTargets(rep) {
		if target.Clean < target.Attempts {
			names = append(names, target.Target)
		}
	}
	return names
}

// targetsToDraw are the troubled ones, and beside those the control. The connect command also gets those that the user named.
func targetsToDraw(rep *report.Report, troubled []string) (drawn []*record.ConnectTarget) {
	targets := connectTargets(rep)
	for i := range targets {
		target := &targets[i]
		isControl := target.Role == record.ConnectControl
		wanted := slices.Contains(troubled, target.Target) || isControl && len(troubled) > 0 || !isControl && IsNamedRun(rep)
		if wanted && len(target.Recent) > 0 {
			drawn = append(drawn, target)
		}
	}
	return drawn
}

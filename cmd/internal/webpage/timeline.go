package webpage

import (
	"fmt"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/lanes"
	"podtriage/internal/safetext"
	"podtriage/internal/view"
	"podtriage/probes/record"
)

// maxColumns keeps a second's peak in a day's watch wide enough to see on a phone.
const maxColumns = 240

// timelinePlot is the lanes of one run on one time axis.
type timelinePlot struct {
	Name    string
	Axis    axis
	Faults  []faultLane
	Lanes   []drawnLane
	Columns []column
	Worst   view.Card // what the app was doing at the worst moment
}

type drawnLane struct{ Name, Peak, Outline string }

// faultLane marks the times at which one diagnosis struck.
type faultLane struct {
	Status report.Status
	Name   string
	Times  []column
}

// column is a span of the axis, with what a pointer on it is told.
type column struct {
	X, Width float64
	Tip      string
	rows     []record.TimelineRow
}

func timelinePlots(run view.Run) []timelinePlot {
	vitals := run.Report.Measurements.Vitals
	if !lanes.Has(vitals) {
		return nil
	}
	rows := vitals.Timeline.Rows
	span := axis{start: vitals.Timeline.StartedAt, fromS: float64(rows[0].StartS), toS: float64(rows[len(rows)-1].EndS())}
	plot := timelinePlot{Name: run.Name, Axis: span, Columns: columnsOf(vitals, span)}
	for _, lane := range lanes.Of(vitals) {
		plot.Lanes = append(plot.Lanes, drawnLane{lane.Name, lane.Format(lane.Peak), outline(lane, plot.Columns)})
	}
	for _, d := range run.Report.Diagnoses {
		if d.When != nil {
			plot.Faults = append(plot.Faults, faultLaneOf(d, span))
		}
	}
	worst := rows[lanes.Worst(rows, run.Report.Diagnoses)]
	if worst.OldestMS > 0 || len(plot.Faults) > 0 {
		plot.Worst.Headline = "At " + lanes.Clock(vitals.Timeline, worst)
		for _, fact := range lanes.Moment(vitals, worst) {
			plot.Worst.Add(view.Line(fact.Label, fact.Text))
		}
	}
	return []timelinePlot{plot}
}

func columnsOf(vitals *record.Vitals, span axis) []column {
	seconds := span.toS - span.fromS
	columns := make([]column, int(max(min(seconds, maxColumns), 1)))
	step := seconds / float64(len(columns))
	for i := range columns {
		c := &columns[i]
		fromS := span.fromS + float64(i)*step
		c.X = span.place(fromS)
		c.Width = percent(step, seconds)
		c.rows = lanes.Between(vitals.Timeline.Rows, fromS, fromS+step)
		if len(c.rows) == 0 {
			continue
		}
		worst := c.rows[lanes.Worst(c.rows, nil)]
		c.Tip = lanes.Clock(vitals.Timeline, worst)
		for _, fact := range lanes.Moment(vitals, worst) {
			c.Tip += "\n" + fact.Label + ": " + safetext.Escape(fact.Text)
		}
	}
	return columns
}

// outline is an SVG path in a box of 100 by 100. Each column stands as high as its peak.
func outline(lane lanes.Lane, columns []column) string {
	const leastHeight = 4 // anything above zero shows
	var path strings.Builder
	path.WriteString("M0 100")
	last := 0.0
	for _, c := range columns {
		height := 0.0
		if peak := lane.Highest(c.rows); peak > 0 {
			height = max(percent(peak, lane.Top()), leastHeight)
		}
		if height != last {
			fmt.Fprintf(&path, "H%gV%.0f", c.X, 100-height)
		}
		last = height
	}
	return path.String() + "H100V100Z"
}

func faultLaneOf(d report.Diagnosis, span axis) faultLane {
	lane := faultLane{Status: d.Status, Name: string(d.Cause)}
	for _, occurrence := range d.When.Times {
		width := max(percent(occurrence.LengthS, span.toS-span.fromS), 100.0/maxColumns)
		lane.Times = append(lane.Times, column{X: span.place(occurrence.StartS), Width: width})
	}
	return lane
}

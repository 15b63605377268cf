package webpage

import (
	"fmt"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/lanes"
	"podtriage/probes/record"
)

const (
	// maxColumns keeps a second's peak in a day's watch wide enough to see on a phone.
	maxColumns = 240
	// maxLabels is how many of a fault's times are spelled out. Each moment's reading has the others.
	maxLabels = 12
)

// laneRows draws one container's faults and lanes under its name. It gives nothing if there are none.
func laneRows(watch lanes.Watch, span axis) g.Group {
	var rows g.Group
	for _, d := range watch.Diagnoses {
		if d.When != nil {
			rows = append(rows, faultStrip(d, watch.Vitals.Timeline, span))
		}
	}
	for _, lane := range lanes.Of(watch.Vitals) {
		if lane.Peak > 0 {
			rows = append(rows, laneStrip(lane, watch.Vitals.Timeline, span))
		}
	}
	if len(rows) == 0 || watch.Container == "" {
		return rows
	}
	return g.Group{paragraph("owner", "Container "+watch.Container), rows}
}

func faultStrip(d report.Diagnosis, timeline *record.Timeline, span axis) g.Node {
	var boxes, labels g.Group
	for i, occurrence := range d.When.Times {
		width := max(percent(occurrence.LengthS, span.toS-span.fromS), 100.0/maxColumns)
		start := span.place(span.offset(timeline.StartedAt) + occurrence.StartS)
		boxes = append(boxes, g.El("rect", at("x", start), at("width", width), at("height", 100)))
		if i < maxLabels {
			labels = append(labels, h.Span(text(lanes.Span(timeline, occurrence))), g.Text(" "))
		}
	}
	if more := len(d.When.Times) - maxLabels; more > 0 {
		labels = append(labels, h.Span(text("and "+human.Count(more)+" more")))
	}
	return g.Group{
		h.Div(h.P(badge(d.Status), text(" "+string(d.Cause))), h.P(h.Class("times"), labels)),
		picture("fault "+classOf(d.Status), "When it struck", boxes),
	}
}

func laneStrip(lane lanes.Lane, timeline *record.Timeline, span axis) g.Node {
	return g.Group{
		h.P(text(lane.Name+" "), h.Span(h.Class("peak"), text("peak "+lane.Format(lane.Peak)))),
		decoration("lane", g.Attr("viewBox", "0 0 100 100"), g.Attr("preserveAspectRatio", "none"),
			g.El("path", g.Attr("d", lanePath(lane, timeline, span)))),
	}
}

// lanePath is an SVG path in a box of 100 by 100. Each column stands as high as its peak.
func lanePath(lane lanes.Lane, timeline *record.Timeline, span axis) string {
	const leastHeight = 4 // anything above zero shows
	var path strings.Builder
	path.WriteString("M0 100")
	last := 0.0
	for _, c := range span.columns() {
		height := 0.0
		if peak := lane.Highest(span.rowsIn(c, timeline)); peak > 0 {
			height = max(percent(peak, lane.Top()), leastHeight)
		}
		if height != last {
			fmt.Fprintf(&path, "H%gV%.0f", span.place(c.fromS), 100-height)
		}
		last = height
	}
	return path.String() + "H100V100Z"
}

// moments lays a box over each column, whose title is that moment's reading. The script moves the
// cursor among them. It starts on the worst moment, whose reading shows without the script too.
func moments(watches []lanes.Watch, span axis) (cursor, reading g.Node) {
	first := watches[0].Vitals.Timeline
	worstS := float64(first.Rows[lanes.Worst(first.Rows, watches[0].Diagnoses)].StartS)
	var boxes g.Group
	var chosen []string
	for _, c := range span.columns() {
		var lines []string
		for _, watch := range watches {
			lines = append(lines, momentLines(watch, span.rowsIn(c, watch.Vitals.Timeline), len(watches) > 1)...)
		}
		if lines == nil {
			continue
		}
		isWorst := c.fromS <= worstS && worstS < c.toS
		if isWorst {
			chosen = lines
		}
		width := percent(c.toS-c.fromS, span.toS-span.fromS)
		boxes = append(boxes, g.El("rect",
			g.If(isWorst, h.Class("chosen")), at("x", span.place(c.fromS)), at("width", width), at("height", 100), tip(lines...)))
	}
	cursor = line(h.SVG(
		h.Class("moments"), h.TabIndex("0"), h.Role("slider"), h.Aria("label", "The moment to read"),
		h.Aria("valuemin", "0"), h.Aria("valuemax", strconv.Itoa(len(boxes)-1)), boxes,
	))
	return cursor, h.P(h.Class("reading"), textLines(chosen))
}

// momentLines describes the worst of a column's rows.
func momentLines(watch lanes.Watch, rows []record.TimelineRow, nameContainer bool) []string {
	if len(rows) == 0 {
		return nil
	}
	row, timeline := rows[lanes.Worst(rows, nil)], watch.Vitals.Timeline
	lines := []string{"At " + lanes.Clock(timeline, row)}
	if nameContainer {
		lines[0] += ", in container " + watch.Container
	}
	for _, d := range watch.Diagnoses {
		if occurrence, found := lanes.During(&d, float64(rows[0].StartS), float64(rows[len(rows)-1].EndS())); found {
			lines = append(lines, "Fault: "+string(d.Cause)+", "+lanes.Span(timeline, occurrence))
		}
	}
	for _, fact := range lanes.Moment(watch.Vitals, row) {
		lines = append(lines, fact.Label+": "+fact.Text)
	}
	return lines
}

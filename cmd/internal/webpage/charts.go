package webpage

import (
	"fmt"
	"math"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"podtriage/internal/safetext"
	"podtriage/internal/view"
)

// chartSections draws the charts that bear on the answer, and folds the other timelines away.
func chartSections(runs []view.Run) g.Node {
	var open, folded g.Group
	for _, chart := range view.Charts(runs) {
		switch drawn := chartFigure(chart); {
		case drawn == nil:
		case chart.Folded:
			folded = append(folded, drawn)
		default:
			open = append(open, drawn)
		}
	}
	return g.Group{
		g.If(len(open) > 0, h.Section(h.H2(g.Text("Timeline")), open)),
		g.If(len(folded) > 0, h.Details(h.Summary(g.Text("The app's timeline")), folded)),
	}
}

// chartFigure draws a run's metrics (a lane for each) and its test connects on one time axis. It is nil if there is nothing
// to draw.
func chartFigure(chart view.Chart) g.Node {
	span := axisOf(chart)
	var rows g.Group
	for _, watch := range chart.Watches {
		rows = append(rows, laneRows(watch, span)...)
	}
	hasLanes := len(rows) > 0
	for _, target := range chart.Targets {
		rows = append(rows, connectRows(chart.Connect, target, span))
	}
	if len(rows) == 0 {
		return nil
	}
	var cursor, reading g.Node
	if hasLanes {
		cursor, reading = moments(chart.Watches, span)
	}
	return line(h.Figure(
		g.If(chart.Name != "", h.FigCaption(h.B(text(chart.Name)))),
		h.Div(h.Class("lanes"), rows, axisStrip(span), cursor),
		reading,
		g.If(hasLanes, note("Each lane has its own scale. Times are UTC. To read another moment, tap it, or use Tab and the arrow keys.")),
		g.If(len(chart.Targets) > 0, connectLegend()),
	))
}

// axisOf spans all that a chart draws.
func axisOf(chart view.Chart) axis {
	var span axis
	var seconds []float64
	if len(chart.Watches) > 0 {
		span.start = chart.Watches[0].Vitals.Timeline.StartedAt
	} else {
		span.start = chart.Connect.StartedAt
	}
	for _, watch := range chart.Watches {
		rows, offset := watch.Vitals.Timeline.Rows, span.offset(watch.Vitals.Timeline.StartedAt)
		seconds = append(seconds, offset+float64(rows[0].StartS), offset+float64(rows[len(rows)-1].EndS()))
	}
	for _, target := range chart.Targets {
		for _, sample := range keptSamples(chart.Connect, target) {
			seconds = append(seconds, span.offset(chart.Connect.StartedAt)+sample.AtMS/1000)
		}
	}
	span.fromS = math.Floor(slices.Min(seconds))
	span.toS = max(math.Ceil(slices.Max(seconds)), span.fromS+1)
	return span
}

func axisStrip(a axis) g.Node {
	return decoration("axis", g.Map(a.ticks(), func(t tick) g.Node {
		return g.Group{
			g.El("line", at("x1", t.At), at("x2", t.At), g.Attr("y2", "5")),
			g.El("text", at("x", t.At), g.Attr("y", "18"), text(t.Label)),
		}
	}))
}

// picture is a drawing that a screen reader describes by its label.
func picture(class, label string, shapes ...g.Node) g.Node {
	return line(h.SVG(h.Class(class), h.Role("img"), h.Aria("label", label), g.Group(shapes)))
}

// decoration is a drawing that a screen reader passes over.
func decoration(class string, shapes ...g.Node) g.Node {
	return line(h.SVG(h.Class(class), h.Aria("hidden", "true"), g.Group(shapes)))
}

// tip is shown under the pointer.
func tip(lines ...string) g.Node { return g.El("title", textLines(lines)) }

func textLines(lines []string) g.Node {
	escaped := make([]string, len(lines))
	for i, content := range lines {
		escaped[i] = safetext.Escape(content)
	}
	return g.Text(strings.Join(escaped, "\n"))
}

// at gives a position or a length in percent of the drawing.
func at(attribute string, percent float64) g.Node {
	return g.Attr(attribute, fmt.Sprintf("%g%%", percent))
}

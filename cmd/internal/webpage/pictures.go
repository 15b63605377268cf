package webpage

import (
	"fmt"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"podtriage/internal/view"
)

// timelineSection draws the timelines of the runs that have one.
func timelineSection(runs []view.Run) g.Node {
	var figures g.Group
	for _, run := range runs {
		figures = append(figures, g.Map(timelinePlots(run), timelineFigure)...)
	}
	return g.If(len(figures) > 0, h.Section(
		h.H2(g.Text("Timeline")),
		note("Each lane has its own scale, and those with nothing to show are left out. Point at a moment to read it. Times are UTC."),
		figures,
	))
}

func timelineFigure(plot timelinePlot) g.Node {
	worst := h.Article(h.Class("data"), h.H3(text(plot.Worst.Headline)), partList(plot.Worst.Parts))
	return line(h.Figure(
		g.If(plot.Name != "", h.FigCaption(h.B(text(plot.Name)))),
		h.Div(
			h.Class("lanes"),
			g.Map(plot.Faults, faultStrip),
			g.Map(plot.Lanes, laneStrip),
			axisStrip(plot.Axis),
			decoration("moments", g.Map(plot.Columns, columnBox)),
		),
		g.If(len(plot.Worst.Parts) > 0, worst),
	))
}

func faultStrip(fault faultLane) g.Node {
	return g.Group{
		h.P(badge(fault.Status), text(" "+fault.Name)),
		picture("fault "+classOf(fault.Status), "When it struck", g.Map(fault.Times, columnBox)),
	}
}

func laneStrip(lane drawnLane) g.Node {
	return g.Group{
		h.P(text(lane.Name+" "), h.Span(h.Class("faint"), text("peak "+lane.Peak))),
		decoration("lane", g.Attr("viewBox", "0 0 100 100"), g.Attr("preserveAspectRatio", "none"), g.El("path", g.Attr("d", lane.Outline))),
	}
}

func columnBox(c column) g.Node {
	return g.El("rect", at("x", c.X), at("width", c.Width), at("height", 100), tip(c.Tip))
}

func axisStrip(a axis) g.Node {
	return decoration("axis", g.Map(a.ticks(), func(t tick) g.Node {
		return g.Group{
			g.El("line", at("x1", t.At), at("x2", t.At), g.Attr("y2", "5")),
			g.El("text", at("x", t.At), g.Attr("y", "18"), text(t.Label)),
		}
	}))
}

// connectSection draws the connects of the runs that made some.
func connectSection(runs []view.Run) g.Node {
	var figures g.Group
	for _, run := range runs {
		figures = append(figures, g.Map(connectPlots(run), connectFigure)...)
	}
	key := func(class, mark, meaning string) g.Node {
		return line(h.Span(h.B(h.Class(class), g.Text(mark)), g.Text(" "+meaning)))
	}
	return g.If(len(figures) > 0, h.Section(
		h.H2(g.Text("Connects")),
		note("Each mark is one of podtriage's own connects. One that lost a SYN waits for the kernel to send it again, "+
			"and lands on a band such as 1 s or 3 s. Times are UTC."),
		h.P(h.Class("legend"), key("data", "•", "clean"), key("critical", "▲", "retransmit"), key("warning", "○", "stalled"), key("critical", "×", "failed")),
		figures,
	))
}

func connectFigure(plot connectPlot) g.Node {
	return line(h.Figure(
		h.FigCaption(h.B(text(plot.Title)), g.Text(" "), h.Span(h.Class("faint"), text(plot.Caption))),
		h.Div(
			h.Class("plot"),
			picture("scatter", plot.Caption, g.Map(plot.Grid, gridLine), g.Map(plot.Bands, bandBox), g.Map(plot.Clean, cleanDot), g.Map(plot.Marked, markedDot)),
			axisStrip(plot.Axis),
		),
	))
}

func gridLine(t tick) g.Node {
	return g.Group{g.El("line", at("x2", 100), at("y1", t.At), at("y2", t.At)), scaleLabel("scale", t)}
}

func bandBox(b band) g.Node {
	return g.Group{
		g.El("rect", h.Class("band"), at("width", 100), at("y", b.Top), at("height", b.Height)),
		scaleLabel("scale strong", b.tick),
	}
}

func scaleLabel(class string, t tick) g.Node {
	return g.El("text", h.Class(class), g.Attr("x", "-8"), at("y", t.At), text(t.Label))
}

func cleanDot(d dot) g.Node { return g.El("circle", at("cx", d.X), at("cy", d.Y), g.Attr("r", "1.8")) }

func markedDot(d dot) g.Node {
	return g.El("text", h.Class("mark "+d.Class), at("x", d.X), at("y", d.Y), g.Text(d.Mark), g.El("title", text(d.Tip)))
}

// picture is a drawing that a screen reader describes by its label.
func picture(class, label string, shapes ...g.Node) g.Node {
	return line(h.SVG(h.Class(class), h.Role("img"), h.Aria("label", label), g.Group(shapes)))
}

// decoration is a drawing that a screen reader passes over.
func decoration(class string, shapes ...g.Node) g.Node {
	return line(h.SVG(h.Class(class), h.Aria("hidden", "true"), g.Group(shapes)))
}

// tip is shown under the pointer. It keeps its line breaks, so the caller spells out control characters.
func tip(content string) g.Node { return g.If(content != "", g.El("title", g.Text(content))) }

// at gives a position or a length in percent of the drawing.
func at(attribute string, percent float64) g.Node {
	return g.Attr(attribute, fmt.Sprintf("%g%%", percent))
}

package webpage

import (
	"strconv"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"podtriage/checks/report"
	"podtriage/internal/view"
)

// flameRowHeight is in pixels.
const flameRowHeight = 22

func barChart(bars []view.Bar) g.Node {
	row := func(b view.Bar) g.Node {
		return line(h.Li(bar(b.Share), h.B(text(b.Amount())), text(" "), h.Span(text(b.Name))))
	}
	return g.If(len(bars) > 0, h.Ol(h.Class("bars"), g.Map(bars, row)))
}

func bar(share float64) g.Node {
	return decoration("bar", g.El("rect", at("width", percent(share, 1)), at("height", 100)))
}

// flameGraph draws callers above what they call.
func flameGraph(stacks []report.Stack) g.Node {
	boxes := view.Flame(stacks)
	if len(boxes) == 0 {
		return nil
	}
	rows := 0
	for _, box := range boxes {
		rows = max(rows, box.Depth+1)
	}
	height := g.Attr("height", strconv.Itoa(rows*flameRowHeight))
	return h.Figure(
		h.FigCaption(h.B(g.Text("Stacks")), g.Text(" "),
			h.Span(h.Class("faint"), g.Text("Width is time, and callers are on top. The app's own code is coloured."))),
		picture("flame", "A flame graph of the stacks", height, g.Map(boxes, flameBox)),
		h.Details(h.Summary(g.Text("The stacks as text")), partList(view.StackParts(stacks))),
	)
}

// flameBox is a drawing of its own, which clips a name that is too long for it.
func flameBox(box view.FlameBox) g.Node {
	name := view.FrameName(box.Frame)
	return line(h.SVG(
		g.If(box.Frame.Own, h.Class("own")),
		at("x", percent(box.Start, 1)), at("width", percent(box.Share, 1)),
		g.Attr("y", strconv.Itoa(box.Depth*flameRowHeight)), g.Attr("height", strconv.Itoa(flameRowHeight)),
		tip(name+": "+view.Percent(box.Share)),
		g.El("rect", at("width", 100), at("height", 100)),
		g.El("text", g.Attr("x", "5"), g.Attr("y", "15"), text(name)),
	))
}

package webpage

import (
	"fmt"
	"math"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// The scale always reaches past the 3 s band, so that the reader sees when that band is empty.
	leastTopMS = 5000
	floorMS    = 0.01
	// A band reaches this factor above and below its time.
	bandRatio = 1.2
)

// connectRows plots each connect to one target by when it was sent and how long it took, on a log scale.
func connectRows(measured *record.Connect, target *record.ConnectTarget, span axis) g.Node {
	samples := keptSamples(measured, target)
	topMS := float64(leastTopMS)
	for _, sample := range samples {
		topMS = max(topMS, sample.DurationMS*bandRatio)
	}
	depth := func(ms float64) float64 { return percent(math.Log(topMS/max(ms, floorMS)), math.Log(topMS/floorMS)) }

	var shapes g.Group
	for _, ms := range []float64{0.1, 1, 10, 100} {
		rule := g.El("line", at("x2", 100), at("y1", depth(ms)), at("y2", depth(ms)))
		shapes = append(shapes, rule, scaleLabel(depth(ms), fmt.Sprintf("%g ms", ms)))
	}
	for _, seconds := range []float64{1, 3} { // when a lost SYN is sent again
		ms := seconds * 1000
		top, bottom := depth(ms*bandRatio), depth(ms/bandRatio)
		band := g.El("rect", h.Class("band"), at("width", 100), at("y", top), at("height", math.Round(bottom-top)))
		shapes = append(shapes, band, scaleLabel(depth(ms), fmt.Sprintf("%g s", seconds)))
	}
	for _, sample := range samples {
		second := span.offset(measured.StartedAt) + sample.AtMS/1000
		shapes = append(shapes, connectMark(sample, span.place(second), depth(sample.DurationMS), span.clock(second)))
	}

	name := "connects to " + target.Target
	if target.Role == record.ConnectControl {
		name += " (the API Service)"
	}
	caption := connectCaption(target, len(samples))
	return g.Group{h.Div(h.Class("target"), h.P(text(name)), note(caption)), picture("scatter", caption, shapes)}
}

func scaleLabel(y float64, label string) g.Node {
	return g.El("text", h.Class("scale"), g.Attr("x", "-6"), at("y", y), text(label))
}

func connectMark(sample record.ConnectSample, x, y float64, clock string) g.Node {
	if sample.Outcome == record.ConnectClean {
		return g.El("circle", at("cx", x), at("cy", y), g.Attr("r", "1.8"))
	}
	mark, class := markOf(sample.Outcome)
	reading := fmt.Sprintf("%s: %s, %s", clock, sample.Outcome, human.Millis(sample.DurationMS))
	return g.El("text", h.Class("mark "+class), at("x", x), at("y", y), g.Text(mark), tip(reading))
}

func connectLegend() g.Node {
	key := func(class, mark, meaning string) g.Node {
		return line(h.Span(h.B(h.Class(class), g.Text(mark)), g.Text(" "+meaning)))
	}
	return g.Group{
		h.P(h.Class("legend"),
			key("data", "•", "clean"), key("critical", "▲", "retransmit"),
			key("warning", "○", "stalled"), key("critical", "×", "failed")),
		note("Each mark is one of podtriage's own connects. One that lost a SYN waits for the kernel to send it again, " +
			"and lands on a band such as 1 s or 3 s."),
	}
}

// keptSamples adds to the latest connects the slow ones from before them.
func keptSamples(measured *record.Connect, target *record.ConnectTarget) []record.ConnectSample {
	samples := slices.Clone(target.Recent)
	for _, slow := range target.Slow {
		atMS := float64(slow.At.Sub(measured.StartedAt).Microseconds()) / 1000
		same := func(s record.ConnectSample) bool { return s.Outcome == slow.Outcome && math.Abs(s.AtMS-atMS) < 1 }
		if target.Attempts > len(target.Recent) && !slices.ContainsFunc(target.Recent, same) {
			samples = append(samples, record.ConnectSample{AtMS: atMS, DurationMS: slow.DurationMS, Outcome: slow.Outcome})
		}
	}
	return samples
}

func connectCaption(target *record.ConnectTarget, drawn int) string {
	caption := fmt.Sprintf("%s: %s clean, %s after a retransmit, %s stalled, %s failed.",
		human.Plural(target.Attempts, "connect"), human.Count(target.Clean), human.Count(target.Retransmitted()),
		human.Count(target.Stalled), human.Count(target.Failed()))
	if drawn < target.Attempts {
		caption += " The report keeps " + human.Count(drawn) + ": the latest, and slow ones."
	}
	return caption
}

func markOf(outcome record.ConnectOutcome) (mark, class string) {
	switch outcome {
	case record.ConnectSYNLost, record.ConnectSYNACKLost:
		return "▲", "critical"
	case record.ConnectStalled:
		return "○", "warning"
	default:
		return "×", "critical"
	}
}

package webpage

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"podtriage/internal/human"
	"podtriage/internal/view"
	"podtriage/probes/record"
)

const (
	// The scale always reaches past the 3 s band, so that its being empty shows.
	leastTopMS = 5000
	floorMS    = 0.01
	// A band is this much of its time wide, to each side.
	bandRatio = 1.2
)

// connectPlot shows each connect to one target by when it was sent and how long it took.
type connectPlot struct {
	Title, Caption string
	Axis           axis
	Grid           []tick
	Bands          []band
	Clean, Marked  []dot
}

// band is a time at which a lost SYN is sent again.
type band struct {
	tick
	Top, Height float64
}

type dot struct {
	X, Y             float64
	Mark, Class, Tip string
}

func connectPlots(run view.Run) []connectPlot {
	measured := run.Report.Measurements.Connect
	if measured == nil {
		return nil
	}
	var plots []connectPlot
	for i := range measured.Targets {
		target := &measured.Targets[i]
		if len(target.Recent) > 0 {
			plot := plotConnects(measured, target)
			plot.Title = strings.TrimPrefix(run.Name+": "+plot.Title, ": ")
			plots = append(plots, plot)
		}
	}
	return plots
}

func plotConnects(measured *record.Connect, target *record.ConnectTarget) connectPlot {
	samples := keptSamples(measured, target)
	plot := connectPlot{Title: target.Target, Caption: connectCaption(target, len(samples))}
	if target.Role == record.ConnectControl {
		plot.Title += " (the API Service, to compare with)"
	}
	plot.Axis = axis{start: measured.StartedAt, fromS: math.Inf(1)}
	topMS := float64(leastTopMS)
	for _, sample := range samples {
		plot.Axis.fromS = min(plot.Axis.fromS, sample.AtMS/1000)
		plot.Axis.toS = max(plot.Axis.toS, sample.AtMS/1000)
		topMS = max(topMS, sample.DurationMS*bandRatio)
	}
	plot.Axis.toS = max(plot.Axis.toS, plot.Axis.fromS+1)
	depth := func(ms float64) float64 { return percent(math.Log(topMS/max(ms, floorMS)), math.Log(topMS/floorMS)) }

	plot.Grid = []tick{{depth(0.1), "0.1 ms"}, {depth(1), "1 ms"}, {depth(10), "10 ms"}, {depth(100), "100 ms"}}
	for _, seconds := range []float64{1, 3} {
		ms := seconds * 1000
		label := tick{depth(ms), fmt.Sprintf("%g s", seconds)}
		plot.Bands = append(plot.Bands, band{label, depth(ms * bandRatio), percent(2*math.Log(bandRatio), math.Log(topMS/floorMS))})
	}
	for _, sample := range samples {
		d := dot{X: plot.Axis.place(sample.AtMS / 1000), Y: depth(sample.DurationMS)}
		if sample.Outcome == record.ConnectClean {
			plot.Clean = append(plot.Clean, d)
			continue
		}
		d.Mark, d.Class = markOf(sample.Outcome)
		d.Tip = fmt.Sprintf("%s: %s, %s", plot.Axis.clock(sample.AtMS/1000), sample.Outcome, human.Millis(sample.DurationMS))
		plot.Marked = append(plot.Marked, d)
	}
	return plot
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

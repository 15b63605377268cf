package tui

import (
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// execPanel compares start times under the full environment, without its links, and with a minimal one.
type execPanel struct{ cardList }

func (p *execPanel) draw(m *model, width, height int) []line {
	measured, inner := m.snapshot().Exec, width-listMargins
	if measured == nil || len(measured.Timings) == 0 {
		return p.show(emptyPanel(m, "", inner), width, height)
	}
	longest := 0.0
	for _, timing := range measured.Timings {
		longest = max(longest, timing.Full.WallMs, timing.WithoutLinks.WallMs, timing.Minimal.WallMs)
	}
	var timed []card
	subjects := m.subjectsOn(display.Exec)
	for i, timing := range measured.Timings {
		timed = append(timed, timingCard(m, timing, subjects[i], longest, inner))
	}
	slices.SortStableFunc(timed, func(a, b card) int { return statusOf(a.result).Compare(statusOf(b.result)) })
	cards := []card{note(verdict(m.worstOn(display.Exec), inner)...)}
	for _, c := range timed {
		if height >= roomyHeight {
			cards = append(cards, gap())
		}
		cards = append(cards, c)
	}
	cards = below(cards, resultsWithoutGauge(m, inner))
	return p.show(filtered(m, cards), width, height)
}

func timingCard(m *model, timing record.ExecTiming, subject string, longest float64, width int) card {
	title, result := describeTiming(m, timing, subject)
	var size line
	for _, env := range m.snapshot().Exec.Environments {
		if env.Origin == timing.Origin {
			size = faint("  " + whose(env.Origin) + ", " + human.Plural(env.Variables, "variable"))
		}
	}
	return card{key: title + " " + string(timing.Origin), result: result, lines: []line{
		join(markOf(result), bold(" "+title), size),
		startBar("full", timing.Full, colourOf(result), longest, width),
		startBar("without links", timing.WithoutLinks, cells.Cyan, longest, width),
		startBar("minimal", timing.Minimal, cells.Cyan, longest, width),
	}}
}

func describeTiming(m *model, timing record.ExecTiming, subject string) (string, *report.Result) {
	if timing.Workload == record.WorkloadExecve {
		return "execve alone", m.worstIn(display.ExecveStarts, subject)
	}
	result := m.worstIn(display.ShellStarts, subject)
	if timing.Workload == record.WorkloadPipeline {
		return timing.Program + " with a pipeline", result
	}
	return timing.Program + " -c exit", result
}

func startBar(label string, times record.StartTimes, style cells.Style, longest float64, width int) line {
	const nameWidth, timeWidth, detailWidth, detailFrom = 16, 9, 22, 90
	name := faint("  " + label).Left(nameWidth)
	switch {
	case times.TooBig:
		return join(name, cells.BoldRed.Of("✗ argument list too long"))
	case times.Failure != "":
		return join(name, plain("not timed: "+times.Failure))
	case len(times.SamplesMs) == 0 && times.WallMs == 0:
		return join(name, faint("–").Right(timeWidth))
	}
	figure := human.Millis(times.WallMs)
	if times.LowerBound {
		figure = "> " + figure
	}
	var detail line
	room := width - nameWidth - timeWidth - 1
	if width >= detailFrom {
		room -= detailWidth
		detail = faint("  CPU " + human.Millis(times.CPUMs) + ", " + human.Plural(len(times.SamplesMs), "run")).Left(detailWidth)
	}
	return join(name, plain(figure).Right(timeWidth), detail, space(1), bar(style, times.WallMs, longest, min(room, widestBar)))
}

package tui

import (
	"cmp"
	"fmt"
	"strings"

	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// execProbesPanel is a timeline of the runs of each exec probe.
type execProbesPanel struct{ cardList }

func hasExecProbes(m *model) bool {
	measured := m.snapshot().ExecProbes
	return measured != nil && measured.Blind == ""
}

func (p *execProbesPanel) draw(m *model, width, height int) []line {
	measured, inner := m.snapshot().ExecProbes, width-listMargins
	if measured == nil || len(measured.Schedules) == 0 {
		return p.show(emptyPanel(m, "", inner), width, height)
	}
	cards := []card{note(verdict(m.worstOn(display.ExecProbes), inner)...)}
	subjects := m.subjectsOn(display.ExecProbes)
	for i, subject := range subjects {
		cards = append(cards, gap(), scheduleCard(m, i, subject, inner))
	}
	cards = below(cards, otherSubjects(m, subjects, inner))
	var others []string
	for _, entry := range measured.NotProbes {
		others = append(others, fmt.Sprintf("%s (%s)", entry.Name, strings.ReplaceAll(string(entry.Kind), "-", " ")))
	}
	if len(others) > 0 {
		cards = append(cards, gap(), note(fact("Not probes", human.List(others), inner)...))
	}
	return p.show(filtered(m, cards), width, height)
}

// scheduleCard draws one probe. Its subject is empty if the checks do not judge it.
func scheduleCard(m *model, index int, subject string, width int) card {
	measured := m.snapshot().ExecProbes
	schedule := measured.Schedules[index]
	result := m.worstOn(display.ExecProbes, subject)
	from, to := 0.0, max(measured.PlannedS, measured.WatchedS, 1)
	if len(schedule.Runs) > 0 && schedule.RunCount > len(schedule.Runs) {
		from = max(min(schedule.Runs[0].StartS, to-1), 0)
	}
	columns := width - 2
	track := newStrip(' ', cells.Plain, columns)
	track.write(0, strings.Repeat("·", scaled(measured.WatchedS-from, to-from, columns)), cells.Faint)
	for _, run := range schedule.Runs {
		start := scaled(run.StartS-from, to-from, columns-1)
		track.write(start, strings.Repeat("█", max(scaled(run.WallMs/1000, to-from, columns), 1)), colourOf(result))
	}
	lines := []line{join(markOf(result), bold(" "+schedule.Command))}
	lines = append(lines, hang(nil, 2, wrap(cells.Plain, aboutSchedule(schedule), columns))...)
	axis := timeAxis(from, to, columns, func(seconds, _ float64) string { return fmt.Sprintf("%.6g s", seconds) })
	lines = append(lines, hang(nil, 2, []line{track.line(), axis})...)
	return card{key: cmp.Or(subject, fmt.Sprint(schedule.Command, " ", index)), result: result, lines: lines}
}

func aboutSchedule(schedule record.ExecSchedule) string {
	text := human.Plural(schedule.RunCount, "run")
	if schedule.PeriodS > 0 {
		text += ", every " + roundTime(schedule.PeriodS*1000)
	}
	if spec := schedule.Spec; spec != nil {
		text = fmt.Sprintf("%s %s, timeout %d s: %s", schedule.Container, spec.Kind, spec.TimeoutS, text)
	}
	var worst record.ExecRun
	for _, run := range schedule.Runs {
		worst.WallMs = max(worst.WallMs, run.WallMs)
		worst.CPUMs = max(worst.CPUMs, run.CPUMs)
		worst.PeakBytes = max(worst.PeakBytes, run.PeakBytes)
	}
	if worst.WallMs > 0 {
		text += fmt.Sprintf("; at most %s, %s of CPU", human.Millis(worst.WallMs), human.Millis(worst.CPUMs))
	}
	if worst.PeakBytes > 0 {
		text += " and " + human.Bytes(worst.PeakBytes)
	}
	return text
}

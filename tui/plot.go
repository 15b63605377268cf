package tui

import (
	"math"
	"slices"
	"time"

	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

const (
	axisWidth = 9
	// The scale always reaches the 3 s band, so that the reader sees when that band is empty.
	leastTopMs = 3000
	// The window moves on a fifth at a time. Moving with each frame would redraw every dot.
	windowSteps = 5
	// A default sample fits in this many seconds.
	usualWindow = 8.0
	// A braille character has two columns of four dots.
	dotRows = 4
)

// logScale places durations on rows, from 0 at the bottom. It is logarithmic, but stretched where
// that is needed to give each retransmit time a row of its own.
type logScale struct {
	ms, rows []float64 // points that it passes through: the floor, then the guides
}

func newLogScale(floor float64, guides []float64, rows int) logScale {
	scale := logScale{ms: append([]float64{floor}, guides...), rows: make([]float64, len(guides)+1)}
	above := rows
	for i, ms := range slices.Backward(guides) {
		share := math.Log(ms/floor) / math.Log(guides[len(guides)-1]/floor)
		above = min(int(share*float64(rows)), above-1)
		scale.rows[i+1] = float64(above) + 0.5
	}
	return scale
}

func (s logScale) place(ms float64) float64 {
	for i := 1; i < len(s.ms); i++ {
		if ms <= s.ms[i] {
			share := math.Log(max(ms, s.ms[0])/s.ms[i-1]) / math.Log(s.ms[i]/s.ms[i-1])
			return s.rows[i-1] + share*(s.rows[i]-s.rows[i-1])
		}
	}
	return s.rows[len(s.rows)-1]
}

func scaleFor(measured *record.Connect, t *record.ConnectTarget, rows int) logScale {
	const lowest, highest = 0.01, 10.0
	floor := highest
	for _, sample := range t.Recent {
		for sample.DurationMS < floor && floor > lowest*2 {
			floor /= 10
		}
	}
	var guides []float64
	last := floor
	for _, ms := range measured.ScheduleMS {
		aboveAllSamples := last >= leastTopMs && ms > t.MaxMS
		hasRow := len(guides) < max(rows-2, 1)
		if ms > last && !aboveAllSamples && hasRow {
			guides, last = append(guides, ms), ms
		}
	}
	if len(guides) == 0 {
		guides = []float64{leastTopMs}
	}
	return newLogScale(floor, guides, rows)
}

// window is the stretch of time to show, in seconds after the sensor's start.
func window(t *record.ConnectTarget) (from, to float64) {
	if len(t.Recent) == 0 {
		return 0, usualWindow
	}
	first, last := math.Inf(1), 0.0
	for _, sample := range t.Recent {
		// The samples are kept in the order of their ends, so a slow one may be older than the rest.
		first = min(first, (sample.AtMS+sample.DurationMS)/1000)
		last = max(last, sample.AtMS/1000)
	}
	first = min(first, last)
	if whole := t.Attempts <= len(t.Recent); whole {
		earliest := slices.MinFunc(t.Recent, func(a, b record.ConnectSample) int { return int(a.AtMS - b.AtMS) })
		first = math.Floor(earliest.AtMS / 1000)
		if span := math.Ceil(last - first); t.Done || span <= usualWindow {
			if !t.Done {
				span = usualWindow
			}
			return first, first + max(span, 1)
		}
	}
	step := roundStep((last - first) * 0.8 / windowSteps)
	to = math.Ceil(last/step) * step
	return to - step*windowSteps, to
}

func sampleMark(outcome record.ConnectOutcome) (rune, cells.Style) {
	switch outcome {
	case record.ConnectSYNLost, record.ConnectSYNACKLost:
		return '●', cells.BoldRed
	case record.ConnectStalled:
		return '○', cells.Yellow
	}
	return '×', cells.BoldRed
}

// drawPlot shows each connect by when it was sent and how long it took.
func drawPlot(measured *record.Connect, t *record.ConnectTarget, width, height int) []line {
	const leastRows, legendFrom = 3, 9
	var lines []line
	if height >= legendFrom {
		lines = append(lines, legend(width))
	}
	rows, columns := height-len(lines)-1, width-axisWidth
	if rows < leastRows {
		return nil
	}
	scale := scaleFor(measured, t, rows)
	grid, labels := make([]strip, rows), make([]line, rows)
	for y := range grid {
		grid[y] = newStrip(' ', cells.Plain, columns)
	}
	for ms := scale.ms[0]; ms < scale.ms[1]; ms *= 10 {
		if y := int(scale.place(ms)); labels[y] == nil {
			labels[y] = faint(roundTime(ms))
		}
	}
	for _, ms := range scale.ms[1:] {
		y := int(scale.place(ms))
		grid[y] = newStrip('╌', cells.Faint, columns)
		labels[y] = bold(roundTime(ms))
	}
	from, to := window(t)
	scatter(grid, scale, t.Recent, from, to)
	for y := rows - 1; y >= 0; y-- {
		edge := " │"
		if labels[y] != nil {
			edge = " ┤"
		}
		lines = append(lines, join(labels[y].Right(axisWidth-2), faint(edge), grid[y].line()))
	}
	axis := timeAxis(from, to, columns, func(seconds, step float64) string {
		format := "15:04:05"
		if step < 1 {
			format += ".000"
		}
		return measured.StartedAt.Add(time.Duration(seconds * float64(time.Second))).UTC().Format(format)
	})
	return append(lines, join(faint("└").Right(axisWidth), axis))
}

func legend(width int) line {
	key := join(cells.Cyan.Of(" ⠶"), faint(" clean  "), cells.BoldRed.Of("●"), faint(" retransmit  "),
		cells.Yellow.Of("○"), faint(" stalled  "), cells.BoldRed.Of("×"), faint(" failed"))
	return join(heading("Each connect", width-key.Width()), key)
}

// scatter draws the clean connects as dots, and then the others over them.
func scatter(grid []strip, scale logScale, samples []record.ConnectSample, from, to float64) {
	dots := [2][dotRows]rune{{0x40, 0x04, 0x02, 0x01}, {0x80, 0x20, 0x10, 0x08}} // from the bottom
	for _, clean := range []bool{true, false} {
		for _, sample := range samples {
			at := sample.AtMS / 1000
			if (sample.Outcome == record.ConnectClean) != clean || at < from || at > to {
				continue
			}
			y := int(scale.place(sample.DurationMS) * dotRows)
			row := grid[y/dotRows]
			x := scaled(at-from, to-from, 2*len(row.chars)-1)
			if !clean {
				mark, style := sampleMark(sample.Outcome)
				row.set(x/2, mark, style)
				continue
			}
			char := '⠀'
			if row.styles[x/2] == cells.Cyan {
				char = row.chars[x/2]
			}
			row.set(x/2, char|dots[x%2][y%dotRows], cells.Cyan)
		}
	}
}

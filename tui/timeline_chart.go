package tui

import (
	"math"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/lanes"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// laneChart lays seconds out on columns, between the lanes' names and their values at the cursor.
type laneChart struct {
	timeline           *record.Timeline
	here               record.TimelineRow
	fromS, toS         float64
	nameWidth, columns int
}

const laneValueWidth = 9

func newLaneChart(timeline *record.Timeline, here record.TimelineRow, all []lanes.Lane, width int) laneChart {
	const leastName = 16
	c := laneChart{timeline: timeline, here: here, nameWidth: leastName}
	for _, lane := range all {
		c.nameWidth = max(c.nameWidth, plain(lane.Name).Width()+1)
	}
	c.nameWidth = min(c.nameWidth, width/3)
	c.columns = max(width-c.nameWidth-laneValueWidth, 1)
	return c
}

// seconds is what a column covers. Where a second is wider than a column, each column shows just one.
func (c laneChart) seconds(x int) (fromS, toS float64) {
	edge := func(x int) float64 { return c.fromS + math.Floor(float64(x)*(c.toS-c.fromS)/float64(c.columns)) }
	return edge(x), max(edge(x+1), edge(x)+1)
}

// cursorColumn is the middle of those that show the chosen row.
func (c laneChart) cursorColumn() int {
	var showing []int
	for x := range c.columns {
		fromS, toS := c.seconds(x)
		if fromS < float64(c.here.EndS()) && toS > float64(c.here.StartS) {
			showing = append(showing, x)
		}
	}
	if showing == nil {
		return 0
	}
	return showing[len(showing)/2]
}

func (c laneChart) lane(lane lanes.Lane, rows int) []line {
	levels := []rune("▁▂▃▄▅▆▇█")
	grid := make([]strip, rows) // from the bottom
	cursor := c.cursorColumn()
	for y := range grid {
		grid[y] = newStrip(' ', cells.Plain, c.columns)
		if y == 0 {
			grid[y] = newStrip('·', cells.Faint, c.columns)
		}
		grid[y].set(cursor, '│', cells.Bold)
	}
	for x := range c.columns {
		fromS, toS := c.seconds(x)
		peak := lane.Highest(lanes.Between(c.timeline.Rows, fromS, toS))
		if peak <= 0 {
			continue
		}
		style := cells.Cyan
		if x == cursor {
			style = cells.Bold
		}
		// The top eighth stays empty, which parts a full lane from the one above.
		eighths := max(scaled(peak, lane.Top(), rows*len(levels)-1), 1)
		for y := 0; y*len(levels) < eighths; y++ {
			grid[y].set(x, levels[min(eighths-y*len(levels), len(levels))-1], style)
		}
	}
	var lines []line
	for y := rows - 1; y > 0; y-- {
		lines = append(lines, join(space(c.nameWidth), grid[y].line()))
	}
	value := faint("0")
	if now := lane.Value(c.here); now > 0 {
		value = bold(lane.Format(now))
	}
	return append(lines, join(c.name(plain(lane.Name)), grid[0].line(), value.Right(laneValueWidth)))
}

func (c laneChart) name(text line) line { return text.Clip(c.nameWidth - 1).Left(c.nameWidth) }

// fault marks the times of a diagnosis with the sign of its status.
func (c laneChart) fault(d *report.Diagnosis) line {
	look := lookOf(d.Status)
	marks := newStrip(' ', cells.Plain, c.columns)
	marks.set(c.cursorColumn(), '│', cells.Bold)
	for x := range c.columns {
		fromS, toS := c.seconds(x)
		if lanes.Strikes(d, fromS, toS) {
			marks.write(x, look.mark, look.colour)
		}
	}
	return join(c.name(look.colour.Of(string(d.Cause))), marks.line())
}

// axis is the times of day, and under them the cursor's own.
func (c laneChart) axis() []line {
	ticks := timeAxis(c.fromS, c.toS, c.columns, func(seconds, _ float64) string { return c.timeline.Time(seconds).Format(time.TimeOnly) })
	moment := bold(lanes.Clock(c.timeline, c.here))
	x := c.nameWidth + c.cursorColumn()
	pointer := join(space(x), bold("↑ "), moment)
	if x > moment.Width() && pointer.Width() > c.nameWidth+c.columns+laneValueWidth {
		pointer = join(moment.Right(x-1), bold(" ↑"))
	}
	return []line{join(faint(clock(c.toS-c.fromS)).Left(c.nameWidth), ticks), pointer}
}

package webpage

import (
	"math"
	"time"

	"podtriage/internal/lanes"
	"podtriage/probes/record"
)

// axis places moments across a picture, in percent of its width, so that its text keeps its size on a phone.
type axis struct {
	start      time.Time
	fromS, toS float64 // after start
}

// tick is a label on an axis.
type tick struct {
	At    float64
	Label string
}

func (a axis) place(seconds float64) float64 { return percent(seconds-a.fromS, a.toS-a.fromS) }

// offset is the second on this axis at which another clock started.
func (a axis) offset(start time.Time) float64 { return start.Sub(a.start).Seconds() }

// column is a span of the axis.
type column struct{ fromS, toS float64 }

func (a axis) columns() []column {
	seconds := a.toS - a.fromS
	columns := make([]column, int(max(min(seconds, maxColumns), 1)))
	step := seconds / float64(len(columns))
	for i := range columns {
		columns[i] = column{a.fromS + float64(i)*step, a.fromS + float64(i+1)*step}
	}
	return columns
}

// rowsIn rounds a timeline's start to whole seconds, so that a row falls into one column and not two.
func (a axis) rowsIn(c column, timeline *record.Timeline) []record.TimelineRow {
	offset := math.Round(a.offset(timeline.StartedAt))
	return lanes.Between(timeline.Rows, c.fromS-offset, c.toS-offset)
}

// percent stays between 0 and 100, as a loaded report may hold any numbers.
func percent(part, whole float64) float64 {
	share := part / whole
	if whole > 0 && share > 0 {
		return math.Round(min(share, 1)*1e4) / 100
	}
	return 0
}

func (a axis) clock(seconds float64) string {
	return a.start.Add(time.Duration(seconds * float64(time.Second))).UTC().Format(time.TimeOnly)
}

// ticks are at round times of the clock, and few enough for a phone.
func (a axis) ticks() []tick {
	const most, hour = 4, 3600
	least := (a.toS - a.fromS) / most
	step := math.Ceil(least/hour) * hour
	for _, round := range []float64{1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 180, 300, 600, 900, 1800} {
		if round >= least {
			step = round
			break
		}
	}
	startS := float64(a.start.UnixMilli()) / 1000
	first := math.Ceil((startS+a.fromS)/step)*step - startS
	var ticks []tick
	for i := range most + 1 {
		at := first + float64(i)*step
		if at <= a.toS {
			// Half a second keeps a rounding error from naming the second before.
			ticks = append(ticks, tick{a.place(at), a.clock(at + 0.5)})
		}
	}
	return ticks
}

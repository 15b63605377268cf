package tui

import (
	"math"
	"slices"

	"podtriage/internal/lanes"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

const (
	// leastZoomS is the shortest span worth filling the screen with.
	leastZoomS = 10
	// PgUp and PgDn cross the span in so many steps.
	leapsPerSpan = 10
)

// timelinePanel draws the lanes on one time axis, and tells what the app was doing at the cursor.
type timelinePanel struct {
	cardList
	// atS is the cursor's second. Until the user has moved, it follows the present, or rests on the worst moment.
	atS   int
	moved bool
	zoom  int // how often the span is halved
}

func hasTimeline(m *model) bool { return m.watch.Vitals != nil }

func (p *timelinePanel) hints(m *model) []hint {
	if !hasTimeline(m) {
		return nil
	}
	hints := []hint{{"←→", "move"}, {"Tab", "next"}}
	if len(faultStarts(m)) > 0 {
		hints = append(hints, hint{"n p", "spike"})
	}
	return append(hints, hint{"+ -", "zoom"})
}

// cursor is the index of the chosen row.
func (p *timelinePanel) cursor(m *model) int {
	rows := m.watch.Vitals.Timeline.Rows
	switch {
	case p.moved:
		return rowAt(rows, p.atS)
	case m.live() && m.measuring():
		return len(rows) - 1
	}
	return lanes.Worst(rows, m.watch.Diagnoses)
}

func rowAt(rows []record.TimelineRow, second int) int {
	if i := slices.IndexFunc(rows, func(r record.TimelineRow) bool { return r.EndS() > second }); i >= 0 {
		return i
	}
	return len(rows) - 1
}

// faultStarts are the seconds at which a fault began or, with no fault, a level began to stand out.
func faultStarts(m *model) []int {
	var seconds []int
	for _, d := range m.watch.Diagnoses {
		if d.When != nil {
			for _, occurrence := range d.When.Times {
				seconds = append(seconds, int(occurrence.StartS))
			}
		}
	}
	if seconds == nil {
		for _, stretch := range m.watch.Vitals.Timeline.Stretches {
			seconds = append(seconds, int(stretch.StartS))
		}
	}
	slices.Sort(seconds)
	return seconds
}

func (p *timelinePanel) press(m *model, key string) bool {
	if !hasTimeline(m) {
		return false
	}
	rows := m.watch.Vitals.Timeline.Rows
	here := rows[p.cursor(m)]
	fromS, toS := p.span(rows, here)
	leap := int(toS-fromS) / leapsPerSpan
	goal := here.StartS
	switch key {
	case "left", "h":
		goal--
	case "right", "l":
		goal = here.EndS()
	case "pgup":
		goal -= max(leap, 1)
	case "pgdown":
		goal = max(goal+leap, here.EndS())
	case "home", "g":
		goal = rows[0].StartS
	case "end", "G":
		goal = rows[len(rows)-1].StartS
	case "n", "p":
		goal = nextFaultStart(faultStarts(m), here, key == "n")
	case "+", "=":
		if toS-fromS > leastZoomS {
			p.zoom++
		}
	case "-":
		p.zoom = max(p.zoom-1, 0)
	default:
		return p.cardList.press(m, key)
	}
	p.atS = goal
	p.moved = true
	return true
}

func nextFaultStart(seconds []int, here record.TimelineRow, forward bool) int {
	goal := here.StartS
	for _, second := range seconds {
		if forward && second >= here.EndS() {
			return second
		}
		if !forward && second < here.StartS {
			goal = second
		}
	}
	return goal
}

// span is the seconds in view. It turns like a page, so that the lanes stand still while the cursor moves.
func (p *timelinePanel) span(rows []record.TimelineRow, here record.TimelineRow) (fromS, toS float64) {
	first := float64(rows[0].StartS)
	whole := max(float64(rows[len(rows)-1].EndS())-first, 1)
	length := max(math.Ceil(math.Ldexp(whole, -p.zoom)), min(whole, leastZoomS))
	fromS = first + min(math.Floor((float64(here.StartS)-first)/length)*length, whole-length)
	return fromS, fromS + length
}

func (p *timelinePanel) draw(m *model, width, height int) []line {
	inner := width - listMargins
	if !hasTimeline(m) {
		text := "This report has no timeline."
		if m.live() {
			text = "No timeline yet. It is recorded while the app is watched."
		}
		return p.show([]card{note(wrap(cells.Plain, text, inner)...)}, width, height)
	}
	vitals := m.watch.Vitals
	here := vitals.Timeline.Rows[p.cursor(m)]
	all := lanes.Of(vitals)
	chart := newLaneChart(vitals.Timeline, here, all, inner)
	chart.fromS, chart.toS = p.span(vitals.Timeline.Rows, here)

	var drawn []line
	if len(m.snapshot().OtherContainers) > 0 {
		drawn = append(drawn, bold("Container "+m.watch.Container))
	}
	for i := range m.watch.Diagnoses {
		if d := &m.watch.Diagnoses[i]; d.When != nil {
			drawn = append(drawn, chart.fault(d))
		}
	}
	// The reading's room is fixed, so that the lanes do not jump as the cursor moves.
	const axisRows, tallestLane = 2, 3
	readingRows := min(max(height/3, 2), 9)
	room := max(height-axisRows-readingRows, 1)
	laneRows := min(max((room-len(drawn))/max(len(all), 1), 1), tallestLane)
	for _, lane := range all {
		if m.matches(lane.Name) {
			drawn = append(drawn, chart.lane(lane, laneRows)...)
		}
	}
	lines := p.show([]card{note(drawn...)}, width, room)
	below := append(chart.axis(), reading(m, here, inner)...)
	return append(lines, hang(nil, 2, shorten(below, height-len(lines), inner))...)
}

// reading tells a moment in words.
func reading(m *model, here record.TimelineRow, width int) []line {
	var lines []line
	for i := range m.watch.Diagnoses {
		if d := &m.watch.Diagnoses[i]; lanes.Strikes(d, float64(here.StartS), float64(here.EndS())) {
			lines = append(lines, join(badge(d.Status).Left(labelWidth), bold(d.Summary)).Clip(width))
		}
	}
	for _, f := range lanes.Moment(m.watch.Vitals, here) {
		lines = append(lines, fact(f.Label, f.Text, width)...)
	}
	return lines
}

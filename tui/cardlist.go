package tui

import (
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/tui/internal/cells"
)

// listMargins are the columns of the cursor at the left and of the scroll bar at the right.
const listMargins = 4

// A card is a group of lines in a panel. The cursor stops only at cards that have a key.
type card struct {
	key       string // the same from frame to frame
	lines     []line
	result    *report.Result
	suspect   *report.Suspect
	diagnosis *report.Diagnosis
}

func note(lines ...line) card { return card{lines: lines} }

func resultCard(result *report.Result, lines []line) card {
	return card{key: keyOf(result), result: result, lines: lines}
}

func gap() card { return note(nil) }

func (c card) text() string {
	text := c.key
	if c.result != nil {
		text += " " + c.result.Summary
	}
	for _, l := range c.lines {
		text += " " + strings.TrimSpace(l.String())
	}
	return text
}

// cardList is a scrolling list of cards with a cursor. With no card to stop at, it only scrolls.
type cardList struct {
	chosen string // empty until the user moves: the cursor then stays with the first card
	top    int
	follow bool // bring the chosen card into view
	shared bool // the cursor may be in another cardList, and then does not show here

	// These are as last drawn.
	stops         []stop
	at            int
	total, height int
}

type stop struct {
	card
	start, end int
}

func (d *cardList) current() card {
	if d.at < len(d.stops) {
		return d.stops[d.at].card
	}
	return card{}
}

func (d *cardList) finding() *report.Result { return d.current().result }

func (d *cardList) hints(m *model) []hint { return findingHints(m, d.finding()) }

// filtered keeps the cards that the tab's filter lets through, and the notes just before them.
func filtered(m *model, cards []card) []card {
	if m.tab.filter == "" {
		return cards
	}
	var kept, notes []card
	for _, c := range cards {
		if c.key == "" {
			notes = append(notes, c)
			continue
		}
		if m.matches(c.text()) {
			kept = append(append(kept, notes...), c)
		}
		notes = nil
	}
	if len(kept) == 0 {
		return []card{note(faint("Nothing matches the filter."))}
	}
	return kept
}

// show gives at most height lines. The cards must be listMargins narrower than width.
func (d *cardList) show(cards []card, width, height int) []line {
	var all []line
	d.stops = d.stops[:0]
	for _, c := range cards {
		if c.key != "" {
			d.stops = append(d.stops, stop{c, len(all), len(all) + len(c.lines)})
		}
		all = append(all, c.lines...)
	}
	d.total, d.height = len(all), max(height, 1)
	d.at = max(slices.IndexFunc(d.stops, func(s stop) bool { return s.key == d.chosen }), 0)
	var chosen stop
	if len(d.stops) > 0 && (!d.shared || d.current().key == d.chosen) {
		chosen = d.stops[d.at]
		if d.follow || (d.chosen != "" && (chosen.end <= d.top || chosen.start >= d.top+d.height)) {
			d.top = min(max(d.top, chosen.end-d.height), chosen.start)
		}
	}
	d.top, d.follow = max(min(d.top, d.total-d.height), 0), false

	lines := make([]line, min(d.height, d.total))
	for i := range lines {
		cursor := space(2)
		if y := d.top + i; y >= chosen.start && y < chosen.end {
			cursor = cells.Cyan.Of("▌ ")
		}
		lines[i] = join(cursor, all[d.top+i].Left(width-listMargins), scrollBar(i, d.top, d.height, d.total))
	}
	return lines
}

// scrollBar is one row's part of it: two columns, or none if all is in view.
func scrollBar(row, top, height, total int) line {
	if total <= height {
		return nil
	}
	size := max(height*height/total, 1)
	if start := scaled(float64(top), float64(total-height), height-size); row >= start && row < start+size {
		return plain(" ┃")
	}
	return faint(" │")
}

// motion reads a key as a number of rows to move. far stands for all the way.
func motion(key string, page int) (rows int, ok bool) {
	const far = 1 << 30
	switch key {
	case "down", "j", "ctrl+n":
		return 1, true
	case "up", "k", "ctrl+p":
		return -1, true
	case "pgdown", "ctrl+f", "ctrl+d":
		return max(page-1, 2), true
	case "pgup", "ctrl+b", "ctrl+u":
		return -max(page-1, 2), true
	case "end", "G":
		return far, true
	case "home", "g":
		return -far, true
	}
	return 0, false
}

func (d *cardList) press(_ *model, key string) bool {
	rows, ok := motion(key, d.height)
	switch {
	case !ok:
	case len(d.stops) == 0:
		d.top += rows
	case rows == 1 || rows == -1:
		d.step(rows)
	default:
		d.leap(rows)
	}
	return ok
}

// step reads a tall card to its end before it moves on to the next.
func (d *cardList) step(direction int) {
	here, next := d.stops[d.at], d.at+direction
	hidden := (direction > 0 && here.end > d.top+d.height) || (direction < 0 && here.start < d.top)
	if hidden || next < 0 || next >= len(d.stops) {
		d.top += direction
		return
	}
	d.choose(d.stops[next].key)
	if next == 0 {
		d.top = 0
	}
}

func (d *cardList) leap(rows int) {
	goal := max(d.stops[d.at].start, d.top) + rows
	d.top += rows
	d.chosen = d.stops[0].key
	for _, s := range d.stops {
		if s.start <= goal {
			d.chosen = s.key
		}
	}
}

func (d *cardList) choose(key string) { d.chosen, d.follow = key, true }

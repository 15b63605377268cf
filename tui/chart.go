package tui

import (
	"math"
	"slices"

	"podtriage/tui/internal/cells"
)

// widestBar keeps a bar's figure near its label on a very wide terminal.
const widestBar = 100

// scaled is the number of columns that part of whole takes. A loaded report may hold any numbers.
func scaled(part, whole float64, width int) int {
	if share := part / whole; whole > 0 && share > 0 {
		return int(math.Round(min(share, 1) * float64(max(width, 0))))
	}
	return 0
}

// bar is at most width columns. Anything above zero shows.
func bar(style cells.Style, part, whole float64, width int) line {
	if part <= 0 {
		return nil
	}
	if columns := scaled(part, whole, width); columns > 0 {
		return style.Repeat("■", columns)
	}
	return style.Of("▏")
}

// gauge is a bar on a track that ends at the limit.
func gauge(style cells.Style, part, limit float64, width int) line {
	used := bar(style, part, limit, width)
	return join(used, cells.Faint.Repeat("·", width-used.Width()))
}

// meter is a labelled gauge with its figures at the right.
func meter(label string, style cells.Style, part, limit float64, figures string, width int) line {
	const figuresWidth = 30
	room := min(width-labelWidth-max(figuresWidth, cells.Width(figures))-1, widestBar)
	return join(faint(label).Left(labelWidth), gauge(style, part, limit, room), plain(" "+figures))
}

// strip is a row of cells that can be written in any order.
type strip struct {
	chars  []rune
	styles []cells.Style
}

func newStrip(char rune, style cells.Style, width int) strip {
	width = max(width, 0)
	return strip{slices.Repeat([]rune{char}, width), slices.Repeat([]cells.Style{style}, width)}
}

func (s strip) set(x int, char rune, style cells.Style) {
	if x >= 0 && x < len(s.chars) {
		s.chars[x], s.styles[x] = char, style
	}
}

// write is for the screen's own words, whose characters are all one column wide.
func (s strip) write(x int, text string, style cells.Style) {
	for i, char := range []rune(text) {
		s.set(x+i, char, style)
	}
}

func (s strip) line() line {
	var text line
	for start, end := 0, 0; start < len(s.chars); start = end {
		for end < len(s.chars) && s.styles[end] == s.styles[start] {
			end++
		}
		text = append(text, s.styles[start].Of(string(s.chars[start:end]))...)
	}
	return text
}

// roundStep rounds seconds up to a step that suits an axis.
func roundStep(seconds float64) float64 {
	for _, step := range []float64{0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800} {
		if step >= seconds {
			return step
		}
	}
	return math.Ceil(seconds/3600) * 3600
}

// timeAxis draws labels at round times within a span of seconds.
func timeAxis(from, to float64, width int, label func(seconds, step float64) string) line {
	const tickEvery = 16 // columns, at least
	axis := newStrip('─', cells.Faint, width)
	step := roundStep((to - from) * tickEvery / float64(max(width, 1)))
	if to-from >= 3 {
		step = max(step, 1) // whole seconds, wherever a few of them fit
	}
	for i := range width {
		at := (math.Ceil(from/step) + float64(i)) * step
		text := "┬ " + label(at, step) + " "
		x := scaled(at-from, to-from, width-1)
		if at > to || x+cells.Width(text) > width {
			break
		}
		axis.write(x, text, cells.Faint)
	}
	return axis.line()
}

// column describes a table's column. A table that is too wide drops its optional columns, lowest rank first,
// and then narrows its first column.
type column struct {
	title string
	left  bool
	rank  int // above 0, the column is optional
}

// table gives a line of titles and one for each row.
func table(columns []column, rows [][]line, width int) (titles line, lines []line) {
	const gap, leastFirst = 2, 24
	widths := make([]int, len(columns))
	heads := make([]line, len(columns))
	total := -gap
	for i, c := range columns {
		heads[i] = faint(c.title)
		widths[i] = heads[i].Width()
		for _, row := range rows {
			widths[i] = max(widths[i], row[i].Width())
		}
		total += widths[i] + gap
	}
	for rank := 1; rank < len(columns) && total-max(widths[0]-leastFirst, 0) > width; rank++ {
		if i := slices.IndexFunc(columns, func(c column) bool { return c.rank == rank }); i > 0 {
			total, widths[i] = total-widths[i]-gap, 0
		}
	}
	widths[0] = max(widths[0]-max(total-width, 0), 1)
	draw := func(row []line) line {
		text := row[0].Left(widths[0])
		for i, c := range columns[1:] {
			if cell, w := row[i+1], widths[i+1]; w > 0 && c.left {
				text = join(text, space(gap), cell.Left(w))
			} else if w > 0 {
				text = join(text, cell.Right(w+gap))
			}
		}
		return text
	}
	for _, row := range rows {
		lines = append(lines, draw(row))
	}
	return draw(heads), lines
}

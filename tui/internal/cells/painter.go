package cells

import (
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"
)

const (
	// bridged is the longest run of unchanged cells that costs less to write again than to jump over.
	bridged = 3
	// covered stands in the second column of a wide character.
	covered rune = -1
)

type cell struct {
	char   rune
	accent rune // a combining mark, or 0
	style  Style
}

var blank = cell{char: ' '}

// Painter remembers what a terminal shows.
type Painter struct {
	Colour bool
	ASCII  bool

	shown         []cell // nil when unknown
	width, height int
	row           []cell
	out           []byte
	pen           Style
}

// Forget makes the next frame a whole one.
func (p *Painter) Forget() { p.shown = nil }

// Paint gives the bytes that turn the last frame into this one: none if they are the same.
// They are valid until the next call.
func (p *Painter) Paint(lines []Line, width, height int) []byte {
	p.out = p.out[:0]
	if p.shown == nil || width != p.width || height != p.height {
		p.width, p.height = width, height
		p.shown = slices.Repeat([]cell{blank}, width*height)
		p.row = make([]cell, width)
		p.out = append(p.out, "\x1b[m\x1b[2J"...)
	}
	for y := range height {
		var line Line
		if y < len(lines) {
			line = lines[y]
		}
		p.fillRow(line)
		p.paintRow(y)
	}
	p.use(Plain)
	return p.out
}

func (p *Painter) fillRow(line Line) {
	row := p.row[:0]
	for _, s := range line.Clip(p.width) {
		for _, r := range s.text {
			switch width := runeWidth(r); {
			case r == ' ' && s.style != Inverse && s.style < RedBadge:
				row = append(row, blank)
			case p.ASCII:
				for range width {
					row = append(row, cell{char: toASCII(r), style: s.style})
				}
			case width == 2:
				row = append(row, cell{char: r, style: s.style}, cell{char: covered, style: s.style})
			case width == 1:
				row = append(row, cell{char: r, style: s.style})
			case len(row) > 0 && unicode.Is(unicode.Mn, r) && !unicode.Is(unicode.Variation_Selector, r):
				// Joiners and variation selectors are left out, as terminals disagree on the width they give.
				row[startOf(row, len(row)-1)].accent = r
			}
		}
	}
	for x := len(row); x < p.width; x++ {
		p.row[x] = blank
	}
}

// startOf is the column where the character that covers column x begins.
func startOf(row []cell, x int) int {
	if row[x].char == covered {
		return x - 1
	}
	return x
}

func (p *Painter) paintRow(y int) {
	shown := p.shown[y*p.width:][:p.width]
	used := p.width
	for used > 0 && p.row[used-1] == blank {
		used--
	}
	cursor := -1 // not in this row
	for x := 0; x < p.width; x++ {
		if p.row[x] == shown[x] || x < cursor {
			continue
		}
		if cursor < 0 || x-cursor > bridged {
			p.move(cursor, startOf(p.row, x), y)
			cursor = startOf(p.row, x)
		}
		if x >= used && cursor >= used {
			p.use(Plain)
			p.out = append(p.out, "\x1b[K"...)
			break
		}
		for cursor <= x {
			cursor += p.write(p.row[cursor])
		}
	}
	copy(shown, p.row)
}

func (p *Painter) move(from, x, y int) {
	p.out = append(p.out, "\x1b["...)
	if from >= 0 {
		p.out = append(strconv.AppendInt(p.out, int64(x+1), 10), 'G')
		return
	}
	p.out = append(strconv.AppendInt(p.out, int64(y+1), 10), ';')
	p.out = append(strconv.AppendInt(p.out, int64(x+1), 10), 'H')
}

// write returns the columns that the cell takes.
func (p *Painter) write(c cell) int {
	if c != blank || p.pen == Inverse || p.pen >= RedBadge {
		p.use(c.style)
	}
	p.out = utf8.AppendRune(p.out, c.char)
	if c.accent != 0 {
		p.out = utf8.AppendRune(p.out, c.accent)
	}
	return runeWidth(c.char)
}

func (p *Painter) use(style Style) {
	was, code := p.code(p.pen), p.code(style)
	p.pen = style
	if code == was {
		return
	}
	p.out = append(p.out, "\x1b["...)
	if was != "" && code != "" {
		p.out = append(p.out, "0;"...)
	}
	p.out = append(append(p.out, code...), 'm')
}

func (p *Painter) code(style Style) string {
	if p.Colour {
		return codes[style].colour
	}
	return codes[style].mono
}

// toASCII stands in for the screen's own symbols. Other characters become question marks.
func toASCII(r rune) rune {
	if r < utf8.RuneSelf {
		return r
	}
	for _, group := range standIns {
		for _, symbol := range group.symbols {
			if symbol == r {
				return group.char
			}
		}
	}
	if isBraille(r) {
		return '.'
	}
	return '?'
}

var standIns = [...]struct {
	char    rune
	symbols string
}{
	{'-', "─╌–"}, {'=', "━▒"}, {'|', "│┤▏"}, {'+', "└┬✓"}, {'#', "■█┃"}, {'>', "▌›→"}, {'<', "‹←"},
	{'.', "·░"}, {'~', "…"}, {'O', "●"}, {'o', "○"}, {'*', "✗"}, {'x', "×"}, {'^', "↑"}, {'v', "↓"},
	{'_', "▁▂"}, {'=', "▃▄▅"}, {'#', "▆▇"},
}

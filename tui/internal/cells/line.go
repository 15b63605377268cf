// Package cells turns lines of styled text into the fewest bytes that bring a terminal up to date.
// Every frame of a debug container is also stored in its log, so only changed cells are sent.
package cells

import (
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"podtriage/internal/safetext"
)

// Style is a look. All come from the terminal's own first eight colours, which its theme has made
// legible on its background, so there is nothing to ask the terminal.
type Style uint8

// The styles. A badge is a word on a coloured ground.
const (
	Plain Style = iota
	Faint
	Bold
	Inverse
	Red
	Yellow
	Magenta
	Cyan
	Green
	BoldRed
	BoldCyan
	RedBadge
	YellowBadge
	MagentaBadge
	CyanBadge
)

// codes gives each style's SGR parameters, with colour and without.
var codes = [...]struct{ colour, mono string }{
	Plain: {}, Faint: {"2", "2"}, Bold: {"1", "1"}, Inverse: {"1;7", "1;7"},
	Red: {"31", ""}, Yellow: {"33", ""}, Magenta: {"35", ""}, Cyan: {"36", ""}, Green: {"32", ""},
	BoldRed: {"1;31", "1"}, BoldCyan: {"1;36", "1"},
	RedBadge: {"1;97;41", "1;7"}, YellowBadge: {"30;43", "7"}, MagentaBadge: {"97;45", "7"}, CyanBadge: {"30;46", "7"},
}

// A span is text in one style. Only Of makes one, so nothing on the screen is unescaped.
type span struct {
	text  string
	style Style
	width int
}

// Line is one row of text. Its methods return new lines.
type Line []span

// Of gives text this style, with its control characters spelled out.
func (s Style) Of(text string) Line {
	text = safetext.Escape(text)
	return Line{{text, s, Width(text)}}
}

// Repeat gives a run of one character. A count below one gives nothing.
func (s Style) Repeat(char string, count int) Line {
	if count <= 0 {
		return nil
	}
	return Line{{strings.Repeat(char, count), s, count}}
}

// Space gives blank columns.
func Space(count int) Line { return Plain.Repeat(" ", count) }

// Join puts lines end to end.
func Join(parts ...Line) Line {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	line := make(Line, 0, size)
	for _, part := range parts {
		line = append(line, part...)
	}
	return line
}

// Width is the number of columns that the line takes.
func (l Line) Width() int {
	width := 0
	for _, s := range l {
		width += s.width
	}
	return width
}

func (l Line) String() string {
	var text strings.Builder
	for _, s := range l {
		text.WriteString(s.text)
	}
	return text.String()
}

// Clip cuts the line to a width, and marks the cut.
func (l Line) Clip(width int) Line {
	if l.Width() <= width {
		return l
	}
	var kept Line
	for room := width - 1; room >= 0; l = l[1:] {
		s := l[0]
		if s.width > room {
			head, _ := Cut(s.text, room)
			return Join(kept, s.style.Of(head+"…"))
		}
		kept, room = append(kept, s), room-s.width
	}
	return nil
}

// Left makes the line exactly so wide, with the text at the left.
func (l Line) Left(width int) Line {
	l = l.Clip(width)
	return Join(l, Space(width-l.Width()))
}

// Right makes the line exactly so wide, with the text at the right.
func (l Line) Right(width int) Line {
	l = l.Clip(width)
	return Join(Space(width-l.Width()), l)
}

// Cut splits text so that head fits in width terminal columns.
func Cut(text string, width int) (head, tail string) {
	for at, r := range text {
		if width -= runeWidth(r); width < 0 {
			return text[:at], text[at:]
		}
	}
	return text, ""
}

// Width is the number of columns that escaped text takes.
func Width(text string) int {
	width := 0
	for _, r := range text {
		width += runeWidth(r)
	}
	return width
}

// narrow ignores the locale, by which an East Asian one would make each line-drawing character two wide.
var narrow = runewidth.Condition{StrictEmojiNeutral: true}

func runeWidth(r rune) int {
	if r < utf8.RuneSelf || isDrawing(r) {
		return 1
	}
	return narrow.RuneWidth(r)
}

// isDrawing is true of box lines, blocks and braille dots.
func isDrawing(r rune) bool { return (r >= '─' && r <= '▟') || isBraille(r) }

func isBraille(r rune) bool { return r >= '⠀' && r <= '⣿' }

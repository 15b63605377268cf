package render

import (
	"os"

	"golang.org/x/term"

	"podtriage/checks/report"
)

const (
	logWidth = 80
	minWidth = 40
	maxWidth = 100 // longer lines of prose are hard to read
)

// Style is how text is laid out. The zero value suits a log: 80 columns and no colour.
type Style struct {
	Width   int
	Colour  bool
	Verbose bool // a report shows every result in full
}

// StyleFor gives colour and the real width only to a terminal.
func StyleFor(out *os.File) Style {
	if !IsTerminal(out) {
		return Style{}
	}
	style := Style{Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
	if width, _, err := term.GetSize(int(out.Fd())); err == nil && width > 0 {
		style.Width = min(max(width, minWidth), maxWidth)
	}
	return style
}

// IsTerminal reports whether the file is one.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Columns is the width to fill.
func (s Style) Columns() int {
	if s.Width == 0 {
		return logWidth
	}
	return s.Width
}

// Bold marks a heading.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Status gives text the colour of a status.
func (s Style) Status(status report.Status, text string) string {
	switch status {
	case report.Critical:
		return s.paint("1;31", text)
	case report.Warning:
		return s.paint("1;33", text)
	case report.Unknown:
		return s.paint("1;35", text)
	case report.Info:
		return s.paint("36", text)
	case report.OK:
		return s.paint("32", text)
	default:
		return text
	}
}

func (s Style) paint(code, text string) string {
	if !s.Colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

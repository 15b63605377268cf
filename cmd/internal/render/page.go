package render

import (
	"bytes"
	"io"
	"strings"

	"podtriage/internal/layout"
	"podtriage/internal/safetext"
)

// margin holds the longest status word and two spaces.
const margin = 10

// Page builds text for people. Whatever it is given is escaped and wrapped.
type Page struct {
	style Style
	text  bytes.Buffer
}

// NewPage starts an empty page.
func NewPage(style Style) *Page {
	return &Page{style: style}
}

// Flush writes the page in one piece, so that a log cannot mix other lines into it.
func (p *Page) Flush(w io.Writer) error {
	_, err := p.text.WriteTo(w)
	return err
}

func (p *Page) lines() int { return bytes.Count(p.text.Bytes(), []byte("\n")) }

// Blank adds an empty line.
func (p *Page) Blank() { p.text.WriteByte('\n') }

// Title adds a heading.
func (p *Page) Title(text string) { p.text.WriteString(p.style.Bold(safetext.Escape(text)) + "\n") }

// Paragraph adds text at the left edge. It may hold commands and literal lines, as a Fix does.
func (p *Page) Paragraph(text string) { p.Entry("", 0, text) }

// Entry adds text at a column, with a label to the left of its first line.
func (p *Page) Entry(label string, column int, text string) {
	label = safetext.Escape(label)
	if label != "" && layout.Width(label) >= column {
		p.text.WriteString(label + "\n")
		label = ""
	}
	for _, line := range layout.Block(text, p.style.Columns()-column) {
		if line.Kind == layout.Command {
			line.Text = p.style.Bold(line.Text)
		}
		p.text.WriteString(strings.TrimRight(pad(label, column)+line.Text, " ") + "\n")
		label = ""
	}
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-layout.Width(text), 0))
}

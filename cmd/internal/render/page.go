package render

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/layout"
	"podtriage/internal/safetext"
)

// margin holds the longest status word and two spaces.
const margin = 10

// Page builds text for people. Whatever it is given is escaped and wrapped.
type Page struct {
	style Style
	text  bytes.Buffer
	fixed map[string]string // each long fix that the page has, and the check that it came with
	told  map[string]bool   // the lines of proof that its diagnoses have given
}

// NewPage starts an empty page.
func NewPage(style Style) *Page {
	return &Page{style: style, fixed: map[string]string{}, told: map[string]bool{}}
}

// Flush writes the page in one piece, so that a log cannot mix other lines into it.
func (p *Page) Flush(w io.Writer) error {
	_, err := p.text.WriteTo(w)
	return err
}

func (p *Page) lines() int { return bytes.Count(p.text.Bytes(), []byte("\n")) }

// Blank adds an empty line.
func (p *Page) Blank() { p.text.WriteByte('\n') }

func (p *Page) dropBlanks() {
	text := strings.ReplaceAll(p.text.String(), "\n\n", "\n")
	p.text.Reset()
	p.text.WriteString(text)
}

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

// statement adds one line of prose, wrapped, with a status to its left.
func (p *Page) statement(status report.Status, text string) {
	label := p.style.Status(status, pad(strings.ToUpper(safetext.Escape(string(status))), margin))
	for _, line := range layout.Wrap(safetext.Escape(text), p.style.Columns()-margin) {
		if isFinding(status) {
			line = p.style.Bold(line)
		}
		p.text.WriteString(label + line + "\n")
		label = pad("", margin)
	}
}

// Headline adds a result's status, ID, subject and summary.
func (p *Page) Headline(result report.Result) {
	status := pad(strings.ToUpper(safetext.Escape(string(result.Status))), margin)
	name := p.style.Bold(safetext.Escape(result.ID))
	fmt.Fprintf(&p.text, "%s%s  %s\n", p.style.Status(result.Status, status), name, safetext.Escape(result.Subject))
	p.Entry("", margin, safetext.Escape(result.Summary))
}

// Result adds a result with its proof, suspects and fix.
func (p *Page) Result(result report.Result) {
	p.Headline(result)
	for _, evidence := range result.Evidence {
		if !p.told[evidence] {
			p.Entry("", margin, evidence)
		}
	}
	for i, suspect := range result.Suspects {
		p.suspect(i+1, suspect)
		if suspect.Fix != "" {
			p.Entry("", margin, "If so: "+p.once(suspect.Fix, suspect.Cause))
		}
	}
	if result.Fix != "" {
		p.Entry("  "+result.FixLabel(), margin, p.once(result.Fix, result.ID))
	}
}

func (p *Page) suspect(number int, suspect report.Suspect) {
	if p.told["$ "+suspect.Confirm] {
		p.Entry("  Suspect", margin, fmt.Sprintf("%d. %s, as above.", number, suspect.Cause))
		return
	}
	p.Entry("  Suspect", margin, fmt.Sprintf("%d. %s: %s", number, suspect.Cause, suspect.Why))
	if suspect.Confirm != "" {
		p.Entry("", margin, "Confirm with:\n$ "+suspect.Confirm)
	}
}

// once gives a long fix the first time, and then points back to it: one cause often has several findings.
func (p *Page) once(fix, owner string) string {
	if first, repeated := p.fixed[fix]; repeated && len(fix) > p.style.Columns() {
		return "As for " + first + " above."
	}
	p.fixed[fix] = owner
	return fix
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-layout.Width(text), 0))
}

// Package sheet is what gets handed to a colleague: one outline, written as Markdown or as a web page.
// Any string in a Sheet may be foreign, so each writer escapes all of them.
package sheet

import (
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/layout"
	"podtriage/internal/safetext"
)

// Sheet is a report, a fleet or a comparison, with the answer first.
type Sheet struct {
	Title   string   // what was examined
	About   []string // when, and by what
	Verdict string   // the answer, where no card gives it
	// Answer comes before the pictures, and Details after them.
	Answer, Details []Section
	Closing         string
	// Runs are what the page draws its pictures from. Markdown has none.
	Runs []Run
}

// Run is one report to draw. Name tells it from the sheet's others.
type Run struct {
	Name   string
	Report *report.Report
}

// Section is a table, some cards, or both.
type Section struct {
	Title string
	// Folded sections are closed on the page, and left out of Markdown unless it is verbose.
	Folded bool
	Table  Table
	Cards  []Card
}

// Table has a status at the start of each row, which Columns does not name.
type Table struct {
	Columns []string
	Rows    []Row
	More    string // tells of the rows that were left out
}

// Row is one line of a table.
type Row struct {
	Status report.Status
	Cells  []string
}

// Card is one diagnosis, result or change.
type Card struct {
	Status   report.Status
	Word     string // shown in place of the status
	Headline string
	Parts    []Part
}

// Part is labelled text, which marks commands and literal lines as a result's Fix does.
type Part struct{ Label, Text string }

// Add appends a part, unless it is empty.
func (c *Card) Add(label string, lines ...string) {
	text := strings.Trim(strings.Join(lines, "\n"), "\n")
	if text != "" {
		c.Parts = append(c.Parts, Part{label, text})
	}
}

// block is one paragraph, or a run of commands and literal lines.
type block struct {
	Code bool
	Text string
}

// blocks splits a part into paragraphs and code, and spells out control characters.
func blocks(text string) []block {
	const neverWrap = 1 << 30
	var all []block
	for _, line := range layout.Block(text, neverWrap) {
		code := line.Kind != layout.Prose
		content := strings.TrimPrefix(line.Text, "  ")
		last := len(all) - 1
		switch {
		case content == "":
		case code && last >= 0 && all[last].Code:
			all[last].Text += "\n" + content
		case !code && last >= 0 && !all[last].Code && strings.HasSuffix(all[last].Text, "."):
			all[last].Text += " " + content
		default:
			all = append(all, block{code, content})
		}
	}
	return all
}

// statusWord is how a status is told without colour.
func statusWord(status report.Status, instead string) string {
	if instead == "" {
		instead = string(status)
	}
	return safetext.Escape(strings.ToUpper(instead))
}

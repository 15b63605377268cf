// Package view decides what a report says, and in what order. The result is an Outline of plain values,
// which the text, the live screen, Markdown and the web page only paint. It holds no thresholds.
//
// Any string in an outline may come from the app or from a loaded file, so each painter escapes all of them.
package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/safetext"
)

// DateAndTime is the layout for a run's start.
const DateAndTime = "2006-01-02 15:04:05 UTC"

// Outline is a report, a fleet or a comparison, with the answer first.
type Outline struct {
	Title     string // what was examined, as in "pod shop/web, node a"
	Version   string
	StartedAt time.Time
	About     []Part // the app, and anything unusual about the run
	Verdict   string // the answer, where no card gives it
	Lead      []Part // what goes with the verdict
	Sections  []Section
	RuledOut  Topics
	Closing   []string

	// VerboseHint tells a terminal's user how to see the folded sections.
	VerboseHint string
	// OneScreen asks a terminal to call Shorten until the outline fits.
	OneScreen bool
	// Recap repeats the answer, for a text whose top has scrolled away.
	Recap string
	// Runs are the reports that the web page draws its charts from.
	Runs []Run
}

// Byline says in sentences when the run was made, by what, and of which app.
func (o *Outline) Byline() []string {
	var lines []string
	if o.Version != "" {
		lines = append(lines, "Run at "+o.StartedAt.UTC().Format(DateAndTime)+", by podtriage "+o.Version+".")
	}
	for _, part := range o.About {
		lines = append(lines, part.Label+": "+part.Text())
	}
	return lines
}

// Section is a table, some cards, or both.
type Section struct {
	Title string
	// Folded sections are closed on the web page, and left out of text and Markdown.
	Folded bool
	Table  Table
	Cards  []Card
}

// Empty reports whether there is nothing to paint.
func (s Section) Empty() bool { return len(s.Cards) == 0 && len(s.Table.Rows) == 0 }

// Table is rows under column titles. If the rows have a status, it comes first, and Columns does not name it.
type Table struct {
	Columns []string
	Rows    []Row
	More    string // counts the rows that were left out
}

// Row is one line of a table.
type Row struct {
	Status report.Status
	Cells  []string
	// Bars, if set, has a length from 0 to 1 for each cell, or NoBar.
	Bars []float64
	// Report is what the row opens on the web page, if anything.
	Report *report.Report
}

// NoBar marks a cell of plain text in a row with bars.
const NoBar = -1

// HasStatus reports whether the rows start with a status.
func (t Table) HasStatus() bool { return len(t.Rows) > 0 && t.Rows[0].Status != "" }

// Card is one diagnosis, result or change.
type Card struct {
	Status report.Status
	Word   string // shown in place of the status, as in "fixed"
	// ID and Subject name a check's result. A diagnosis has only a headline.
	ID, Subject string
	Remark      string // a few words beside the name, as in "an effect"
	Headline    string
	Parts       []Part
	// Stacks are for a painter that can draw them. With --verbose, the top ones are in Parts too.
	Stacks []report.Stack

	// Diagnosis or Result is what the card stands for, so that the live screen can open it.
	Diagnosis *report.Diagnosis
	Result    *report.Result
}

// StatusWord says the status without colour.
func (c Card) StatusWord() string { return strings.ToUpper(cmp.Or(c.Word, string(c.Status))) }

// Name is what follows the ID: the subject and any remark.
func (c Card) Name() string {
	if c.Remark == "" {
		return c.Subject
	}
	return strings.TrimSpace(c.Subject + " (" + c.Remark + ")")
}

// Part is a labelled piece of a card.
type Part struct {
	Role  Role
	Label string
	// Lines mark commands and literal text as a result's Fix does.
	Lines []string
	Bars  []Bar // after the lines
	// Flow runs sentences together, which saves lines.
	Flow bool
	// Topic is the name by which a later card refers back to a fix or a suspect.
	Topic string
}

// Role is what a part is for. It decides what gives way when room is short.
type Role int

// The roles.
const (
	Fact Role = iota
	Time
	Code
	Cause
	Proof
	Effect
	Suspect
	Fix
	Also
)

// Add appends a part, unless it has nothing to say.
func (c *Card) Add(part Part) {
	if len(part.Bars) > 0 || slices.ContainsFunc(part.Lines, func(line string) bool { return line != "" }) {
		c.Parts = append(c.Parts, part)
	}
}

// Line makes a part of one line of prose.
func Line(label, text string) Part { return Part{Label: label, Lines: []string{plainLine(text)}} }

// plainLine keeps foreign text from passing for a command, by a line break or by how it starts.
func plainLine(text string) string {
	text = safetext.Escape(text)
	if isQuoted(text) {
		return " " + strings.TrimLeft(text, " ")
	}
	return text
}

// Text is the part's lines as one string, ready for layout.Block.
func (p Part) Text() string {
	var text strings.Builder
	afterSentence := false
	for i, line := range p.Lines {
		prose := !isQuoted(line) && !strings.Contains(line, "\n")
		introducesQuote := i+1 < len(p.Lines) && isQuoted(p.Lines[i+1])
		if p.Flow && prose && afterSentence && !introducesQuote {
			text.WriteString(" ")
		} else if i > 0 {
			text.WriteString("\n")
		}
		text.WriteString(line)
		afterSentence = prose && strings.HasSuffix(line, ".")
	}
	return text.String()
}

// isQuoted is true of a command or a literal line.
func isQuoted(line string) bool {
	return strings.HasPrefix(line, "$ ") || strings.HasPrefix(line, "  ")
}

// IsFinding is true of a warning or worse.
func IsFinding(status report.Status) bool { return status.AtLeast(report.Warning) }

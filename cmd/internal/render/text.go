package render

import (
	"io"
	"slices"
	"strings"

	"podtriage/internal/layout"
	"podtriage/internal/safetext"
	"podtriage/internal/view"
)

const (
	// screenLines leaves the last line of a 24-line terminal to the prompt.
	screenLines = 23
	// wordMargin holds the longest word of a diff, "UNCONFIRMED", and two spaces.
	wordMargin = 13
)

// writeText paints an outline for a terminal or a log.
func writeText(w io.Writer, o view.Outline, style Style) error {
	page := paintText(o, style)
	if o.OneScreen && page.lines() > screenLines {
		page.dropBlanks()
		for page.lines() > screenLines && o.Shorten() {
			page = paintText(o, style)
			page.dropBlanks()
		}
	} else if page.lines() > screenLines {
		page.prose(o.Recap)
	}
	return page.Flush(w)
}

func paintText(o view.Outline, style Style) *Page {
	page := NewPage(style)
	page.prose(heading(o))
	for _, part := range o.About {
		page.prose(part.Label + ": " + part.Text())
	}
	if o.Verdict != "" {
		page.Blank()
		page.prose(o.Verdict)
		page.parts(o.Lead, margin)
	}
	for _, section := range o.Sections {
		if !section.Folded && !section.Empty() {
			page.section(section)
		}
	}
	page.Blank()
	page.prose(strings.TrimSpace(o.RuledOut.Sentence() + " " + o.VerboseHint))
	for _, line := range o.Closing {
		page.prose(line)
	}
	return page
}

func heading(o view.Outline) string {
	parts := []string{strings.TrimSpace("podtriage " + o.Version)}
	if o.Title != "" {
		parts = append(parts, o.Title)
	}
	if !o.StartedAt.IsZero() {
		parts = append(parts, o.StartedAt.UTC().Format(view.DateAndTime))
	}
	return strings.Join(parts, ", ")
}

// prose adds one paragraph, if there is any text.
func (p *Page) prose(text string) {
	if text != "" {
		p.Paragraph(safetext.Escape(text))
	}
}

func (p *Page) dropBlanks() {
	text := strings.ReplaceAll(p.text.String(), "\n\n", "\n")
	p.text.Reset()
	p.text.WriteString(text)
}

func (p *Page) section(section view.Section) {
	p.Blank()
	if section.Title != "" {
		p.Title(section.Title)
	}
	p.table(section.Table)
	for i, card := range section.Cards {
		afterTable := i == 0 && len(section.Table.Rows) > 0
		if afterTable || i > 0 && len(card.Parts)+len(section.Cards[i-1].Parts) > 0 { // cards with no parts form a list
			p.Blank()
		}
		p.card(card)
	}
}

func (p *Page) card(card view.Card) {
	column := margin
	if card.Word != "" {
		column = wordMargin
	}
	label := p.style.Status(card.Status, pad(safetext.Escape(card.StatusWord()), column))
	if card.ID != "" {
		p.line(label + p.style.Bold(safetext.Escape(card.ID)) + "  " + safetext.Escape(card.Name()))
		label = pad("", column)
	}
	for _, line := range layout.Wrap(card.Headline, p.style.Columns()-column) {
		if card.ID == "" && view.IsFinding(card.Status) {
			line = p.style.Bold(line)
		}
		if line != "" {
			p.line(label + line)
		}
		label = pad("", column)
	}
	p.parts(card.Parts, column)
}

func (p *Page) parts(parts []view.Part, column int) {
	for _, part := range parts {
		label := "  " + part.Label
		if len(part.Lines) > 0 {
			p.Entry(label, column, part.Text())
			label = ""
		}
		p.bars(label, column, part.Bars)
	}
}

// line adds text that is escaped and laid out already.
func (p *Page) line(text string) { p.text.WriteString(strings.TrimRight(text, " ") + "\n") }

func (p *Page) table(table view.Table) {
	const gap = 2
	if len(table.Rows) == 0 {
		return
	}
	titles := view.Row{Status: "status"}
	for _, column := range table.Columns {
		titles.Cells = append(titles.Cells, strings.ToUpper(column))
	}
	rows := slices.Concat([]view.Row{titles}, table.Rows)
	widths := make([]int, len(table.Columns))
	for _, row := range rows {
		for i := range row.Cells {
			widths[i] = max(widths[i], layout.Width(cellText(row, i))+gap)
		}
	}
	for _, row := range rows {
		line := ""
		if table.HasStatus() {
			line = p.style.Status(row.Status, pad(safetext.Escape(strings.ToUpper(string(row.Status))), margin))
		}
		for i := range row.Cells {
			line += pad(cellText(row, i), widths[i])
		}
		p.line(line)
	}
	if table.More != "" {
		p.Entry("", margin, table.More)
	}
}

func cellText(row view.Row, i int) string {
	text := safetext.Escape(row.Cells[i])
	if row.Bars == nil || row.Bars[i] == view.NoBar {
		return text
	}
	return strings.TrimSpace(strings.TrimSpace(bar(row.Bars[i], tableBarCells)) + " " + text)
}

package sheet

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"podtriage/internal/safetext"
)

// Markdown writes the sheet for a ticket or a chat. It has no tables or HTML, which chats do not show.
func (s *Sheet) Markdown(w io.Writer, verbose bool) error {
	var m markdown
	m.add("## podtriage: " + inline(s.Title))
	m.prose(strings.Join(s.About, " "))
	if s.Verdict != "" {
		m.add("**" + inline(s.Verdict) + "**")
	}
	for _, section := range slices.Concat(s.Answer, s.Details) {
		if verbose || !section.Folded {
			m.section(section)
		}
	}
	m.prose(s.Closing)
	_, err := io.WriteString(w, strings.Join(m.blocks, "\n\n")+"\n")
	return err
}

type markdown struct{ blocks []string }

func (m *markdown) add(block string) { m.blocks = append(m.blocks, block) }

// listMarker finds the start of a paragraph that would make it a numbered list.
var listMarker = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d+)([.)]( |$))`) })

func (m *markdown) prose(text string) {
	if text != "" {
		m.add(listMarker().ReplaceAllString(inline(text), `$1\$2`))
	}
}

func (m *markdown) code(text string) {
	const shortestFence = 3
	fence := fenceFor(text, shortestFence)
	m.add(fence + "\n" + text + "\n" + fence)
}

func (m *markdown) section(section Section) {
	if len(section.Cards)+len(section.Table.Rows) == 0 {
		return
	}
	if section.Title != "" {
		m.add("### " + inline(section.Title))
	}
	if len(section.Table.Rows) > 0 {
		m.code(aligned(section.Table))
		m.prose(section.Table.More)
	}
	for _, card := range section.Cards {
		m.card(card)
	}
}

func (m *markdown) card(card Card) {
	m.add("#### " + inline(statusWord(card.Status, card.Word)) + ": " + inline(card.Headline))
	for _, part := range card.Parts {
		label := "**" + inline(part.Label) + ":**"
		for i, b := range blocks(part.Text) {
			switch {
			case i == 0 && b.Code:
				m.add(label)
				m.code(b.Text)
			case i == 0:
				m.add(label + " " + inline(b.Text))
			case b.Code:
				m.code(b.Text)
			default:
				m.prose(b.Text)
			}
		}
	}
}

func aligned(table Table) string {
	const gap = 2
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, gap, ' ', 0)
	for _, row := range slices.Concat([]Row{{"status", table.Columns}}, table.Rows) {
		line := statusWord(row.Status, "")
		for _, cell := range row.Cells {
			line += "\t" + safetext.Escape(cell)
		}
		_, _ = io.WriteString(columns, line+"\n") // a Builder never fails
	}
	_ = columns.Flush()
	return strings.TrimRight(text.String(), " \n")
}

// plainWord matches a word, a number, a date or a time, with the punctuation around it, that no dialect gives a meaning.
var plainWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[("']*(\pL+([-'/]\pL+)*|\d{1,6}([,.]\d+)?(,\d{3})*%?|\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d)[)"'.,;:?]*$`)
})

// inline puts every word that is not plain into a code span. Backslashes would not do: sites find
// mentions, addresses, issue numbers and emoji in the text after they have read the Markdown.
func inline(text string) string {
	words := strings.Fields(safetext.Escape(text))
	for i, word := range words {
		if !plainWord().MatchString(word) {
			words[i] = codeSpan(word)
		}
	}
	return strings.Join(words, " ")
}

// codeSpan leaves the sentence's own punctuation outside.
func codeSpan(word string) string {
	opened := strings.TrimLeft(word, "(")
	core := strings.TrimRight(opened, ").,;:")
	if core == "" {
		opened, core = word, word
	}
	before := strings.TrimSuffix(word, opened)
	after := strings.TrimPrefix(opened, core)
	fence := fenceFor(core, 1)
	if strings.Contains(core, "`") {
		core = " " + core + " "
	}
	return before + fence + core + fence + after
}

// fenceFor is longer than any run of backticks in the text, which therefore cannot close it.
func fenceFor(text string, shortest int) string {
	length := shortest
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		length = max(length, len(run)+1)
	}
	return strings.Repeat("`", length)
}

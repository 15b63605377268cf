package render

import (
	"cmp"
	"io"
	"regexp"
	"strings"
	"sync"

	"podtriage/internal/layout"
	"podtriage/internal/safetext"
	"podtriage/internal/view"
)

// writeMarkdown paints an outline for a ticket or a chat. It uses no tables or HTML, which chats do not show.
func writeMarkdown(w io.Writer, o view.Outline) error {
	var m markdown
	m.add("## podtriage: " + inline(cmp.Or(o.Title, "report")))
	m.prose(strings.Join(o.Byline(), " "))
	if o.Verdict != "" {
		m.add("**" + inline(o.Verdict) + "**")
	}
	for _, part := range o.Lead {
		m.part(part)
	}
	for _, section := range o.Sections {
		if !section.Folded && !section.Empty() {
			m.section(section)
		}
	}
	m.prose(o.RuledOut.Sentence())
	for _, line := range o.Closing {
		m.prose(line)
	}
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

// drawing shows what the text format draws, in a block that keeps its columns.
func (m *markdown) drawing(draw func(*Page)) {
	page := NewPage(Style{Width: maxWidth})
	draw(page)
	m.code(strings.TrimRight(page.text.String(), "\n"))
}

func (m *markdown) section(section view.Section) {
	if section.Title != "" {
		m.add("### " + inline(section.Title))
	}
	if len(section.Table.Rows) > 0 {
		m.drawing(func(p *Page) { p.table(section.Table) })
	}
	for _, card := range section.Cards {
		m.card(card)
	}
}

func (m *markdown) card(card view.Card) {
	name := strings.TrimSpace(card.ID + " " + card.Name())
	m.add("#### " + inline(card.StatusWord()) + ": " + inline(cmp.Or(card.Headline, name)))
	if card.Headline != "" && name != "" {
		m.part(view.Line("Check", name))
	}
	for _, part := range card.Parts {
		m.part(part)
	}
}

func (m *markdown) part(part view.Part) {
	label := "**" + inline(part.Label) + ":**"
	for i, block := range layout.Paragraphs(part.Text()) {
		switch {
		case i == 0 && block.Kind == layout.Prose:
			m.add(label + " " + inline(block.Text))
		case block.Kind == layout.Prose:
			m.prose(block.Text)
		case i == 0:
			m.add(label)
			m.code(block.Text)
		default:
			m.code(block.Text)
		}
	}
	if len(part.Lines) == 0 {
		m.add(label)
	}
	if len(part.Bars) > 0 {
		m.drawing(func(p *Page) { p.bars("", 0, part.Bars) })
	}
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

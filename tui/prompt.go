package tui

import (
	"strings"
	"unicode/utf8"

	"podtriage/tui/internal/cells"
)

// maxTyped is more than any URL or path that someone types, and bounds a stray paste.
const maxTyped = 2048

// prompt is a question on the last line.
type prompt struct {
	label   string
	text    string
	about   string // shown above it
	yesOrNo bool
	// suggested is true while text is our own proposal, which typing replaces.
	suggested bool

	changed func(text string)
	// accept may refuse the answer, which then stays to be corrected.
	accept func(text string) error
}

func (p *prompt) press(m *model, key string) {
	switch {
	case p.yesOrNo && (key == "y" || key == "Y"), !p.yesOrNo && (key == "enter" || key == "ctrl+j"):
		p.submit(m)
	case p.yesOrNo, key == "esc":
		p.edit("")
		m.prompt = nil
	case key == "backspace", key == "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(p.text)
		p.edit(p.text[:len(p.text)-size])
	case key == "ctrl+u":
		p.edit("")
	case key == "ctrl+w":
		p.edit(p.text[:strings.LastIndexAny(strings.TrimRight(p.text, " /:."), " /:.")+1])
	case utf8.RuneCountInString(key) == 1 && p.suggested:
		p.edit(key)
	case utf8.RuneCountInString(key) == 1:
		p.edit(p.text + key)
	}
}

func (p *prompt) paste(text string) {
	if p.suggested {
		p.text = ""
	}
	if !p.yesOrNo {
		p.edit(p.text + strings.TrimSpace(text))
	}
}

func (p *prompt) edit(text string) {
	if len(text) > maxTyped {
		return
	}
	p.text, p.suggested = text, false
	if p.changed != nil {
		p.changed(text)
	}
}

func (p *prompt) submit(m *model) {
	answer := strings.TrimSpace(p.text)
	m.prompt = nil
	if p.accept == nil || (answer == "" && !p.yesOrNo) {
		return
	}
	if err := p.accept(answer); err != nil {
		m.refuse(err.Error())
		if !p.yesOrNo {
			m.prompt = p
		}
	}
}

// draw keeps the end of a long answer in view.
func (p *prompt) draw(width int) line {
	label := cells.BoldCyan.Of(" " + p.label + " ")
	keys := drawHints([]hint{{"Enter", "done"}, {"Esc", "cancel"}})
	if p.yesOrNo {
		return join(label, drawHints([]hint{{"y", "yes"}, {"n", "no"}}))
	}
	text := plain(p.text).String()
	if over := cells.Width(text) - (width - label.Width() - 2); over > 0 {
		_, text = cells.Cut(text, over+2)
		text = "…" + text
	}
	answer := join(plain(text), cells.Inverse.Of(" "))
	if p.suggested {
		answer = cells.Inverse.Of(text)
	}
	return spread(join(label, answer), join(keys, space(1)), width)
}

// notice is a message that confirms or refuses the last key.
type notice struct {
	text    string
	refusal bool
}

func (m *model) notify(text string) { m.notice = notice{text: text} }
func (m *model) refuse(text string) { m.notice = notice{text: text, refusal: true} }

package tui

import (
	"cmp"
	"io"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"podtriage/tui/internal/cells"
)

// settleTime is the wait for a second whole frame after the start and after a resize. A container
// runtime sets the size just before it connects the output, so the first may reach nobody.
const settleTime = 400 * time.Millisecond

// What a session is told, besides keys.
type (
	measured  struct{}
	resized   struct{}
	settled   struct{}
	abandoned struct{}
)

// session joins the model to bubbletea's events and to the terminal.
type session struct {
	model   *model
	output  io.Writer
	size    func() (width, height int)
	painter cells.Painter

	idle, settle *time.Timer
	sawKey       bool
	abandoned    bool
}

func newSession(m *model, output io.Writer, size func() (int, int)) *session {
	return &session{model: m, output: output, size: size, painter: cells.Painter{Colour: !m.options.NoColor}}
}

func (s *session) idleLimit() time.Duration {
	return cmp.Or(s.model.options.IdleLimit, DefaultIdleLimit)
}

func (s *session) startTimers(send func(tea.Msg)) (stop func()) {
	s.idle = time.AfterFunc(s.idleLimit(), func() { send(abandoned{}) })
	s.settle = time.AfterFunc(settleTime, func() { send(settled{}) })
	return func() {
		s.idle.Stop()
		s.settle.Stop()
	}
}

func (s *session) Init() tea.Cmd { return s.paint() }

// View is empty, as the session paints by itself.
func (*session) View() string { return "" }

func (s *session) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	m := s.model
	switch msg := msg.(type) {
	case measured:
		if m.frozen {
			return s, nil
		}
		m.refresh()
	case resized:
		m.repaint = true
		s.settle.Reset(settleTime)
	case settled:
		m.repaint = true
	case abandoned:
		s.abandoned, m.quit = true, true
	case tea.KeyMsg:
		s.idle.Reset(s.idleLimit())
		// kubectl tells a user who sees nothing to press Enter.
		m.repaint, s.sawKey = m.repaint || !s.sawKey, true
		s.press(msg)
	}
	if m.quit {
		return s, tea.Quit
	}
	return s, s.paint()
}

// press splits keys that a slow link has merged: Esc and a key arrive as Alt, and letters as a word.
func (s *session) press(msg tea.KeyMsg) {
	if msg.Paste {
		s.model.paste(string(msg.Runes))
		return
	}
	var keys []string
	if msg.Alt {
		keys, msg.Alt = append(keys, "esc"), false
	}
	if msg.Type != tea.KeyRunes {
		keys = append(keys, msg.String())
	} else {
		for _, r := range msg.Runes {
			keys = append(keys, string(r))
		}
	}
	for i, key := range keys {
		if i > 0 {
			s.model.draw(s.size()) // each key acts on the screen that the previous key produced
		}
		s.model.press(key)
	}
}

func (s *session) paint() tea.Cmd {
	m := s.model
	var out []byte
	whole := m.repaint
	if whole {
		// Whoever has just attached has missed the switch of screens too.
		out = append(out, enterScreen+beginFrame...)
		s.painter.Forget()
	}
	if m.copied != "" {
		out = append(out, toClipboard(m.copied)...)
	}
	m.repaint = false
	m.copied = ""
	s.painter.ASCII = m.options.ASCII
	width, height := s.size()
	out = append(out, s.painter.Paint(m.draw(width, height), width, height)...)
	if len(out) == 0 {
		return nil
	}
	if whole {
		out = append(out, endFrame...)
	}
	if _, err := s.output.Write(out); err != nil {
		return tea.Quit // the terminal is gone
	}
	return nil
}

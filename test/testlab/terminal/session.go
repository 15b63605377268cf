//go:build linux

package terminal

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// patience bounds every wait. Only a hang reaches it, even on a busy machine.
const patience = 90 * time.Second

// A Session is a Terminal that ends the test when something fails.
type Session struct {
	*Terminal
	t testing.TB
}

// Open starts a program, which is killed when the test ends.
func Open(t testing.TB, cmd *exec.Cmd, width, height int) Session {
	t.Helper()
	terminal, err := Start(cmd, width, height)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(terminal.Close)
	return Session{terminal, t}
}

// Press types keys, and waits until the screen shows all the texts.
func (s Session) Press(keys string, texts ...string) {
	s.t.Helper()
	if err := s.Type(keys); err != nil {
		s.t.Fatal(err)
	}
	s.Want(texts...)
}

// Want waits until the screen shows all the texts.
func (s Session) Want(texts ...string) {
	s.t.Helper()
	s.WantThat(strings.Join(texts, " and "), func(screen string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
	})
}

// WantThat waits until the screen satisfies done.
func (s Session) WantThat(what string, done func(screen string) bool) {
	s.t.Helper()
	if !s.Await(patience, done) {
		s.t.Fatalf("the screen never showed %s\nbut:\n%s", what, s.Screen())
	}
}

// WantExit waits for the program's end.
func (s Session) WantExit(want int) {
	s.t.Helper()
	if code, err := s.ExitCode(patience); err != nil || code != want {
		s.t.Fatalf("exit code %d (%v), want %d; the screen:\n%s", code, err, want, s.Screen())
	}
}

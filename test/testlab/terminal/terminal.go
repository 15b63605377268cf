//go:build linux

// Package terminal runs a program on a real pty, and reads its screen through an emulator.
// Like a container's terminal before kubectl attaches, it answers no query.
package terminal

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// A Terminal is a pty with a program on it.
type Terminal struct {
	cmd    *exec.Cmd
	master *os.File
	ended  chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      bytes.Buffer
}

// Start starts the program. A size of 0x0 is passed on to it, and emulated as 80x24.
func Start(cmd *exec.Cmd, width, height int) (*Terminal, error) {
	// The terminal is taken from standard output, as standard input may be a pipe.
	attributes := &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1}
	master, err := pty.StartWithAttrs(cmd, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}, attributes)
	if err != nil {
		return nil, err
	}
	t := &Terminal{cmd: cmd, master: master, ended: make(chan struct{})}
	if width == 0 {
		width, height = 80, 24
	}
	t.replaceEmulator(width, height)
	go t.read()
	return t, nil
}

func (t *Terminal) replaceEmulator(width, height int) {
	t.endAnswers()
	emulator := vt.NewEmulator(width, height)
	t.emulator = emulator
	go func() { _, _ = io.Copy(io.Discard, emulator) }()
}

func (t *Terminal) endAnswers() {
	if t.emulator == nil {
		return
	}
	if pipe, ok := t.emulator.InputPipe().(io.Closer); ok {
		_ = pipe.Close()
	}
}

func (t *Terminal) read() {
	defer close(t.ended)
	buffer := make([]byte, 64<<10)
	for {
		n, err := t.master.Read(buffer)
		t.mu.Lock()
		t.raw.Write(buffer[:n])
		_, _ = t.emulator.Write(buffer[:n])
		t.mu.Unlock()
		if err != nil {
			_ = t.cmd.Wait() // ExitCode reads the outcome
			return
		}
	}
}

// Type sends keys.
func (t *Terminal) Type(keys string) error {
	_, err := t.master.WriteString(keys)
	return err
}

// Resize changes the size as a user's window does.
func (t *Terminal) Resize(width, height int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emulator.Resize(width, height)
	return pty.Setsize(t.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// Attach puts a new emulator in place, which has seen none of the output so far.
func (t *Terminal) Attach(width, height int) error {
	t.mu.Lock()
	t.replaceEmulator(width, height)
	t.mu.Unlock()
	return t.Resize(width, height)
}

// Inspect gives the emulator to look at.
func (t *Terminal) Inspect(look func(*vt.Emulator)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	look(t.emulator)
}

// Screen is the text on the screen, without trailing spaces.
func (t *Terminal) Screen() string {
	var rows []string
	t.Inspect(func(e *vt.Emulator) { rows = strings.Split(e.String(), "\n") })
	for i := range rows {
		rows[i] = strings.TrimRight(rows[i], " ")
	}
	return strings.Join(rows, "\n")
}

// Output is every byte that the program has written.
func (t *Terminal) Output() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.raw.String()
}

// Await reports whether the screen came to satisfy done in time, and before the program's end.
func (t *Terminal) Await(patience time.Duration, done func(screen string) bool) bool {
	const poll = 10 * time.Millisecond
	deadline := time.After(patience)
	for !done(t.Screen()) {
		select {
		case <-time.After(poll):
		case <-t.ended:
			return done(t.Screen())
		case <-deadline:
			return false
		}
	}
	return true
}

// ExitCode waits for the program's end.
func (t *Terminal) ExitCode(patience time.Duration) (int, error) {
	select {
	case <-t.ended:
		return t.cmd.ProcessState.ExitCode(), nil
	case <-time.After(patience):
		return 0, errors.New("the program has not ended")
	}
}

// Cooked reports whether the terminal echoes and edits lines, as a shell leaves it.
func (t *Terminal) Cooked() bool {
	modes, err := unix.IoctlGetTermios(int(t.master.Fd()), unix.TCGETS)
	return err == nil && modes.Lflag&unix.ECHO != 0 && modes.Lflag&unix.ICANON != 0
}

// Close kills the program if it still runs.
func (t *Terminal) Close() {
	select {
	case <-t.ended:
	default:
		_ = syscall.Kill(-t.cmd.Process.Pid, syscall.SIGKILL) // it may have ended just now
		<-t.ended
	}
	_ = t.master.Close()
	t.endAnswers()
}

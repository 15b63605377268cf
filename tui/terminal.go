package tui

import (
	"encoding/base64"
	"fmt"
	"os"

	"golang.org/x/term"
)

const (
	// The alternate screen, no cursor, and marks around pasted text.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?2004h"
	// Between these a terminal holds its picture, so that a whole frame does not flicker.
	beginFrame, endFrame = "\x1b[?2026h", "\x1b[?2026l"
	// The line break lets the report start on a line of its own in a container's log.
	leaveScreen = "\x1b[m\x1b[?2004l\x1b[?25h\x1b[?1049l\r\n"

	// A terminal has no size until kubectl attaches.
	assumedWidth, assumedHeight = 80, 24
	// No real terminal is larger, and a false size must not cost memory.
	largestWidth, largestHeight = 1000, 300
)

// takeTerminal makes keys arrive one by one. The session enters the screen with its first frame.
func takeTerminal(input, output *os.File) (restore func(), err error) {
	before, err := term.MakeRaw(int(input.Fd()))
	if err != nil {
		return nil, fmt.Errorf("the live screen cannot use this terminal: %w; use -o text", err)
	}
	return func() {
		// These fail only when the terminal is gone.
		_, _ = output.WriteString(leaveScreen)
		_ = term.Restore(int(input.Fd()), before)
	}, nil
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func sizeOf(output *os.File) (width, height int) {
	width, height, err := term.GetSize(int(output.Fd()))
	if err != nil || width <= 0 || height <= 0 {
		return assumedWidth, assumedHeight
	}
	return min(width, largestWidth), min(height, largestHeight)
}

// toClipboard is OSC 52, which reaches the user's own clipboard through kubectl and ssh.
func toClipboard(text string) string {
	return "\x1b]52;c;" + base64.StdEncoding.EncodeToString([]byte(text)) + "\a"
}

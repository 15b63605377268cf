package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"podtriage/cmd/internal/render"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

const (
	// firstProgress is when progress is first shown. Short runs need none, and kubectl has attached by then.
	firstProgress = 2 * time.Second
	// A log keeps every line, so there the interval between lines doubles, up to longestLogGap.
	longestLogGap = time.Minute
)

// progress tells on standard error that a long run is alive.
type progress struct {
	out      *os.File
	terminal bool // one line is rewritten
	silent   bool
	next     time.Duration
	shown    string
}

func newProgress(out *os.File, format render.Format) *progress {
	terminal := render.IsTerminal(out)
	return &progress{
		out: out, next: firstProgress, terminal: terminal && os.Getenv("TERM") != "dumb",
		// A container's log mixes both streams, and a program may be reading it.
		silent: format.ForMachines() && (!terminal || render.IsTerminal(os.Stdout)),
	}
}

func (p *progress) show(snapshot record.Snapshot) {
	elapsed := time.Since(snapshot.StartedAt)
	if p.silent || elapsed < p.next {
		return
	}
	var running []string
	for _, step := range snapshot.Progress {
		if step.State == record.Running {
			running = append(running, fmt.Sprintf("%s %.0f%%", step.Sensor, step.Fraction*100))
		}
	}
	line := fmt.Sprintf("Measuring, %.0f s: %s", elapsed.Seconds(), strings.Join(running, ", "))
	switch {
	case len(running) == 0 || line == p.shown:
	case p.terminal:
		p.shown = line
		_, _ = fmt.Fprint(p.out, "\r\x1b[K", safetext.Clip(line, render.StyleFor(p.out).Columns()-1))
	default:
		p.next = elapsed + min(elapsed, longestLogGap)
		_, _ = fmt.Fprintln(p.out, line)
	}
}

func (p *progress) clear() {
	if p.shown != "" {
		_, _ = fmt.Fprint(p.out, "\r\x1b[K")
	}
}

// Package tui is podtriage's live screen. It shows the report of package checks, and judges nothing itself.
package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/probes"
	"podtriage/probes/record"
	"podtriage/tui/internal/noquery"
)

func init() { noquery.Restore() }

// DefaultIdleLimit ends a screen that nobody uses: an abandoned debug container cannot be deleted.
const DefaultIdleLimit = 30 * time.Minute

// frameGap is the least time between frames that no key asked for. It looks live, and spares the pod's CPU.
const frameGap = 250 * time.Millisecond

// Options says where and how to draw.
type Options struct {
	Input, Output *os.File // terminals; standard input and output if nil

	NoColor   bool
	ASCII     bool
	IdleLimit time.Duration // how long to go on with no key; DefaultIdleLimit if zero

	// Save stores a report under the name that the user typed, or on Output if that is "-".
	// Without it the screen offers no saving.
	Save func(name string, rep report.Report) error
	// SavesElsewhere says that Save stores on the user's machine, where this program does not run.
	SavesElsewhere bool
	// Others, if set, adds the pod's other containers to a live run.
	Others OtherContainers
}

// OtherContainers is what is being measured of the pod's other containers, by runs of their own.
type OtherContainers interface {
	Snapshot() []record.OtherContainer
	Changed() <-chan struct{}
}

// Watch shows a run and lets the user steer it. It returns, with the terminal restored, when the
// user quits or stays away, or ctx ends. The collector is left running.
func Watch(ctx context.Context, collector *probes.Collector, options Options) error {
	return run(ctx, newModel(checks.Evaluate(collector.Snapshot()), collector, options), collector.Changed())
}

// Show is Watch for a saved report, whose verdicts it shows as they are.
func Show(ctx context.Context, rep report.Report, options Options) error {
	return run(ctx, newModel(rep, nil, options), nil)
}

func run(ctx context.Context, m *model, changed <-chan struct{}) (err error) {
	input := cmp.Or(m.options.Input, os.Stdin)
	output := cmp.Or(m.options.Output, os.Stdout)
	s := newSession(m, output, func() (int, int) { return sizeOf(output) })
	// The session paints by cells. Bubbletea's renderer sends whole lines, and wakes up even when idle.
	program := tea.NewProgram(s, tea.WithInput(input), tea.WithOutput(output), tea.WithoutRenderer(), tea.WithoutSignalHandler())

	restore, err := takeTerminal(input, output)
	if err != nil {
		return err
	}
	defer func() {
		restore()
		if s.abandoned {
			_, _ = fmt.Fprintf(output, "Closed after %s with no key.\n\n", clock(s.idleLimit().Seconds()))
		}
	}()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, program.Quit)
	go forwardResizes(ctx, func() { program.Send(resized{}) })
	go forwardChanges(ctx, changed, func() { program.Send(measured{}) })
	if others := m.options.Others; others != nil {
		go forwardChanges(ctx, others.Changed(), func() { program.Send(measured{}) })
	}
	defer s.startTimers(program.Send)()

	// Any other error is a terminal that has gone away, which ends the screen as quitting does.
	if _, err := program.Run(); errors.Is(err, tea.ErrProgramPanic) || (err != nil && isTerminal(input)) {
		return fmt.Errorf("the live screen failed: %w; use -o text", err)
	}
	return nil
}

func forwardChanges(ctx context.Context, changed <-chan struct{}, notify func()) {
	for {
		select {
		case <-changed:
			notify()
			time.Sleep(frameGap)
		case <-ctx.Done():
			return
		}
	}
}

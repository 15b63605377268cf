package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"podtriage/checks/report"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
	"podtriage/probes"
	"podtriage/tui"
)

// asciiVariable, when set, keeps the live screen to ASCII.
const asciiVariable = "PODTRIAGE_ASCII"

// wantsScreen resolves --output auto and tui.
func (c *call) wantsScreen() (bool, error) {
	if c.Output != render.FormatAuto && c.Output != render.FormatTUI {
		return false, nil
	}
	_, release, err := c.openKeyboard()
	if err == nil {
		release()
	} else if c.Output == render.FormatTUI {
		return false, fmt.Errorf("-o tui needs a terminal, but %w; use kubectl debug -it, or -o text", err)
	}
	return err == nil, nil
}

// openKeyboard finds the terminal to read keys from, or says why there can be no live screen.
func (c *call) openKeyboard() (keys *os.File, release func(), err error) {
	inputIsFile := slices.Contains(append([]string{c.EnvFile, c.PodFile, c.ResolvConf}, c.Operands...), "-")
	switch {
	case !render.IsTerminal(os.Stdout):
		return nil, nil, errors.New("standard output is not one")
	case os.Getenv("TERM") == "dumb":
		return nil, nil, errors.New("TERM is dumb")
	case inBackground(os.Stdout):
		return nil, nil, errors.New("this is a background job")
	case render.IsTerminal(os.Stdin):
		return os.Stdin, func() {}, nil
	case inputIsFile || c.Output == render.FormatTUI:
		tty, err := os.Open("/dev/tty")
		if err == nil {
			return tty, func() { _ = tty.Close() }, nil
		}
	}
	return nil, nil, errors.New("standard input is not one")
}

// watchOnScreen returns when the user quits or ctx ends.
func watchOnScreen(ctx context.Context, c *call, collector *probes.Collector) error {
	return c.onScreen(func(options tui.Options) error {
		if screen := screenAddress(); screen != nil {
			options.Others = receiveOthers(ctx, screen, collector.Snapshot)
		}
		return tui.Watch(ctx, collector, options)
	})
}

func showOnScreen(ctx context.Context, c *call, rep report.Report) error {
	return c.onScreen(func(options tui.Options) error { return tui.Show(ctx, rep, options) })
}

func (c *call) onScreen(show func(tui.Options) error) error {
	keys, release, err := c.openKeyboard()
	if err != nil {
		return fmt.Errorf("the live screen needs a terminal, but %w", err)
	}
	defer release()
	// A user who asked for a long run may leave it alone. The extra minute is for the sensors that run before and after.
	idleLimit := max(tui.DefaultIdleLimit, c.Options.Duration+time.Minute)
	save := saveFromScreen
	if underPlugin() {
		save = saveThroughPlugin()
	}
	return show(tui.Options{
		Input: keys, Output: os.Stdout, IdleLimit: idleLimit, Save: save, SavesElsewhere: underPlugin(),
		NoColor: os.Getenv("NO_COLOR") != "" || isVT(), ASCII: wantsASCII(),
	})
}

func saveFromScreen(name string, rep report.Report) error {
	if name != "-" {
		return reportfile.Save(name, rep)
	}
	// In the log, the report must start on a line of its own.
	if _, err := os.Stdout.WriteString("\r\n"); err != nil {
		return err
	}
	return render.JSON(os.Stdout, rep)
}

// wantsASCII reports whether the TUI must avoid Unicode. No locale counts as UTF-8, since a container has none whatever
// the user's terminal can do.
func wantsASCII() bool {
	if forced := os.Getenv(asciiVariable); forced != "" {
		return forced != "0"
	}
	locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"), "utf8"))
	// The Linux console's fonts lack the dots of the plot.
	return !strings.Contains(strings.ReplaceAll(locale, "-", ""), "utf8") || isVT() || os.Getenv("TERM") == "linux"
}

// isVT is true of a serial terminal such as the vt100, which has neither colour nor UTF-8.
func isVT() bool {
	model, found := strings.CutPrefix(os.Getenv("TERM"), "vt")
	return found && model != "" && model[0] >= '0' && model[0] <= '9'
}

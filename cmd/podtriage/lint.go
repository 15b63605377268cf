package main

import (
	"context"

	"podtriage/cmd/internal/lint"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/verdict"
)

// runLint prints text on a terminal too, as a linter does, unless the screen is asked for by name.
func runLint(ctx context.Context, c *call) (int, error) {
	if c.output == render.FormatAuto {
		c.output = render.FormatText
	}
	onScreen, err := c.wantsScreen()
	if err != nil {
		return 0, err
	}
	in := lint.NewInput(c.lint)
	for _, path := range c.args {
		if err := in.AddPath(ctx, path); err != nil {
			return 0, err
		}
	}
	report, err := in.Report()
	if err == nil && onScreen {
		err = showOnScreen(ctx, c, report)
	}
	if err != nil {
		return 0, err
	}
	writeTerminationMessage(report)
	return verdict.ExitCode(report, c.failOn), c.deliver(report, nil)
}

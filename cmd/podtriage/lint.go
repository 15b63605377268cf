package main

import (
	"context"
	"fmt"
	"strings"

	"podtriage/cmd/internal/lint"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/verdict"
)

// runLint prints text on a terminal too, as a linter does, unless the screen is asked for by name.
func runLint(ctx context.Context, c *call) (int, error) {
	if c.Output == render.FormatAuto {
		c.Output = render.FormatText
	}
	onScreen, err := c.wantsScreen()
	if err != nil {
		return 0, err
	}
	in := lint.NewInput(c.Lint)
	for _, path := range c.Operands {
		if err := in.AddPath(ctx, path); err != nil {
			return 0, err
		}
	}
	if c.ListLinks {
		return verdict.Passed, printLinks(in, c.Lint.Namespace)
	}
	report, err := in.Report()
	if err == nil && onScreen {
		err = showOnScreen(ctx, c, report)
	}
	if err != nil {
		return 0, err
	}
	writeTerminationMessage(report)
	return verdict.ExitCode(report, c.FailOn), c.deliver(report, nil)
}

func printLinks(in *lint.Input, namespace string) error {
	links, err := in.Links(namespace)
	if err == nil {
		_, err = fmt.Println(strings.Join(links, "\n"))
	}
	return err
}

package main

import (
	"context"

	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
)

// runShow gives the verdicts as they were saved, whatever today's thresholds are.
func runShow(ctx context.Context, c *call) (int, error) {
	onScreen, err := c.wantsScreen()
	if err != nil {
		return 0, err
	}
	report, err := reportfile.Load(ctx, c.Operands[0])
	if err != nil {
		return 0, err
	}
	if onScreen {
		if err := showOnScreen(ctx, c, report); err != nil {
			return 0, err
		}
	}
	return verdict.ExitCode(report, c.FailOn), c.deliver(report, nil)
}

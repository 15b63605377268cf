package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"podtriage/cmd/internal/fleet"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
)

// runShow gives the verdicts as they were saved, whatever today's thresholds are.
func runShow(ctx context.Context, c *call) (int, error) {
	onScreen, err := c.wantsScreen()
	if err != nil {
		return 0, err
	}
	saved, err := reportfile.LoadEither(ctx, c.Operands[0])
	if err != nil {
		return 0, err
	}
	if saved.Fleet != nil {
		return saved.Fleet.ExitCode(c.FailOn), c.showFleet(*saved.Fleet)
	}
	if onScreen {
		if err := showOnScreen(ctx, c, saved.Report); err != nil {
			return 0, err
		}
	}
	return verdict.ExitCode(saved.Report, c.FailOn), c.deliver(saved.Report, nil)
}

// showFleet saves and prints; a failure of one does not stop the other.
func (c *call) showFleet(d fleet.Document) error {
	if c.Output == render.FormatTUI {
		return errors.New("a fleet has no live screen; use -o text or -o html, or take one pod's report out of it, " +
			"as with: jq '.pods[0].report'")
	}
	var saveErr error
	if c.Save != "" {
		saveErr = reportfile.SaveFleet(c.Save, d)
	}
	printErr := c.printFleet(d)
	if saveErr == nil && printErr != nil {
		return fmt.Errorf("cannot write the report: %w", printErr)
	}
	return saveErr
}

func (c *call) printFleet(d fleet.Document) error {
	if c.Output == render.FormatNDJSON {
		for _, member := range d.Members {
			if err := render.FleetEvent(os.Stdout, member); err != nil {
				return err
			}
		}
	}
	return render.Fleet(os.Stdout, c.Output, d, c.ReportStyle())
}

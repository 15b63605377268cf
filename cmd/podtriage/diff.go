package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"podtriage/cmd/internal/diff"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
)

func runDiff(ctx context.Context, c *call) (int, error) {
	if c.output != render.FormatAuto && c.output != render.FormatText && c.output != render.FormatJSON {
		return 0, fmt.Errorf("diff has no --output %s; use text or json", c.output)
	}
	if c.args[0] == "-" && c.args[1] == "-" {
		return 0, errors.New("only one report can be - (standard input)")
	}
	before, err := reportfile.LoadVerdicts(ctx, c.args[0])
	if err != nil {
		return 0, err
	}
	after, err := reportfile.LoadVerdicts(ctx, c.args[1])
	if err != nil {
		return 0, err
	}
	d := diff.Compare(before, after)
	if c.output == render.FormatJSON {
		err = d.WriteJSON(os.Stdout)
	} else {
		err = d.WriteText(os.Stdout, render.StyleFor(os.Stdout))
	}
	switch {
	case err != nil:
		return 0, fmt.Errorf("cannot write the comparison: %w", err)
	case d.Regression:
		return verdict.Failed, nil
	case !d.Conclusive:
		return verdict.Incomplete, nil
	}
	return verdict.Passed, nil
}

package main

import (
	"context"
	"fmt"
	"os"

	"podtriage/cmd/internal/diff"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
)

func runDiff(ctx context.Context, c *call) (int, error) {
	before, err := reportfile.LoadVerdicts(ctx, c.Operands[0])
	if err != nil {
		return 0, err
	}
	after, err := reportfile.LoadVerdicts(ctx, c.Operands[1])
	if err != nil {
		return 0, err
	}
	d := diff.Compare(before, after)
	if c.Output == render.FormatJSON {
		err = d.WriteJSON(os.Stdout)
	} else {
		err = render.Outline(os.Stdout, c.Output, d.Outline(&before, &after), render.StyleFor(os.Stdout))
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

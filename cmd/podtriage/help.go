package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/cmd/internal/cli"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/version"
)

func runVersion(context.Context, *call) (int, error) {
	_, err := fmt.Println("podtriage", version.String())
	return verdict.Passed, err
}

func runExplain(_ context.Context, c *call) (int, error) {
	style := render.StyleFor(os.Stdout)
	if len(c.Operands) == 0 {
		return verdict.Passed, render.Index(os.Stdout, checks.Catalog(), style)
	}
	id := c.Operands[0]
	matching := slices.DeleteFunc(checks.Catalog(), func(check report.Check) bool {
		return check.ID != id && !strings.HasPrefix(check.ID, id+".")
	})
	if len(matching) == 0 {
		return 0, fmt.Errorf("no check is named %q; podtriage explain lists them", id)
	}
	return verdict.Passed, render.Explain(os.Stdout, matching, style)
}

func runHelp(_ context.Context, c *call) (int, error) {
	name := strings.Join(c.Operands, "")
	cmd, found := cli.FindCommand(name)
	if !found {
		return 0, fmt.Errorf("no command is named %q; podtriage --help lists them", name)
	}
	return verdict.Passed, cli.PrintHelp(cmd)
}

func runCompletion(_ context.Context, c *call) (int, error) {
	return verdict.Passed, cli.WriteCompletion(os.Stdout, c.Operands[0])
}

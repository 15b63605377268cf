package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"podtriage/checks"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/version"
)

const helpColumn = 26

func runVersion(context.Context, *call) (int, error) {
	_, err := fmt.Println("podtriage", version.String())
	return verdict.Passed, err
}

func runExplain(_ context.Context, c *call) (int, error) {
	style := render.StyleFor(os.Stdout)
	if len(c.args) == 0 {
		return verdict.Passed, render.Index(os.Stdout, checks.Catalog(), style)
	}
	id := c.args[0]
	matching := slices.DeleteFunc(checks.Catalog(), func(check checks.Check) bool {
		return check.ID != id && !strings.HasPrefix(check.ID, id+".")
	})
	if len(matching) == 0 {
		return 0, fmt.Errorf("no check is named %q; podtriage explain lists them", id)
	}
	return verdict.Passed, render.Explain(os.Stdout, matching, style)
}

func runHelp(_ context.Context, c *call) (int, error) {
	name := strings.Join(c.args, "")
	cmd, found := findCommand(name)
	if !found {
		return 0, fmt.Errorf("no command is named %q; podtriage --help lists them", name)
	}
	return verdict.Passed, printHelp(cmd)
}

func printHelp(cmd command) error {
	page := render.NewPage(render.StyleFor(os.Stdout))
	section := func(title string) {
		page.Blank()
		page.Title(title)
	}
	page.Paragraph(strings.TrimSuffix(cmd.summary, ".") + ".")
	section("Usage")
	page.Paragraph("  " + cmd.title() + " " + cmd.operands)
	section("Examples")
	page.Paragraph("$ " + strings.Join(cmd.examples, "\n$ "))
	if cmd.name == "" {
		section("Commands")
		for _, other := range commands()[1:] {
			page.Entry("  "+other.name, len("  completion  "), other.summary)
		}
	}
	if cmd.name == "demo" {
		section("Faults")
		listFaults(page)
	}
	if len(cmd.flags) > 0 {
		section("Flags")
	}
	new(call).flagSet().VisitAll(func(flag *pflag.Flag) {
		if slices.Contains(cmd.flags, flag.Name) {
			value, usage := pflag.UnquoteUsage(flag)
			page.Entry(flagLabel(flag, value), helpColumn, usage)
		}
	})
	if cmd.name == "" {
		page.Blank()
		page.Paragraph("An input file may be - for standard input. Exit code: 1 something reached --fail-on; " +
			"2 a wrong call or unreadable input; 3 cut short, or something named could not be examined; else 0.")
	}
	return page.Flush(os.Stdout)
}

func flagLabel(flag *pflag.Flag, value string) string {
	short := "    "
	if flag.Shorthand != "" {
		short = "-" + flag.Shorthand + ", "
	}
	return strings.TrimRight("  "+short+"--"+flag.Name+" "+value, " ")
}

package cli

import (
	"os"
	"strings"

	"github.com/spf13/pflag"

	"podtriage/cmd/internal/demo"
	"podtriage/cmd/internal/render"
)

const helpColumn = 26

// PrintHelp writes a command's help to standard output.
func PrintHelp(cmd Command) error {
	page := render.NewPage(render.StyleFor(os.Stdout))
	section := func(title string) {
		page.Blank()
		page.Title(title)
	}
	page.Paragraph(strings.TrimSuffix(cmd.summary, ".") + ".")
	section("Usage")
	page.Paragraph("  " + cmd.usage())
	section("Examples")
	page.Paragraph("$ " + strings.Join(cmd.examples, "\n$ "))
	switch cmd.Name {
	case "":
		section("Commands")
		for _, other := range Commands() {
			page.Entry("  "+other.Name, len("  completion  "), other.summary)
		}
	case "demo":
		section("Faults")
		for _, fault := range demo.Faults() {
			page.Entry("  "+fault.Name, helpColumn, fault.Story)
		}
	}
	if cmd.flags != 0 {
		section("Flags")
		ListFlags(page, flagSetOf(cmd), helpColumn)
	}
	if cmd.Name == "" {
		page.Blank()
		page.Paragraph("An input file may be - for standard input. Exit code: 1 something reached --fail-on; " +
			"2 a wrong call or unreadable input; 3 cut short, or something named could not be examined; else 0.")
	}
	return page.Flush(os.Stdout)
}

func flagSetOf(cmd Command) *pflag.FlagSet {
	set := NewFlagSet()
	for _, f := range allFlags() {
		if cmd.takes(f) {
			f.addTo(set)
		}
	}
	return set
}

// ListFlags writes an entry for each flag, with its usage at the column.
func ListFlags(page *render.Page, set *pflag.FlagSet, column int) {
	set.VisitAll(func(f *pflag.Flag) {
		short := "    "
		if f.Shorthand != "" {
			short = "-" + f.Shorthand + ", "
		}
		value, usage := pflag.UnquoteUsage(f)
		label := strings.TrimRight("  "+short+"--"+f.Name+" "+value, " ")
		page.Entry(label, column, usage)
	})
}

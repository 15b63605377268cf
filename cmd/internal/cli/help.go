package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"podtriage/cmd/internal/demo"
	"podtriage/cmd/internal/render"
)

// The columns at which the descriptions of commands and of flags start.
const (
	commandColumn = 14
	flagColumn    = 26
)

const rootFooter = "An input file may be - for standard input. Exit code: 1 something reached --fail-on; " +
	"2 a wrong call or unreadable input; 3 cut short, or something named could not be examined; else 0."

// PrintHelp writes the help of one of podtriage's commands to standard output.
func PrintHelp(row Command) error {
	cmd, _, err := NewCall().cobraTree().Find(strings.Fields(row.Name))
	if err != nil {
		return err
	}
	page := NewHelpPage(cmd, "  "+row.usage())
	if cmd.HasSubCommands() {
		page.Section("Commands", "")
		for _, sub := range cmd.Commands() {
			page.Entry("  "+sub.Name(), commandColumn, sub.Short)
		}
	}
	if row.Name == "demo" {
		page.Section("Faults", "")
		for _, fault := range demo.Faults() {
			page.Entry("  "+fault.Name, flagColumn, fault.Story)
		}
	}
	page.Flags(cmd.LocalFlags(), flagColumn)
	if !cmd.HasParent() {
		page.Blank()
		page.Paragraph(rootFooter)
	}
	return page.Flush(os.Stdout)
}

// HelpPage lays out help for both programs. Cobra's own layout does not wrap to the terminal's width.
type HelpPage struct{ *render.Page }

// NewHelpPage starts a page with the command's summary, usage and examples.
func NewHelpPage(cmd *cobra.Command, usage string) HelpPage {
	page := HelpPage{render.NewPage(render.StyleFor(os.Stdout))}
	page.Paragraph(strings.TrimSuffix(cmd.Short, ".") + ".")
	page.Section("Usage", usage)
	page.Section("Examples", cmd.Example)
	return page
}

// Section adds a heading, and its text if it has any.
func (p HelpPage) Section(title, text string) {
	p.Blank()
	p.Title(title)
	if text != "" {
		p.Paragraph(text)
	}
}

// Flags lists the flags that are not hidden, with their descriptions at the column.
func (p HelpPage) Flags(set *pflag.FlagSet, column int) {
	p.Section("Flags", "")
	set.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		short := "    "
		if f.Shorthand != "" {
			short = "-" + f.Shorthand + ", "
		}
		value, usage := pflag.UnquoteUsage(f)
		p.Entry(strings.TrimRight("  "+short+"--"+f.Name+" "+value, " "), column, usage)
	})
}

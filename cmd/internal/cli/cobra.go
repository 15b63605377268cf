package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func init() { cobra.EnableCommandSorting = false } // help lists commands in the order of the table

// NewRoot gives a program's root command, with the settings that both programs share.
func NewRoot(name string) *cobra.Command {
	root := &cobra.Command{Use: name, Args: cobra.ArbitraryArgs, SilenceErrors: true, SilenceUsage: true}
	root.CompletionOptions.DisableDefaultCmd = true
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.SetErr(io.Discard)
	root.Flags().SortFlags = false
	root.PersistentFlags().SortFlags = false
	return root
}

// Invocation is what cobra found in a command line, besides the values of the flags.
type Invocation struct {
	Words     []string // the arguments that are no flags, starting with the command's name
	Completed bool     // a shell asked for completions, and cobra has printed them
}

// Execute parses args. It runs no command, since the plugin parses podtriage's commands to run them in a pod.
func Execute(root *cobra.Command, args []string) (Invocation, error) {
	var found Invocation
	root.SetHelpFunc(func(*cobra.Command, []string) {}) // the caller prints it, if Call.Help is set
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		cmd.Run = func(*cobra.Command, []string) {}
	}
	root.SetArgs(append([]string{}, args...)) // for nil, cobra would read os.Args
	cmd, err := root.ExecuteC()
	if cmd != root {
		found.Words = []string{cmd.Name()}
	}
	found.Words = append(found.Words, cmd.Flags().Args()...)
	found.Completed = cmd.Name() == cobra.ShellCompRequestCmd
	return found, err
}

// cobraTree builds podtriage's commands from the tables, with every flag bound to c.
func (c *Call) cobraTree() *cobra.Command {
	root := NewRoot("podtriage")
	c.describe(root, defaultRun(), root.PersistentFlags())
	for _, row := range Commands() {
		cmd := &cobra.Command{Use: row.Name, Hidden: c.forPod && !row.measures}
		cmd.Flags().SortFlags = false
		c.describe(cmd, row, cmd.Flags())
		root.AddCommand(cmd)
		if row.Name == "help" {
			root.SetHelpCommand(cmd)
		}
	}
	return root
}

// describe fills in cmd from its row. A flag that the command does not take is hidden and not left out,
// so that the error can say "does not apply" in place of "unknown flag".
func (c *Call) describe(cmd *cobra.Command, row Command, set *pflag.FlagSet) {
	cmd.Use = strings.TrimSpace(cmd.Use + " " + row.operands.usage)
	cmd.Short = row.summary
	cmd.Example = "$ " + strings.Join(row.examples, "\n$ ")
	cmd.ValidArgsFunction = row.operands.choices.complete
	for _, f := range c.flags() {
		added := f.addTo(cmd, set)
		added.Hidden = !row.offers(f)
		added.Value = observed{f.value, func(typed string) { c.given = append(c.given, givenFlag{f, typed}) }}
	}
}

func (f flag) addTo(cmd *cobra.Command, set *pflag.FlagSet) *pflag.Flag {
	added := set.VarPF(f.value, f.name, f.short, f.usage)
	if _, isToggle := f.value.(toggle); isToggle {
		added.NoOptDefVal = "true"
	}
	if f.choices.files || f.choices.words != nil {
		_ = cmd.RegisterFlagCompletionFunc(f.name, f.choices.complete) // fails only for an unknown flag
	}
	return added
}

// observed is a flag's value that also passes on the text as it was typed.
type observed struct {
	pflag.Value
	onSet func(typed string)
}

func (o observed) Set(typed string) error {
	o.onSet(typed)
	return o.Value.Set(typed)
}

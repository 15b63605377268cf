package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"podtriage/checks"
	"podtriage/cmd/internal/demo"
)

// bashWithoutPackage splits the line into words, which cobra's script leaves to the bash-completion package.
// Most containers and Macs do not have that package.
const bashWithoutPackage = `__podtriage_init_completion() {
    read -ra words <<<"${COMP_LINE:0:COMP_POINT}."
    cword=$((${#words[@]} - 1)); cur=${words[cword]%.}; words[cword]=$cur
}
`

// WriteCompletion writes a shell's completion script.
func WriteCompletion(w io.Writer, shell string) error {
	root := NewCall().cobraTree()
	switch shell {
	case "bash":
		if err := root.GenBashCompletionV2(w, true); err != nil {
			return err
		}
		_, err := io.WriteString(w, bashWithoutPackage)
		return err
	case "zsh":
		return root.GenZshCompletion(w)
	case "fish":
		return root.GenFishCompletion(w, true)
	}
	return fmt.Errorf("no completion for %q; use bash, zsh or fish", shell)
}

// choices is what a shell offers for a value: files, a list of words, or nothing.
type choices struct {
	files bool
	words func() []string
}

var anyFile = choices{files: true}

func oneOf(words ...string) choices {
	return choices{words: func() []string { return words }}
}

// complete is a cobra.CompletionFunc.
func (c choices) complete(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if c.files {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var matches []cobra.Completion
	if c.words != nil {
		for _, word := range c.words() {
			if strings.HasPrefix(word, typed) {
				matches = append(matches, word)
			}
		}
	}
	return matches, cobra.ShellCompDirectiveNoFileComp
}

func commandNames() (names []string) {
	for _, cmd := range Commands() {
		names = append(names, cmd.Name)
	}
	return names
}

func checkIDs() (ids []string) {
	for _, check := range checks.Catalog() {
		ids = append(ids, check.ID)
	}
	return ids
}

func faultNames() (names []string) {
	for _, fault := range demo.Faults() {
		names = append(names, fault.Name)
	}
	return names
}

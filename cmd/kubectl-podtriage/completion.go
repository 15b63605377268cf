package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"podtriage/cmd/internal/cli"
	"podtriage/cmd/internal/verdict"
)

// completerName is the program that kubectl runs to complete this plugin's arguments. It is a link to the plugin.
const completerName = "kubectl_complete-podtriage"

// completionRequest gives the words typed so far, if a shell is asking what may follow.
func completionRequest(args []string) (words []string, asked bool) {
	if len(args) > 0 && args[0] == cobra.ShellCompRequestCmd {
		return args[1:], true
	}
	return args, strings.HasPrefix(filepath.Base(os.Args[0]), completerName)
}

// complete prints the completions of the last word. After "--" they are those of podtriage itself.
func complete(words []string) int {
	request := []string{cobra.ShellCompRequestCmd}
	var err error
	if _, passed := splitAtDashes(words); len(passed) > 0 {
		err = cli.NewCall().ParsePassed(slices.Concat(request, passed))
	} else {
		_, err = cli.Execute(newCall().command(), slices.Concat(request, words))
	}
	if err != nil {
		return fail(err, verdict.WrongCall)
	}
	return verdict.Passed
}

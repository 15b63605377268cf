package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"podtriage/checks"
	"podtriage/cmd/internal/demo"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/verdict"
)

func runCompletion(_ context.Context, c *call) (int, error) {
	var script string
	switch c.args[0] {
	case "bash":
		script = bashCompletion()
	case "zsh":
		script = zshCompletion()
	case "fish":
		script = fishCompletion()
	default:
		return 0, fmt.Errorf("no completion for %q; use bash, zsh or fish", c.args[0])
	}
	_, err := os.Stdout.WriteString(script)
	return verdict.Passed, err
}

// choices is what may stand as a value: files, some plain words, or nothing that a shell can guess.
type choices struct {
	files bool
	words []string
}

// completedFlag is a flag as a completion script needs it.
type completedFlag struct {
	long, short string
	usage       string
	value       string // the name of its value, if it takes one
	choices
}

func (f completedFlag) spellings() []string {
	if f.short == "" {
		return []string{"--" + f.long}
	}
	return []string{"-" + f.short, "--" + f.long}
}

func (f completedFlag) appliesTo(cmd command) bool {
	return slices.Contains(cmd.flags, f.long) || f.long == "help" || f.long == "version" && cmd.name == ""
}

func completedFlags() (flags []completedFlag) {
	new(call).flagSet().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		flags = append(flags, completedFlag{flag.Name, flag.Shorthand, usage, value, choicesFor(value)})
	})
	return flags
}

// operandChoices goes by the first operand of the usage line.
func operandChoices(cmd command) choices {
	first, _, _ := strings.Cut(cmd.operands, " ")
	return choicesFor(strings.Trim(first, "[.]"))
}

// choicesFor knows a value by the name that help gives it.
func choicesFor(value string) (c choices) {
	switch value {
	case "FILE", "PATH", "REPORT", "BEFORE":
		c.files = true
	case "FORMAT":
		c.words = render.Formats()
	case "LEVEL":
		c.words = verdict.Levels()
	case "MODE":
		c.words = []string{"half-open", "normal"}
	case "COMMAND":
		for _, cmd := range commands()[1:] {
			c.words = append(c.words, cmd.name)
		}
	case "ID":
		for _, check := range checks.Catalog() {
			c.words = append(c.words, check.ID)
		}
	case "FAULT":
		for _, fault := range demo.Faults() {
			c.words = append(c.words, fault.Name)
		}
	default:
		if strings.Contains(value, "|") {
			c.words = strings.Split(value, "|")
		}
	}
	return c
}

// valuedSpellings lists the flags whose next word is their value, and so no command.
func valuedSpellings(separator string) string {
	var spellings []string
	for _, flag := range completedFlags() {
		if flag.value != "" {
			spellings = append(spellings, flag.spellings()...)
		}
	}
	return strings.Join(spellings, separator)
}

// commandsLastDefault puts the default run where a case statement wants it.
func commandsLastDefault() []command {
	all := commands()
	return append(all[1:], all[0])
}

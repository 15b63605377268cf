package cli

import (
	"fmt"
	"strings"

	"podtriage/checks"
	"podtriage/cmd/internal/demo"
)

// Completion gives a shell's completion script.
func Completion(shell string) (string, error) {
	switch shell {
	case "bash":
		return bashCompletion(), nil
	case "zsh":
		return zshCompletion(), nil
	case "fish":
		return fishCompletion(), nil
	}
	return "", fmt.Errorf("no completion for %q; use bash, zsh or fish", shell)
}

// choices is what may stand as a value: files, some plain words, or nothing that a shell can guess.
type choices struct {
	files bool
	words func() []string
}

var anyFile = choices{files: true}

func oneOf(words ...string) choices {
	return choices{words: func() []string { return words }}
}

// spaced gives the words as a shell's list.
func (c choices) spaced() string {
	if c.words == nil {
		return ""
	}
	return strings.Join(c.words(), " ")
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

func (f flag) takesValue() bool {
	value, _ := f.describe()
	return value != ""
}

func (f flag) spellings() []string {
	if f.short == "" {
		return []string{"--" + f.name}
	}
	return []string{"-" + f.short, "--" + f.name}
}

func (f flag) offeredFor(cmd Command) bool {
	switch f.name {
	case "help":
		return true
	case "version":
		return cmd.Name == ""
	}
	return cmd.takes(f)
}

// valuedSpellings lists the flags whose next word is their value, and so no command.
func valuedSpellings(separator string) string {
	var spellings []string
	for _, f := range allFlags() {
		if f.takesValue() {
			spellings = append(spellings, f.spellings()...)
		}
	}
	return strings.Join(spellings, separator)
}

// commandsLastDefault puts the default run where a case statement wants it.
func commandsLastDefault() []Command { return append(Commands(), defaultRun()) }

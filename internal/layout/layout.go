// Package layout fits a result's text to a width, for the text report and the live screen alike.
// It escapes all that passes through it, as a loaded report may hold anything.
package layout

import (
	"strings"

	"github.com/mattn/go-runewidth"

	"podtriage/internal/safetext"
)

// Kind says how a line may be shown.
type Kind int

// The kinds of line.
const (
	Prose   Kind = iota
	Literal      // YAML or a table: never rewrapped
	Command      // a shell command, or a part of one that ends in a backslash
)

// Line is one line of output.
type Line struct {
	Text string
	Kind Kind
}

// Block lays out a Fix or a piece of Evidence. Commands and literal lines are indented,
// and are longer than width only where they cannot be broken.
func Block(text string, width int) []Line {
	const indent = "  "
	var lines []Line
	for raw := range strings.SplitSeq(strings.Trim(text, "\n"), "\n") {
		if command, found := strings.CutPrefix(raw, "$ "); found {
			for _, part := range WrapCommand(command, width-len(indent)) {
				lines = append(lines, Line{indent + part, Command})
			}
		} else if strings.HasPrefix(raw, indent) {
			lines = append(lines, Line{safetext.Escape(raw), Literal})
		} else {
			for _, part := range Wrap(raw, width) {
				lines = append(lines, Line{part, Prose})
			}
		}
	}
	return lines
}

// Paragraphs is Block for a medium that wraps text itself. It joins sentences into paragraphs and
// literal lines into blocks. Each command stays by itself, so that it can be copied.
func Paragraphs(text string) []Line {
	const neverWrap = 1 << 30
	var all []Line
	for _, line := range Block(text, neverWrap) {
		line.Text = strings.TrimPrefix(line.Text, "  ")
		last := len(all) - 1
		sameKind := last >= 0 && all[last].Kind == line.Kind
		switch {
		case line.Text == "":
		case sameKind && line.Kind == Literal:
			all[last].Text += "\n" + line.Text
		case sameKind && line.Kind == Prose && strings.HasSuffix(all[last].Text, "."):
			all[last].Text += " " + line.Text
		default:
			all = append(all, line)
		}
	}
	return all
}

// FirstCommand gives the first command line of a Fix, without its prompt, or "" if it has none.
func FirstCommand(text string) string {
	for raw := range strings.SplitSeq(text, "\n") {
		if command, found := strings.CutPrefix(raw, "$ "); found {
			return command
		}
	}
	return ""
}

// Wrap breaks prose between words, and never between a number and its unit.
// A word longer than width stays whole. Empty text gives one empty line.
func Wrap(text string, width int) []string {
	var words []string
	for word := range strings.SplitSeq(safetext.Escape(text), " ") {
		if last := len(words) - 1; last >= 0 && isUnit(word) && strings.TrimRight(words[last], "0123456789") != words[last] {
			words[last] += " " + word
		} else if word != "" {
			words = append(words, word)
		}
	}
	return fill(words, width, width)
}

// Width is the number of columns that text takes.
func Width(text string) int { return runewidth.StringWidth(text) }

func fill(words []string, firstWidth, laterWidth int) []string {
	var lines []string
	start := 0
	used := -1
	width := firstWidth
	for i, word := range words {
		needs := 1 + Width(word)
		if i > start && used+needs > width {
			lines = append(lines, strings.Join(words[start:i], " "))
			start = i
			used = -1
			width = laterWidth
		}
		used += needs
	}
	return append(lines, strings.Join(words[start:], " "))
}

func isUnit(word string) bool {
	switch strings.TrimRight(word, ".,;:)") {
	case "s", "ms", "B", "KiB", "MiB", "GiB":
		return true
	}
	return false
}

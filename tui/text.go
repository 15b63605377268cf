package tui

import (
	"fmt"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/layout"
	"podtriage/tui/internal/cells"
)

type line = cells.Line

const (
	// proseWidth is as wide as text stays easy to read.
	proseWidth = 110
	// labelWidth holds the longest badge and a space, and lines up the text beside badges and labels.
	labelWidth = 11
	// A panel with roomyHeight rows sets its parts off with blank lines, and one with tallHeight its items too.
	roomyHeight, tallHeight = 18, 24
)

func plain(text string) line  { return cells.Plain.Of(text) }
func faint(text string) line  { return cells.Faint.Of(text) }
func bold(text string) line   { return cells.Bold.Of(text) }
func space(count int) line    { return cells.Space(count) }
func join(parts ...line) line { return cells.Join(parts...) }

// spread puts one part at each end of a line, and drops the right one if both do not fit.
func spread(left, right line, width int) line {
	if gap := width - left.Width() - right.Width(); gap > 0 {
		return join(left, space(gap), right)
	}
	return left.Clip(width)
}

// heading is a bold title, followed by a horizontal line that fills the width.
func heading(title string, width int) line {
	text := bold(title + " ").Clip(width)
	return join(text, cells.Faint.Repeat("─", width-text.Width()))
}

// wrap lays out prose.
func wrap(style cells.Style, text string, width int) []line {
	var lines []line
	for _, part := range layout.Wrap(text, min(width, proseWidth)) {
		lines = append(lines, fold(style, part, width)...)
	}
	return lines
}

// block lays out a fix or evidence, which may hold commands and literal lines.
func block(text string, width int) []line {
	var lines []line
	for _, part := range layout.Block(text, min(width, proseWidth)) {
		style := cells.Plain
		if part.Kind != layout.Prose {
			style = cells.Cyan
		}
		lines = append(lines, fold(style, part.Text, width)...)
	}
	return lines
}

// fold breaks escaped text that has no better place to break, so that none of it is out of reach.
func fold(style cells.Style, text string, width int) []line {
	var lines []line
	for {
		head, tail := cells.Cut(text, max(width, 2))
		lines, text = append(lines, style.Of(head)), tail
		if tail == "" {
			return lines
		}
	}
}

// hang puts a label to the left of the first line, and indents the others as far.
func hang(label line, column int, lines []line) []line {
	hung := make([]line, len(lines))
	for i, text := range lines {
		hung[i], label = join(label.Left(column), text), nil
	}
	return hung
}

// fact is a labelled piece of prose.
func fact(label, text string, width int) []line {
	return hang(faint(label), labelWidth, wrap(cells.Plain, text, width-labelWidth))
}

// flow fills lines with items that must each stay whole.
func flow(items []line, width int) []line {
	const gap = 2
	var lines []line
	for _, item := range items {
		if last := len(lines) - 1; last >= 0 && lines[last].Width()+gap+item.Width() <= width {
			lines[last] = join(lines[last], space(gap), item)
		} else {
			lines = append(lines, item)
		}
	}
	return lines
}

// beside sets two columns of lines side by side.
func beside(left []line, leftWidth int, right []line) []line {
	lines := fit(left, max(len(left), len(right)))
	for i, text := range right {
		lines[i] = join(lines[i].Left(leftWidth), text)
	}
	return lines
}

// fit gives exactly so many lines.
func fit(lines []line, height int) []line {
	fitted := make([]line, max(height, 0))
	copy(fitted, lines)
	return fitted
}

// shorten keeps at most so many lines, and marks the cut.
func shorten(lines []line, height, width int) []line {
	if len(lines) <= height {
		return lines
	}
	lines = fit(lines, height)
	if height > 0 {
		lines[height-1] = join(lines[height-1], faint("…")).Clip(width)
	}
	return lines
}

// look is how a status is shown. The word or the mark always goes with the colour.
type look struct {
	mark         string
	colour, word cells.Style
}

func lookOf(status report.Status) look {
	switch status {
	case report.Critical:
		return look{"✗", cells.Red, cells.RedBadge}
	case report.Warning:
		return look{"!", cells.Yellow, cells.YellowBadge}
	case report.Unknown:
		return look{"?", cells.Magenta, cells.MagentaBadge}
	case report.Info:
		return look{"i", cells.Cyan, cells.Cyan}
	case report.OK:
		return look{"✓", cells.Green, cells.Green}
	}
	return look{"–", cells.Faint, cells.Faint}
}

func badge(status report.Status) line {
	return lookOf(status).word.Of(fmt.Sprintf(" %-8s ", strings.ToUpper(string(status))))
}

func statusOf(result *report.Result) report.Status {
	if result == nil {
		return report.Skipped
	}
	return result.Status
}

// colourOf is the colour for the picture of a result. With no verdict yet, it is neutral.
func colourOf(result *report.Result) cells.Style {
	if statusOf(result) == report.Skipped {
		return cells.Cyan
	}
	return lookOf(result.Status).colour
}

// markOf is one column wide.
func markOf(result *report.Result) line {
	if result == nil {
		return faint("·")
	}
	return lookOf(result.Status).colour.Of(lookOf(result.Status).mark)
}

// verdict is a result's badge and summary, or nothing while there is no result.
func verdict(result *report.Result, width int) []line {
	if result == nil {
		return nil
	}
	return hang(badge(result.Status), labelWidth, wrap(cells.Plain, result.Summary, width-labelWidth))
}

// clock writes a span of seconds as "9 s", "2 min 5 s" or "1 h 10 min".
func clock(seconds float64) string {
	switch whole := int(seconds); {
	case whole < 60:
		return fmt.Sprintf("%d s", whole)
	case whole < 3600:
		return strings.TrimSuffix(fmt.Sprintf("%d min %d s", whole/60, whole%60), " 0 s")
	default:
		return fmt.Sprintf("%d h %d min", whole/3600, whole%3600/60)
	}
}

// roundTime writes a time that is meant to be round, such as a tick or a timeout: "1 s", not "1.00 s".
func roundTime(ms float64) string {
	number, unit, _ := strings.Cut(human.Millis(ms), " ")
	if strings.Contains(number, ".") {
		number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return number + " " + unit
}

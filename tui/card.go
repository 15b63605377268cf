package tui

import (
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/view"
	"podtriage/tui/internal/cells"
)

// This file paints the cards of an outline.

// cardLines is a card in full.
func cardLines(c view.Card, width int) []line {
	return paragraphs(cardHeadline(c, width), partsLines(c.Parts, width))
}

func cardHeadline(c view.Card, width int) []line {
	inner := width - labelWidth
	switch {
	case c.ID != "":
		name := []line{join(bold(c.ID), plain("  "+c.Name()))}
		return hang(badge(c.Status), labelWidth, append(name, wrap(cells.Plain, c.Headline, inner)...))
	case view.IsFinding(c.Status):
		return hang(badge(c.Status), labelWidth, wrap(cells.Bold, c.Headline, inner))
	}
	return hang(badge(c.Status), labelWidth, wrap(cells.Plain, c.Headline, inner))
}

// closedHeadline stands for a whole card, so it says when a diagnosis is not proven.
func closedHeadline(c view.Card, width int) []line {
	lines := cardHeadline(c, width)
	if d := c.Diagnosis; d != nil && d.Confidence != report.Proven && d.Confidence != "" {
		last := len(lines) - 1
		doubt := faint("(" + string(d.Confidence) + ")")
		if lines[last].Width()+2+doubt.Width() > width {
			return append(lines, join(space(labelWidth), doubt))
		}
		lines[last] = join(lines[last], space(2), doubt)
	}
	return lines
}

func partsLines(parts []view.Part, width int) []line {
	var painted [][]line
	for _, part := range parts {
		painted = append(painted, partLines(part, width))
	}
	return paragraphs(painted...)
}

func partLines(part view.Part, width int) []line {
	if len(part.Bars) == 0 {
		return section(part.Label, width, part.Text())
	}
	var lines []line
	if len(part.Lines) > 0 {
		lines = block(part.Text(), width-labelWidth)
	}
	return hang(bold(part.Label), labelWidth, append(lines, barLines(part.Bars, width-labelWidth)...))
}

// barLines keep to one row each, so that a live budget does not move what is below it.
func barLines(bars []view.Bar, width int) []line {
	const amountWidth, longestBar = 8, 30
	length := min(width/4, longestBar)
	var lines []line
	for _, b := range bars {
		filled := view.Scale(b.Share, length)
		bar := join(cells.Cyan.Repeat("█", filled), cells.Faint.Repeat("·", length-filled))
		lines = append(lines, join(bar, bold(b.Amount()).Right(amountWidth), plain("  "+b.Name)).Clip(width))
	}
	return lines
}

// cardWithin cuts a card's parts short, so that each of them shows on a low terminal.
// The headline stays whole, and the fix keeps the most.
func cardWithin(c view.Card, width, height int) []line {
	const fixWeight = 3
	head := cardHeadline(c, width)
	parts := make([][]line, len(c.Parts))
	for i, part := range c.Parts {
		parts[i] = partLines(part, width)
	}
	cut := func(role view.Role, most int) {
		for i, part := range c.Parts {
			if part.Role == role && len(head)+len(slices.Concat(parts...)) > height {
				parts[i] = partWithin(part, width, most)
			}
			if part.Role == view.Cause && len(parts[i]) == 0 {
				head = closedHeadline(c, width)
			}
		}
	}
	cut(view.Cause, 0)
	for most := height; most > 0; most-- {
		cut(view.Effect, most)
		cut(view.Proof, most)
		cut(view.Time, most+1)
		cut(view.Code, most+1)
		cut(view.Fix, most*fixWeight)
	}
	return append(head, slices.Concat(parts...)...)
}

func partWithin(part view.Part, width, height int) []line {
	part.Bars = view.FewerBars(part.Bars, height-len(part.Lines))
	return shorten(partLines(part, width), height, width)
}

func section(label string, width int, text string) []line {
	if text == "" {
		return nil
	}
	return hang(bold(label), labelWidth, block(text, width-labelWidth))
}

// paragraphs puts a blank line between the parts that have any lines.
func paragraphs(parts ...[]line) []line {
	var lines []line
	for _, part := range parts {
		if len(lines) > 0 && len(part) > 0 {
			lines = append(lines, nil)
		}
		lines = append(lines, part...)
	}
	return lines
}

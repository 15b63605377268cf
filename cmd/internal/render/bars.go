package render

import (
	"strings"

	"podtriage/internal/layout"
	"podtriage/internal/safetext"
	"podtriage/internal/view"
)

const (
	// barCells is a whole request's time, at 80 columns or more.
	barCells = 20
	// tableBarCells is shorter, as a comparison has two bars in a row.
	tableBarCells = 10
)

func bar(share float64, cells int) string {
	return pad(strings.Repeat("█", view.Scale(share, cells)), cells)
}

// bars adds a line for each, with the label to the left of the first.
func (p *Page) bars(label string, column int, bars []view.Bar) {
	cells := min(barCells, p.style.Columns()/4)
	amountWidth := 0
	for _, b := range bars {
		amountWidth = max(amountWidth, layout.Width(b.Amount()))
	}
	for _, b := range bars {
		amount := strings.Repeat(" ", amountWidth-layout.Width(b.Amount())) + b.Amount()
		left := pad(safetext.Escape(label), column) + bar(b.Share, cells) + " " + amount + "  "
		for _, line := range layout.Wrap(b.Name, p.style.Columns()-layout.Width(left)) {
			p.line(left + line)
			left = pad("", layout.Width(left))
		}
		label = ""
	}
}

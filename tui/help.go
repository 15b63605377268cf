package tui

import (
	"podtriage/tui/internal/cells"
)

// helpPanel lists the keys.
type helpPanel struct{ cardList }

func (*helpPanel) hints(*model) []hint { return []hint{{"Esc", "back"}, {"↑↓", "scroll"}} }

func (p *helpPanel) draw(m *model, width, height int) []line {
	const columnWidth, bothWidth = 44, 74
	inner := width - listMargins
	moving := keyList("Move", []hint{
		{"↑ ↓ j k", "choose, scroll"}, {"PgUp PgDn", "a page; g G to the ends"}, {"Tab ← → h l", "next or previous panel"},
		{"Enter", "open what is chosen"}, {"Esc", "back; clear the filter"}, {"/", "filter"},
		{"o", "sort the Services"}, {"e", "another environment"}, {"v", "another view of connects"},
	})
	screen := keyList("Screen", []hint{
		{"f Space", "freeze; the run goes on"}, {"Ctrl-L", "draw afresh"}, {"U", "ASCII or Unicode"},
		{"q Ctrl-C", "quit and print the report"},
	})
	steering := keyList("Measure", []hint{
		{"a", "add a target"}, {"x", "remove the chosen target"}, {"t", "try the app's chosen peer"}, {"K", "keep connecting, or stop"},
		{"L", "lift the safety caps"}, {"r", "rerun this panel"}, {"R", "rerun all"},
	})
	taking := keyList("Take away", []hint{{"c", "copy the fix"}, {"C", "copy its command"}, {"s", "save the report"}})
	keys := paragraphs(moving, steering, taking, screen)
	if inner >= bothWidth {
		keys = beside(paragraphs(moving, screen), columnWidth, paragraphs(steering, taking))
	}
	var tabs []line
	for _, t := range m.tabs {
		tabs = append(tabs, join(cells.BoldCyan.Of(t.key), plain(" "+t.title)))
	}
	panels := append([]line{bold("Panels")}, flow(tabs, min(inner, proseWidth))...)
	return p.show([]card{note(paragraphs(keys, panels)...)}, width, height)
}

func keyList(title string, hints []hint) []line {
	keyWidth := 0
	for _, h := range hints {
		keyWidth = max(keyWidth, cells.Width(h.key)+2)
	}
	lines := []line{bold(title)}
	for _, h := range hints {
		lines = append(lines, join(cells.BoldCyan.Of(h.key).Left(keyWidth), plain(h.action)))
	}
	return lines
}

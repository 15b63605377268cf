package webpage

import (
	"cmp"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"podtriage/checks/report"
	"podtriage/internal/layout"
	"podtriage/internal/view"
)

// commandColumns fit on A4, so that only a backslash ends a printed line of a command.
const commandColumns = 76

func card(c view.Card) g.Node {
	name := strings.TrimSpace(c.ID + " " + c.Name())
	return line(h.Article(
		h.Class(classOf(c.Status)),
		line(h.H3(wordBadge(c.Status, c.StatusWord()), text(" "+cmp.Or(c.Headline, name)))),
		g.If(c.Headline != "", note(name)),
		partList(c.Parts),
		flameGraph(c.Stacks),
	))
}

func partList(parts []view.Part) g.Node {
	// A phone shows the card's own fix first, and not that of a suspect.
	isNextStep := func(p view.Part) bool { return p.Role == view.Fix && p.Label != view.IfSo }
	entry := func(p view.Part) g.Node {
		content := g.Map(layout.Paragraphs(p.Text()), func(b layout.Line) g.Node { return block(b, p.Role) })
		return line(h.Div(g.If(isNextStep(p), h.Class("next")), h.Dt(text(p.Label)), h.Dd(content, barChart(p.Bars))))
	}
	return g.If(len(parts) > 0, h.Dl(g.Map(parts, entry)))
}

// block takes text that package layout has escaped.
func block(b layout.Line, role view.Role) g.Node {
	switch {
	case b.Kind == layout.Prose:
		return h.P(keepFlagsWhole(b.Text))
	case b.Kind == layout.Command:
		return copyable(strings.Join(layout.FoldCommand(b.Text, commandColumns), "\n"))
	case role == view.Fix:
		return copyable(b.Text)
	}
	return h.Pre(g.Text(b.Text))
}

// keepFlagsWhole stops a browser from breaking a line at the hyphens of a --flag in prose.
func keepFlagsWhole(prose string) (nodes g.Group) {
	for word := range strings.SplitAfterSeq(prose, " ") {
		if flag := strings.TrimSuffix(word, " "); strings.HasPrefix(strings.TrimPrefix(flag, "("), "--") {
			nodes = append(nodes, h.Span(h.Class("flag"), g.Text(flag)), g.Text(word[len(flag):]))
		} else {
			nodes = append(nodes, g.Text(word))
		}
	}
	return nodes
}

// copyable has a button that stays hidden where no script runs.
func copyable(code string) g.Node {
	return h.Div(h.Class("code"), h.Pre(g.Text(code)), h.Button(h.Class("copy"), h.Type("button"), g.Attr("hidden"), g.Text("Copy")))
}

func badge(status report.Status) g.Node { return wordBadge(status, strings.ToUpper(string(status))) }

// wordBadge shows a status by a colour, a mark and a word.
func wordBadge(status report.Status, word string) g.Node {
	marks := map[report.Status]string{
		report.Critical: "✗", report.Warning: "!", report.Unknown: "?", report.Info: "i", report.OK: "✓", report.Skipped: "–",
	}
	class := classOf(status)
	return h.Span(
		h.Class("badge "+class),
		h.Span(h.Aria("hidden", "true"), g.Text(marks[report.Status(class)])),
		text(" "+word),
	)
}

// classOf is one of the style sheet's classes, whatever status a loaded report holds.
func classOf(status report.Status) string {
	if !slices.Contains(report.Statuses(), status) {
		status = report.Unknown
	}
	return string(status)
}

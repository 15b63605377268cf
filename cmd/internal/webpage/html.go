// Package webpage paints an outline as one HTML file, with charts of its runs.
package webpage

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed" // the page's style
	"encoding/base64"
	"io"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"podtriage/checks/report"
	"podtriage/internal/layout"
	"podtriage/internal/safetext"
	"podtriage/internal/view"
)

//go:embed page.css
var pageStyle string

// Write makes a page that has no script and loads nothing.
// The library escapes every text and attribute. Only the style sheet, which is ours, goes in raw.
func Write(w io.Writer, o view.Outline) error {
	title := view.Capitalize(cmp.Or(o.Title, "report"))
	head := h.Head(
		h.Meta(h.Charset("utf-8")),
		h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content(policy())),
		h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
		h.TitleEl(text("podtriage: "+title)),
		h.StyleEl(g.Raw(pageStyle)),
	)
	header := h.Header(
		paragraph("brand", "podtriage"),
		h.H1(text(title)),
		g.Map(o.Byline(), note),
	)
	open := slices.DeleteFunc(slices.Clone(o.Sections), func(s view.Section) bool { return s.Folded })
	folded := slices.DeleteFunc(slices.Clone(o.Sections), func(s view.Section) bool { return !s.Folded })
	main := h.Main(
		g.If(o.Verdict != "", h.Div(h.Class("verdict"), h.P(h.B(text(o.Verdict))), partList(o.Lead))),
		g.Map(open, section),
		paragraph("closing", o.RuledOut.Sentence()),
		g.Map(o.Closing, note),
		timelineSection(o.Runs),
		connectSection(o.Runs),
		g.Map(folded, section),
	)
	var whole bytes.Buffer
	page := line(h.Doctype(h.HTML(h.Lang("en"), line(head), h.Body(header, main))))
	if err := page.Render(&whole); err != nil {
		return err
	}
	_, err := whole.WriteTo(w)
	return err
}

// policy allows our own style sheet and nothing else. It is the second guard, after the escaping.
func policy() string {
	sum := sha256.Sum256([]byte(pageStyle))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'; base-uri 'none'; form-action 'none'"
}

// text also spells out control characters.
func text(foreign string) g.Node { return g.Text(safetext.Escape(foreign)) }

// line ends a line of the page's source, so that a saved page can be searched and compared.
func line(node g.Node) g.Node { return g.Group{node, g.Text("\n")} }

// paragraph is left out if it has nothing to say.
func paragraph(class, content string) g.Node {
	return g.If(content != "", line(h.P(h.Class(class), text(content))))
}

func note(content string) g.Node { return paragraph("faint", content) }

func section(s view.Section) g.Node {
	if s.Empty() {
		return nil
	}
	content := g.Group{table(s.Table), g.Map(s.Cards, card)}
	if s.Folded {
		return line(h.Details(h.Summary(text(s.Title)), content))
	}
	return line(h.Section(g.If(s.Title != "", h.H2(text(s.Title))), content))
}

func table(t view.Table) g.Node {
	if len(t.Rows) == 0 {
		return nil
	}
	heading := func(column string) g.Node { return h.Th(text(column)) }
	row := func(r view.Row) g.Node {
		cells := g.Group{g.If(t.HasStatus(), h.Td(badge(r.Status)))}
		for i, content := range r.Cells {
			var drawn g.Node
			if r.Bars != nil && r.Bars[i] != view.NoBar {
				drawn = bar(r.Bars[i])
			}
			cells = append(cells, h.Td(drawn, text(content)))
		}
		return line(h.Tr(cells))
	}
	return g.Group{
		h.Table(h.THead(h.Tr(g.If(t.HasStatus(), heading("Status")), g.Map(t.Columns, heading))), h.TBody(g.Map(t.Rows, row))),
		note(t.More),
	}
}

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
	content := func(b layout.Line) g.Node {
		if b.Kind != layout.Prose {
			return h.Pre(g.Text(b.Text))
		}
		return h.P(g.Text(b.Text))
	}
	entry := func(p view.Part) g.Node {
		return line(g.Group{h.Dt(text(p.Label)), h.Dd(g.Map(layout.Paragraphs(p.Text()), content), barChart(p.Bars))})
	}
	return g.If(len(parts) > 0, h.Dl(g.Map(parts, entry)))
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

package sheet

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // the page's style
	"encoding/base64"
	"io"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"podtriage/checks/report"
	"podtriage/internal/safetext"
)

//go:embed page.css
var pageStyle string

// HTML writes the sheet as one page that has no script and loads nothing.
// The library escapes every text and attribute. Only the style sheet, which is ours, goes in raw.
func (s *Sheet) HTML(w io.Writer) error {
	head := h.Head(
		h.Meta(h.Charset("utf-8")),
		h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content(policy())),
		h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
		h.TitleEl(text("podtriage: "+s.Title)),
		h.StyleEl(g.Raw(pageStyle)),
	)
	header := h.Header(
		paragraph("brand", "podtriage"),
		h.H1(text(s.Title)),
		g.Map(s.About, note),
	)
	main := h.Main(
		paragraph("verdict", s.Verdict),
		g.Map(s.Answer, section),
		paragraph("closing", s.Closing),
		timelineSection(s.Runs),
		connectSection(s.Runs),
		g.Map(s.Details, section),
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

func section(s Section) g.Node {
	if len(s.Cards) == 0 && len(s.Table.Rows) == 0 {
		return nil
	}
	content := g.Group{table(s.Table), g.Map(s.Cards, card)}
	if s.Folded {
		return line(h.Details(h.Summary(text(s.Title)), content))
	}
	return line(h.Section(g.If(s.Title != "", h.H2(text(s.Title))), content))
}

func table(t Table) g.Node {
	if len(t.Rows) == 0 {
		return nil
	}
	heading := func(column string) g.Node { return h.Th(text(column)) }
	cell := func(content string) g.Node { return h.Td(text(content)) }
	row := func(r Row) g.Node { return line(h.Tr(h.Td(badge(r.Status, "")), g.Map(r.Cells, cell))) }
	return g.Group{
		h.Table(h.THead(h.Tr(heading("Status"), g.Map(t.Columns, heading))), h.TBody(g.Map(t.Rows, row))),
		note(t.More),
	}
}

func card(c Card) g.Node {
	return line(h.Article(
		h.Class(classOf(c.Status)),
		line(h.H3(badge(c.Status, c.Word), text(" "+c.Headline))),
		partList(c.Parts),
	))
}

func partList(parts []Part) g.Node {
	content := func(b block) g.Node {
		if b.Code {
			return h.Pre(g.Text(b.Text))
		}
		return h.P(g.Text(b.Text))
	}
	entry := func(p Part) g.Node {
		return line(g.Group{h.Dt(text(p.Label)), h.Dd(g.Map(blocks(p.Text), content))})
	}
	return g.If(len(parts) > 0, h.Dl(g.Map(parts, entry)))
}

// badge tells a status by a colour, a mark and a word.
func badge(status report.Status, instead string) g.Node {
	marks := map[report.Status]string{
		report.Critical: "✗", report.Warning: "!", report.Unknown: "?", report.Info: "i", report.OK: "✓", report.Skipped: "–",
	}
	class := classOf(status)
	return h.Span(
		h.Class("badge "+class),
		h.Span(h.Aria("hidden", "true"), g.Text(marks[report.Status(class)])),
		g.Text(" "+statusWord(status, instead)),
	)
}

// classOf is one of the style sheet's classes, whatever status a loaded report holds.
func classOf(status report.Status) string {
	if !slices.Contains(report.Statuses(), status) {
		status = report.Unknown
	}
	return string(status)
}

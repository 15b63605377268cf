// Package webpage paints an outline as one HTML file, with charts of its runs.
package webpage

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed" // the page's style and script
	"encoding/base64"
	"fmt"
	"io"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
	"podtriage/internal/view"
)

var (
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// Write makes a page that loads nothing, and that can be read where its script does not run.
// The library escapes every text and attribute. Only our own style sheet and script go in raw.
func Write(w io.Writer, o view.Outline) error {
	head := h.Head(
		h.Meta(h.Charset("utf-8")),
		h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content(policy())),
		h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
		h.TitleEl(text("podtriage: "+title(o))),
		h.StyleEl(g.Raw(pageStyle)),
	)
	var p page
	body := g.Group{h.Main(paragraph("brand", "podtriage"), p.outline(o))}
	for i, rep := range p.members {
		back := h.P(h.A(h.Href("#"), text("← "+title(o))))
		body = append(body, h.Section(h.Class("member"), h.ID(memberID(i)), back, p.outline(view.Report(rep, view.OptionsFor(rep, false)))))
	}
	var whole bytes.Buffer
	document := line(h.Doctype(h.HTML(h.Lang("en"), line(head), h.Body(body, h.Script(g.Raw(pageScript))))))
	if err := document.Render(&whole); err != nil {
		return err
	}
	_, err := whole.WriteTo(w)
	return err
}

// policy allows our own style sheet and script, and nothing else. It is the second guard, after the escaping.
func policy() string {
	hash := func(source string) string {
		sum := sha256.Sum256([]byte(source))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; style-src " + hash(pageStyle) + "; script-src " + hash(pageScript) + "; base-uri 'none'; form-action 'none'"
}

// page collects the reports that table rows link to. Each becomes a section that shows only while the URL names it.
type page struct{ members []*report.Report }

func memberID(index int) string { return fmt.Sprint("report-", index+1) }

func title(o view.Outline) string { return view.Capitalize(cmp.Or(o.Title, "report")) }

func (p *page) outline(o view.Outline) g.Node {
	var open, folded g.Group
	for _, section := range o.Sections {
		content := g.Group{p.table(section.Table), g.Map(section.Cards, card)}
		switch {
		case section.Empty():
		case section.Folded:
			folded = append(folded, line(h.Details(h.Summary(text(section.Title)), content)))
		default:
			open = append(open, line(h.Section(g.If(section.Title != "", h.H2(text(section.Title))), content)))
		}
	}
	return g.Group{
		h.Header(h.H1(text(title(o))), g.Map(o.Byline(), note)),
		g.If(o.Verdict != "", h.Div(h.Class("verdict"), h.P(h.B(text(o.Verdict))), partList(o.Lead))),
		open,
		ruledOut(o.RuledOut),
		g.Map(o.Closing, note),
		chartSections(o.Runs),
		folded,
	}
}

func ruledOut(topics view.Topics) g.Node {
	if len(topics.More) == 0 {
		return paragraph("closing", topics.Sentence())
	}
	return line(h.Details(
		h.Class("closing"),
		h.Summary(text(topics.Label()+": "+strings.Join(topics.Named, ", ")+", "), h.U(text("and "+human.Count(len(topics.More))+" more"))),
		h.P(text(view.Capitalize(strings.Join(topics.More, ", "))+".")),
	))
}

func (p *page) table(t view.Table) g.Node {
	if len(t.Rows) == 0 {
		return nil
	}
	heading := func(column string) g.Node { return h.Th(text(column)) }
	var rows g.Group
	for _, row := range t.Rows {
		rows = append(rows, line(h.Tr(g.If(t.HasStatus(), h.Td(badge(row.Status))), p.cells(row))))
	}
	return g.Group{
		h.Table(h.THead(h.Tr(g.If(t.HasStatus(), heading("Status")), g.Map(t.Columns, heading))), h.TBody(rows)),
		note(t.More),
	}
}

func (p *page) cells(row view.Row) (cells g.Group) {
	for i, cell := range row.Cells {
		content := text(cell)
		if row.Bars != nil && row.Bars[i] != view.NoBar {
			content = g.Group{bar(row.Bars[i]), content}
		}
		if i == 0 && row.Report != nil {
			content = h.A(h.Href("#"+memberID(len(p.members))), content)
			p.members = append(p.members, row.Report)
		}
		cells = append(cells, h.Td(content))
	}
	return cells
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

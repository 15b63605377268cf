package diff

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"podtriage/cmd/internal/render"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
)

// column holds the longest kind and two spaces.
const column = len(Unconfirmed) + 2

// WriteJSON writes the comparison as one document.
func (d *Diff) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(d)
}

// WriteText writes the comparison for people: the causes, then the results, each with the bad news first.
func (d *Diff) WriteText(w io.Writer, style render.Style) error {
	page := render.NewPage(style)
	page.Entry("BEFORE", column, d.Before.describe())
	page.Entry("AFTER", column, d.After.describe())
	d.writeCauses(page)
	for _, c := range d.Changes {
		page.Blank()
		page.Title(fmt.Sprintf("%-*s%s  %s", column, strings.ToUpper(string(c.Kind)), c.ID, c.Subject))
		if c.Before != nil && c.Kind != Moved {
			page.Entry("  Before", column, c.Before.describe())
		}
		if c.After != nil && c.Kind != Moved {
			page.Entry("  After", column, c.After.describe())
		}
		if c.Note != "" {
			page.Entry("", column, c.Note)
		}
		for _, m := range c.Figures {
			page.Entry("", column, m.describe())
		}
	}
	page.Blank()
	page.Paragraph(d.conclusion())
	return page.Flush(w)
}

func (d *Diff) writeCauses(page *render.Page) {
	if len(d.Causes) == 0 {
		return
	}
	page.Blank()
	page.Title("Causes")
	for _, c := range d.Causes {
		page.Title(strings.TrimSpace(fmt.Sprintf("%-*s%s  %s", column, strings.ToUpper(string(c.Kind)), c.Cause, c.Subject)))
		if c.After != nil {
			page.Entry("  After", column, c.After.describe())
		} else {
			page.Entry("  Before", column, c.Before.describe())
		}
		if c.Note != "" {
			page.Entry("", column, c.Note)
		}
	}
	page.Blank()
	page.Title("Results")
}

func (r Run) describe() string {
	text := string(r.Status) + ", " + r.StartedAt.UTC().Format("2006-01-02 15:04:05 UTC")
	if r.Pod != "" {
		text += ", pod " + strings.TrimPrefix(r.Namespace+"/"+r.Pod, "/")
	}
	if r.Node != "" {
		text += ", node " + r.Node
	}
	if !r.Complete {
		text += ", cut short"
	}
	return safetext.Escape(text)
}

func (v *Verdict) describe() string { return safetext.Escape(string(v.Status) + ": " + v.Summary) }

func (m Move) describe() string {
	return safetext.Escape(fmt.Sprintf("%s: %s -> %s", m.Name, amount(m.Before, m.OfBefore), amount(m.After, m.OfAfter)))
}

func amount(value, of float64) string {
	if of > 0 {
		return amount(value, 0) + " of " + amount(of, 0)
	}
	if size := math.Abs(value); size < 1<<53 && (size >= 100 || value == math.Trunc(value)) {
		return human.Count(int64(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func (d *Diff) conclusion() string {
	var counts []string
	for _, kind := range kinds() {
		if n := d.count(kind); n > 0 {
			counts = append(counts, human.Count(n)+" "+string(kind))
		}
	}
	tally := strings.Join(counts, ", ")
	switch {
	case d.Regression:
		return "Regression: " + tally + "."
	case d.Compared == 0 && len(counts) == 0:
		return "Inconclusive: the reports have no examined result in common."
	case len(counts) == 0:
		tally = "nothing moved by more than its noise in " + human.Plural(d.Compared, "result")
	}
	switch {
	case !d.After.Complete:
		return "Inconclusive, as AFTER was cut short: " + tally + "."
	case !d.Conclusive:
		return "Inconclusive: " + tally + "."
	}
	return "No regression: " + tally + "."
}

package sheet

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // the page's template and style
	"encoding/base64"
	"html/template"
	"io"
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/safetext"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// page is what the template reads.
type page struct {
	*Sheet
	Policy    string
	Style     template.CSS
	Timelines []timelinePlot
	Connects  []connectPlot
}

// HTML writes the sheet as one page that has no script and loads nothing.
func (s *Sheet) HTML(w io.Writer) error {
	helpers := template.FuncMap{"text": safetext.Escape, "blocks": blocks, "badge": badgeOf}
	layout, err := template.New("page").Funcs(helpers).Parse(pageTemplate)
	if err != nil {
		return err
	}
	p := page{Sheet: s, Policy: policy(), Style: template.CSS(pageStyle)}
	for _, run := range s.Runs {
		p.Timelines = append(p.Timelines, timelinePlots(run)...)
		p.Connects = append(p.Connects, connectPlots(run)...)
	}
	var whole bytes.Buffer
	if err := layout.Execute(&whole, p); err != nil {
		return err
	}
	_, err = whole.WriteTo(w)
	return err
}

// policy allows our own style sheet and nothing else. It is the second guard, after the escaping.
func policy() string {
	sum := sha256.Sum256([]byte(pageStyle))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'; base-uri 'none'; form-action 'none'"
}

// badge is a status as a colour, a mark and a word.
type badge struct{ Class, Mark, Word string }

func badgeOf(status report.Status, instead string) badge {
	marks := map[report.Status]string{
		report.Critical: "✗", report.Warning: "!", report.Unknown: "?", report.Info: "i", report.OK: "✓", report.Skipped: "–",
	}
	word := statusWord(status, instead)
	if !slices.Contains(report.Statuses(), status) {
		status = report.Unknown
	}
	return badge{Class: string(status), Mark: marks[status], Word: word}
}

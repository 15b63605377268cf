package render

import (
	"io"

	"podtriage/checks/report"
)

const nameColumn = 24

// Explain writes the documentation of some checks.
func Explain(w io.Writer, list []report.Check, style Style) error {
	page := NewPage(style)
	for i, check := range list {
		if i > 0 {
			page.Blank()
		}
		page.Title(check.ID + ": " + check.Title)
		page.Blank()
		page.Paragraph(check.Doc)
		page.Blank()
		page.Entry("Verdicts", margin, check.Verdicts)
		page.Entry("Subject", margin, check.Subject)
		if len(check.Figures) > 0 {
			page.Paragraph("Figures")
		}
		for _, figure := range check.Figures {
			page.Entry("  "+figure.Name, nameColumn, figure.Meaning)
		}
	}
	return page.Flush(w)
}

// Index writes a line for each check.
func Index(w io.Writer, list []report.Check, style Style) error {
	page := NewPage(style)
	for _, check := range list {
		page.Entry(check.ID, nameColumn, check.Title)
	}
	page.Blank()
	page.Paragraph("For the method and thresholds of one: podtriage explain ID")
	return page.Flush(w)
}

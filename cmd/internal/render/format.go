// Package render writes reports, one format a file. What people read is decided in package view, and only painted here.
package render

import (
	"errors"
	"io"
	"slices"

	"podtriage/checks/report"
	"podtriage/cmd/internal/webpage"
	"podtriage/internal/view"
)

// Format is the value of --output.
type Format string

// The formats. Auto and TUI are the command's to resolve; here they mean text.
const (
	FormatAuto       Format = "auto"
	FormatTUI        Format = "tui"
	FormatText       Format = "text"
	FormatJSON       Format = "json"
	FormatNDJSON     Format = "ndjson"
	FormatPrometheus Format = "prometheus"
	FormatMarkdown   Format = "markdown"
	FormatHTML       Format = "html"
)

// Formats lists what --output takes.
func Formats() []string {
	return []string{
		string(FormatAuto), string(FormatTUI), string(FormatText), string(FormatMarkdown), string(FormatHTML),
		string(FormatJSON), string(FormatNDJSON), string(FormatPrometheus),
	}
}

// Set parses the flag.
func (f *Format) Set(text string) error {
	if !slices.Contains(Formats(), text) {
		return errors.New("use auto, tui, text, markdown, html, json, ndjson or prometheus")
	}
	*f = Format(text)
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in help.
func (*Format) Type() string { return "FORMAT" }

// ForMachines reports whether a program reads this format, so that nothing else may be mixed in.
func (f *Format) ForMachines() bool {
	return *f == FormatJSON || *f == FormatNDJSON || *f == FormatPrometheus || f.ForSharing()
}

// ForSharing reports whether the format is for a ticket, a chat or a browser.
func (f *Format) ForSharing() bool { return *f == FormatMarkdown || *f == FormatHTML }

// Write renders a finished report.
func Write(w io.Writer, format Format, rep report.Report, style Style) error {
	switch format {
	case FormatJSON:
		return JSON(w, rep)
	case FormatNDJSON:
		return NewStream(w).Close(rep)
	case FormatPrometheus:
		return Prometheus(w, rep)
	default:
		return Outline(w, format, view.Report(&rep, view.OptionsFor(&rep, style.Verbose)), style)
	}
}

// Outline paints an outline in one of the formats for people.
func Outline(w io.Writer, format Format, o view.Outline, style Style) error {
	switch format {
	case FormatHTML:
		return webpage.Write(w, o)
	case FormatMarkdown:
		return writeMarkdown(w, o)
	default:
		return writeText(w, o, style)
	}
}

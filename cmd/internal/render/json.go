package render

import (
	"encoding/json"
	"io"

	"podtriage/checks"
)

// JSON writes the report as one indented document, in one write.
func JSON(w io.Writer, report checks.Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false) // commands hold < and >
	return encoder.Encode(report)
}

package render

import (
	"encoding/json"
	"io"

	"podtriage/checks/report"
)

// JSON writes the report as one indented document, in one write.
func JSON(w io.Writer, rep report.Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false) // commands hold < and >
	return encoder.Encode(rep)
}

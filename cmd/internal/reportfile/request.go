package reportfile

import (
	"errors"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/safetext"
)

// SaveRequest is a line of a container's log that asks the plugin to save a report on the user's machine.
type SaveRequest struct {
	Number int           `json:"save"` // from 1, as the log may be read twice
	Name   string        `json:"name"`
	Report report.Report `json:"report"`
}

// CheckPlainName refuses what a SaveRequest may not name: a path, or a hidden file.
func CheckPlainName(name string) error {
	if name == "" || strings.ContainsAny(name, `/\:`) || strings.ContainsAny(name[:1], ".-") || safetext.Escape(name) != name {
		return errors.New("give a plain name; the file goes into the folder where you ran the plugin")
	}
	return nil
}

package render

import (
	"errors"
	"io"

	"podtriage/checks"
)

// Prometheus writes the report in the text exposition format.
func Prometheus(io.Writer, checks.Report) error { return errors.ErrUnsupported }

package render

import (
	"errors"
	"io"

	"podtriage/checks"
)

// Stream writes a run's events as they happen.
type Stream struct{}

// NewStream starts a stream.
func NewStream(io.Writer) *Stream { return &Stream{} }

// Update writes what is new in a report of the run so far.
func (*Stream) Update(checks.Report) error { return nil }

// Close writes the rest.
func (*Stream) Close(checks.Report) error { return errors.ErrUnsupported }

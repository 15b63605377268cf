// Package verdict turns a report into an exit code.
package verdict

import (
	"errors"
	"slices"

	"podtriage/checks"
)

// The exit codes.
const (
	Passed     = 0
	Failed     = 1 // something reached --fail-on
	WrongCall  = 2 // or unreadable input, or output that could not be written
	Incomplete = 3 // nothing reached it, but the run was cut short or something named went unexamined
)

// FailOn is the value of --fail-on: the mildest status that fails a run.
type FailOn string

// The levels that need a name in code.
const (
	OnCritical FailOn = FailOn(checks.Critical)
	Never      FailOn = "never"
)

// Levels lists what --fail-on takes.
func Levels() []string {
	return []string{string(checks.Critical), string(checks.Warning), string(checks.Unknown), string(Never)}
}

// Set parses the flag.
func (f *FailOn) Set(text string) error {
	if !slices.Contains(Levels(), text) {
		return errors.New("use critical, warning, unknown or never")
	}
	*f = FailOn(text)
	return nil
}

func (f *FailOn) String() string { return string(*f) }

// Type names the flag's value in help.
func (*FailOn) Type() string { return "LEVEL" }

// Reached reports whether a status fails a run.
func (f *FailOn) Reached(status checks.Status) bool {
	return *f != Never && status.AtLeast(checks.Status(*f))
}

// ExitCode judges a whole report.
func ExitCode(report checks.Report, failOn FailOn) int {
	switch {
	case slices.ContainsFunc(report.Results, func(r checks.Result) bool { return failOn.Reached(r.Status) }):
		return Failed
	case !report.Complete || slices.ContainsFunc(report.Results, func(r checks.Result) bool { return r.Unexamined }):
		return Incomplete
	}
	return Passed
}

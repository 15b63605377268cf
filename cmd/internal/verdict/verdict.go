// Package verdict turns a report into an exit code.
package verdict

import (
	"errors"
	"slices"

	"podtriage/checks/report"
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
	OnCritical FailOn = FailOn(report.Critical)
	Never      FailOn = "never"
)

// Levels lists what --fail-on takes.
func Levels() []string {
	return []string{string(report.Critical), string(report.Warning), string(report.Unknown), string(Never)}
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
func (f *FailOn) Reached(status report.Status) bool {
	return *f != Never && status.AtLeast(report.Status(*f))
}

// ExitCode judges a whole report.
func ExitCode(rep report.Report, failOn FailOn) int {
	switch {
	case slices.ContainsFunc(rep.Results, func(r report.Result) bool { return failOn.Reached(r.Status) }):
		return Failed
	case !rep.Complete || slices.ContainsFunc(rep.Results, func(r report.Result) bool { return r.Unexamined }):
		return Incomplete
	}
	return Passed
}

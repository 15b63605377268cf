package checks

import "podtriage/checks/report"

// These types were released under this package's name. New ones are found in package report alone.
//
//nolint:revive // documented in package report
type (
	Report    = report.Report
	Result    = report.Result
	Figures   = report.Figures
	Suspect   = report.Suspect
	Status    = report.Status
	Check     = report.Check
	FigureDoc = report.FigureDoc
)

// So were these constants.
const (
	SchemaVersion = report.SchemaVersion
	Critical      = report.Critical
	Warning       = report.Warning
	Unknown       = report.Unknown
	Info          = report.Info
	OK            = report.OK
	Skipped       = report.Skipped
)

// Statuses lists the verdicts, worst first.
func Statuses() []Status { return report.Statuses() }

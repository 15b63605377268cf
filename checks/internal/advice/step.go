package advice

import (
	"strings"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// newKubectl is the first with debug --custom. An older one answers "unknown flag", and gives no hint.
const newKubectl = "kubectl 1.31 or later"

// Step is a sentence and the command that it introduces, for a Fix.
func Step(s *record.Snapshot, sentence string, command Command) string {
	return strings.Join(StepLines(s, sentence, command), "\n")
}

// StepLines is Step as entries of a result's Evidence.
func StepLines(s *record.Snapshot, sentence string, command Command) []string {
	if needsNewKubectl(s, command) {
		sentence += " (" + newKubectl + ")"
	}
	return []string{sentence + ":", "$ " + Text(s, command)}
}

// Line is a command on a line of its own, to follow other text in a Fix.
func Line(s *record.Snapshot, command Command) string {
	if needsNewKubectl(s, command) {
		return "\nWith " + newKubectl + ":\n$ " + Text(s, command)
	}
	return "\n$ " + Text(s, command)
}

// ConfirmedBy gives a suspect the command that settles it.
func ConfirmedBy(s *record.Snapshot, command Command, suspect report.Suspect) report.Suspect {
	suspect.Confirm = Text(s, command)
	if needsNewKubectl(s, command) {
		suspect.Why += " To confirm it takes " + newKubectl + "."
	}
	return suspect
}

// needsNewKubectl reports whether a command is a kubectl debug that sets the user, which takes --custom.
func needsNewKubectl(s *record.Snapshot, command Command) bool {
	run, isRun := command.(Run)
	if !isRun || s.Plugin != nil {
		return false
	}
	profile, _ := run.targeting(writer{s}).profileAt(run.Where)
	return profile.User != nil
}

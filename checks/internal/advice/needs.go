package advice

import (
	"slices"
	"strings"

	"podtriage/checks/report"
)

// newKubectl is what --custom takes. An older one answers "unknown flag", and gives no hint.
const newKubectl = "kubectl 1.31 or later"

// NoteNeeds says, before each command of a result that an old kubectl refuses, which one it takes.
func NoteNeeds(result *report.Result) {
	result.Fix = strings.Join(withNeeds(strings.Split(result.Fix, "\n")), "\n")
	result.Evidence = withNeeds(result.Evidence)
	for i := range result.Suspects {
		if suspect := &result.Suspects[i]; needsNewKubectl(suspect.Confirm) {
			suspect.Why += " To confirm it takes " + newKubectl + "."
		}
	}
}

func withNeeds(lines []string) []string {
	at := slices.IndexFunc(lines, needsNewKubectl)
	switch {
	case at < 0:
	case at > 0 && strings.HasSuffix(lines[at-1], ":"):
		lines[at-1] = strings.TrimSuffix(lines[at-1], ":") + " (" + newKubectl + "):"
	default:
		lines = slices.Insert(lines, at, "With "+newKubectl+":")
	}
	return lines
}

func needsNewKubectl(command string) bool {
	return strings.Contains(command, "kubectl debug ") && strings.Contains(command, " --custom ")
}

package state

import (
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// freshFailureS keeps the failures of an ordinary start out of a later diagnosis.
const freshFailureS = 60

// HistoryOf is nil where the plugin read nothing of the container's past.
func HistoryOf(s *record.Snapshot, container string) *record.History {
	at := slices.IndexFunc(s.Histories, func(h record.History) bool { return h.Container == container })
	if at < 0 {
		return nil
	}
	return &s.Histories[at]
}

// Witnesses words a container's latest probe failures and error lines, as evidence for its diagnosis.
func Witnesses(s *record.Snapshot, container string) (evidence []string) {
	history, c := HistoryOf(s, container), advice.StateOf(s, container)
	if history == nil || c == nil {
		return nil
	}
	troubled := !c.Ready || c.Restarts > 0 && c.AgeS < settledS
	var failures []string
	for _, failure := range history.ProbeFailures {
		if troubled || failure.AgoS <= freshFailureS && failure.AgoS < c.AgeS-c.ReadyByS-stateLagS {
			failures = append(failures, fmt.Sprintf("  %s, %s, last %s ago: %s", failure.Kind, human.Plural(failure.Count, "time"), ageWords(failure.AgoS), failure.Message))
		}
	}
	if len(failures) > 0 {
		evidence = append([]string{"The kubelet saw its probes fail:"}, failures...)
	}
	if len(history.ErrorLines) > 0 {
		evidence = append(evidence, "The end of its log has:")
	}
	for _, line := range history.ErrorLines {
		when := human.Plural(line.Count, "time")
		if line.Ended {
			when += ", before it ended"
		}
		evidence = append(evidence, "  "+when+": "+line.Text)
	}
	if history.EventsError != "" && troubled {
		evidence = append(evidence, "The pod's events could not be read: "+history.EventsError+".")
	}
	if history.LogError != "" {
		evidence = append(evidence, "Its log could not be read: "+history.LogError+".")
	}
	return evidence
}

// DiesOfLongArguments is true of a container that keeps ending as a script does whose command exec refuses.
func DiesOfLongArguments(s *record.Snapshot, c *record.ContainerState) bool {
	const cannotExecute = 126 // a shell's exit code
	if c == nil || LastExit(c) == nil || c.Running && c.AgeS > stateLagS {
		return false
	}
	history := HistoryOf(s, c.Name)
	saysSo := history != nil && slices.ContainsFunc(history.ErrorLines, func(line record.ErrorLine) bool {
		return strings.Contains(strings.ToLower(line.Text), "argument list too long")
	})
	return saysSo || LastExit(c).Code == cannotExecute
}

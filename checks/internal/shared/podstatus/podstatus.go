// Package podstatus reads what the kubelet reports of a container: its exits, failed probes and log.
package podstatus

import (
	"cmp"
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

// Witnesses lists a container's recent probe failures and logged errors, as evidence for its diagnosis.
func Witnesses(s *record.Snapshot, container string) (evidence []string) {
	history, c := HistoryOf(s, container), advice.StateOf(s, container)
	if history == nil || c == nil {
		return nil
	}
	troubled := !c.Ready || c.Restarts > 0 && c.AgeS < SettledS
	var failures []string
	for _, failure := range history.ProbeFailures {
		if troubled || failure.AgoS <= freshFailureS && failure.AgoS < c.AgeS-c.ReadyByS-StatusLagS {
			failures = append(failures, fmt.Sprintf("  %s, %s, last %s ago: %s",
				failure.Kind, human.Plural(failure.Count, "time"), AgeWords(failure.AgoS), failure.Message))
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

// DiesOfLongArguments reports whether a container keeps exiting with "argument list too long", or with the exit
// code of that.
func DiesOfLongArguments(s *record.Snapshot, c *record.ContainerState) bool {
	const cannotExecute = 126 // a shell's exit code
	if c == nil || LastExit(c) == nil || c.Running && c.AgeS > StatusLagS {
		return false
	}
	history := HistoryOf(s, c.Name)
	saysSo := history != nil && slices.ContainsFunc(history.ErrorLines, func(line record.ErrorLine) bool {
		return strings.Contains(strings.ToLower(line.Text), "argument list too long")
	})
	return saysSo || LastExit(c).Code == cannotExecute
}

const (
	// StatusLagS is for the kubelet to report a change, and for a debug container to start after the file was made.
	StatusLagS = 20
	// SettledS is how long a container must run before the kubelet, too, forgets that it has been crashing.
	SettledS = 600
)

// LastExit is how the container last ended, or nil if it never has.
func LastExit(c *record.ContainerState) *record.ContainerExit { return cmp.Or(c.Ended, c.Previous) }

// AgeWords writes an age in seconds, minutes or hours.
func AgeWords(seconds float64) string {
	const minute, hour = 60, 60 * 60
	switch {
	case seconds >= 2*hour:
		return human.Plural(int(seconds/hour), "hour")
	case seconds >= 2*minute:
		return human.Plural(int(seconds/minute), "minute")
	}
	return fmt.Sprintf("%.0f s", seconds)
}

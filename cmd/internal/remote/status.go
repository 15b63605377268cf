package remote

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/safetext"
	"podtriage/internal/version"
	"podtriage/probes/record"
)

var errNoLog = errors.New("cannot read the log")

// lostLogError is a run whose log cannot be read, with the findings that the container's status kept.
// The kubelet sends the status out itself, so it arrives even when its own port is cut off.
type lostLogError struct {
	cause error
	kept  report.Report
}

func (e *lostLogError) Error() string { return e.cause.Error() }

func (e *lostLogError) Unwrap() error { return e.cause }

// lostLog gives a plain error if the termination message holds no finding.
func (j *job) lostLog(logErr error, message string) error {
	cause := fmt.Errorf("%w of container %s: %w", errNoLog, j.name, logErr)
	results := keptResults(message)
	if len(results) == 0 {
		return cause
	}
	place := record.Place{InPod: true, Namespace: j.Namespace(), Node: j.Node}
	if j.Pod != nil {
		place.Pod = j.Name()
	}
	now := time.Now().UTC()
	return &lostLogError{cause, report.Report{
		Schema: report.SchemaVersion, Version: version.String(), Status: results[0].Status, StartedAt: now, Results: results,
		Pod: place.Pod, Namespace: place.Namespace, Node: place.Node, Measurements: record.Snapshot{StartedAt: now, Place: place},
	}}
}

// keptResults reads the lines "STATUS ID SUBJECT: SUMMARY" of podtriage's termination message.
func keptResults(message string) (results []report.Result) {
	if !strings.HasPrefix(message, "podtriage: ") {
		return nil
	}
	for line := range strings.Lines(message) {
		head, summary, found := strings.Cut(safetext.Escape(strings.TrimSpace(line)), ": ")
		word, name, _ := strings.Cut(head, " ")
		id, subject, _ := strings.Cut(name, " ")
		status := report.Status(strings.ToLower(word))
		if found && id != "cause" && slices.Contains(report.Statuses(), status) {
			results = append(results, report.Result{ID: id, Subject: subject, Status: status, Summary: summary})
		}
	}
	return results
}

func (e *lostLogError) note() string {
	return fmt.Sprintf("Only the findings in the container's status are shown, without proof or fix: %v.", e.cause)
}

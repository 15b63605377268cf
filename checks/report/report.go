// Package report holds the outcome of a run. It is data only, so views need no check to show one.
package report

import (
	"slices"
	"time"

	"podtriage/probes/record"
)

// SchemaVersion is the version of the report's format.
const SchemaVersion = 1

// Report is the outcome of a run.
type Report struct {
	Schema    int       `json:"schema"`
	Version   string    `json:"version"`
	Complete  bool      `json:"complete"`
	Status    Status    `json:"status"` // that of the first result
	StartedAt time.Time `json:"started_at"`
	Pod       string    `json:"pod,omitempty"`
	Namespace string    `json:"namespace,omitempty"`
	Node      string    `json:"node,omitempty"`
	// Diagnoses has the likeliest root cause first. Each warning and critical result belongs to one.
	Diagnoses []Diagnosis `json:"diagnoses,omitempty"`
	// Budgets has one entry for each container whose time was measured, with the app's first.
	Budgets      []Budget        `json:"budgets,omitempty"`
	Results      []Result        `json:"results"` // worst first
	Measurements record.Snapshot `json:"measurements"`
	// Chain is where the plugin's --follow found the time to go.
	Chain *Chain `json:"chain,omitempty"`
	// Followed is the pods that the plugin's --follow examined as well, in the order of its steps.
	Followed []Followed `json:"followed,omitempty"`
}

// Result is one check's verdict on one subject.
//
// In Evidence and in a Fix, a line that starts with "$ " is a shell command, and one that
// starts with two spaces is literal text, such as YAML. Other lines are prose.
type Result struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
	// Container is set when the result is from the watch of another container than the app's.
	Container string    `json:"container,omitempty"`
	Status    Status    `json:"status"`
	Summary   string    `json:"summary"`
	Evidence  []string  `json:"evidence,omitempty"`
	Figures   Figures   `json:"figures,omitempty"`
	Suspects  []Suspect `json:"suspects,omitempty"` // likeliest first
	Fix       string    `json:"fix,omitempty"`      // when Status is Unknown, how to look
	// Cause is what a warning or critical result points to, unless another result explains it.
	Cause Cause `json:"cause,omitempty"`
	// Confidence is set where the result suggests its cause, and does not prove it.
	Confidence Confidence `json:"confidence,omitempty"`
	// Share is the part of the time of slow requests that this holds. It is 0 while none suffers.
	Share float64 `json:"share,omitempty"`
	// When is set for a finding that was made in stretches of a long watch. The rest is that of the worst.
	When *When `json:"when,omitempty"`
	// Party is whose figures these are, in a pod with a proxy.
	Party Party `json:"party,omitempty"`
	// Notable marks an info result that is worth showing without --verbose.
	Notable bool `json:"notable,omitempty"`
	// Unexamined is true when the user named this target or command, and it could not be examined at all.
	Unexamined bool `json:"unexamined,omitempty"`
}

// Figures are a result's numbers, by names that carry their units.
type Figures map[string]float64

// Suspect is a possible cause, which the evidence points to and does not prove.
type Suspect struct {
	Cause   string `json:"cause"`
	Why     string `json:"why"`
	Confirm string `json:"confirm"` // the command that settles it
	Fix     string `json:"fix,omitempty"`
}

// Status is a verdict.
type Status string

// The verdicts, worst first.
const (
	Critical Status = "critical"
	Warning  Status = "warning"
	Unknown  Status = "unknown" // could not look, or not for long enough
	Info     Status = "info"
	OK       Status = "ok"
	Skipped  Status = "skipped" // does not apply
)

// Statuses lists the verdicts, worst first.
func Statuses() []Status { return []Status{Critical, Warning, Unknown, Info, OK, Skipped} }

// Compare orders verdicts worst first: it is negative when s is worse than other.
func (s Status) Compare(other Status) int { return s.rank() - other.rank() }

// rank takes what is no verdict at all for Unknown.
func (s Status) rank() int {
	if rank := slices.Index(Statuses(), s); rank >= 0 {
		return rank
	}
	return Unknown.rank()
}

// AtLeast reports whether s is as bad as other, or worse.
func (s Status) AtLeast(other Status) bool { return s.Compare(other) <= 0 }

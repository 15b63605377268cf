package render

import (
	"slices"
	"time"

	"podtriage/checks/report"
)

// sentDiagnosis is the last event on a cause.
type sentDiagnosis struct {
	report.Diagnosis
	at time.Time
}

type diagnosisEvent struct {
	event
	report.Diagnosis
}

type diagnosisClearedEvent struct {
	event
	Cause     report.Cause `json:"cause"`
	Subject   string       `json:"subject,omitempty"`
	Container string       `json:"container,omitempty"`
}

// changedDiagnoses at once sends a cause that is new or worse, and any other change when it has settled.
func (s *Stream) changedDiagnoses(rep report.Report, settle time.Duration) (events []streamed) {
	now := clockOf(rep)
	var standing []sentDiagnosis
	for _, sent := range s.diagnoses {
		if now.Sub(sent.at) < settle || slices.ContainsFunc(rep.Diagnoses, sent.sameCause) {
			standing = append(standing, sent)
			continue
		}
		events = append(events, diagnosisClearedEvent{event{"diagnosis_cleared", now}, sent.Cause, sent.Subject, sent.Container})
	}
	for _, d := range rep.Diagnoses {
		at := slices.IndexFunc(standing, func(sent sentDiagnosis) bool { return sent.sameCause(d) })
		switch {
		case at < 0:
			standing = append(standing, sentDiagnosis{d, now})
		case standing[at].outdatedBy(d, now.Sub(standing[at].at) >= settle):
			standing[at] = sentDiagnosis{d, now}
		default:
			continue
		}
		events = append(events, diagnosisEvent{event{"diagnosis", now}, d})
	}
	s.diagnoses = standing
	return events
}

func (t sentDiagnosis) sameCause(d report.Diagnosis) bool {
	return t.Cause == d.Cause && t.Subject == d.Subject && t.Container == d.Container
}

// outdatedBy ignores the wording, whose figures move with every sample.
func (t sentDiagnosis) outdatedBy(d report.Diagnosis, settled bool) bool {
	worse := d.Status.Compare(t.Status) < 0
	differs := d.Status != t.Status || d.Confidence != t.Confidence || !slices.Equal(d.Results, t.Results)
	return worse || settled && differs
}

package render

import (
	"slices"
	"time"

	"podtriage/checks/report"
)

// toldDiagnosis is what the reader last heard of a cause.
type toldDiagnosis struct {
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

// changedDiagnoses tells at once of a cause that is new or worse, and of any other change when it has settled.
func (s *Stream) changedDiagnoses(rep report.Report, settle time.Duration) (events []streamed) {
	now := clockOf(rep)
	var standing []toldDiagnosis
	for _, told := range s.diagnoses {
		if now.Sub(told.at) < settle || slices.ContainsFunc(rep.Diagnoses, told.sameCause) {
			standing = append(standing, told)
			continue
		}
		events = append(events, diagnosisClearedEvent{event{"diagnosis_cleared", now}, told.Cause, told.Subject, told.Container})
	}
	for _, d := range rep.Diagnoses {
		at := slices.IndexFunc(standing, func(told toldDiagnosis) bool { return told.sameCause(d) })
		switch {
		case at < 0:
			standing = append(standing, toldDiagnosis{d, now})
		case standing[at].outdatedBy(d, now.Sub(standing[at].at) >= settle):
			standing[at] = toldDiagnosis{d, now}
		default:
			continue
		}
		events = append(events, diagnosisEvent{event{"diagnosis", now}, d})
	}
	s.diagnoses = standing
	return events
}

func (t toldDiagnosis) sameCause(d report.Diagnosis) bool {
	return t.Cause == d.Cause && t.Subject == d.Subject && t.Container == d.Container
}

// outdatedBy ignores the wording, whose figures move with every sample.
func (t toldDiagnosis) outdatedBy(d report.Diagnosis, settled bool) bool {
	worse := d.Status.Compare(t.Status) < 0
	differs := d.Status != t.Status || d.Confidence != t.Confidence || !slices.Equal(d.Results, t.Results)
	return worse || settled && differs
}

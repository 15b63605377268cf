package render

import (
	"slices"

	"podtriage/checks/report"
)

// stretchEvent's time is when the bad stretch began.
type stretchEvent struct {
	event
	Cause     report.Cause  `json:"cause"`
	Subject   string        `json:"subject,omitempty"`
	Container string        `json:"container,omitempty"`
	Status    report.Status `json:"status"`
	StartS    float64       `json:"start_s"`
	LengthS   float64       `json:"length_s"`
}

type streamedCause struct {
	cause              report.Cause
	subject, container string
}

// endedStretches sends each time that a diagnosed fault struck, once that time is over.
func (s *Stream) endedStretches(rep report.Report) (events []streamed) {
	for _, d := range rep.Diagnoses {
		if d.When == nil {
			continue
		}
		key := streamedCause{d.Cause, d.Subject, d.Container}
		for _, t := range d.When.Times {
			if t.Ongoing || t.StartS < s.sentUpTo[key] {
				continue
			}
			s.sentUpTo[key] = t.EndS()
			events = append(events, stretchEvent{event{"stretch", t.At}, d.Cause, d.Subject, d.Container, d.Status, t.StartS, t.LengthS})
		}
	}
	slices.SortStableFunc(events, func(a, b streamed) int { return a.at().Compare(b.at()) })
	return events
}

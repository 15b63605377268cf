package render

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/view"
)

// settleTime keeps a result that hovers at a threshold from filling the log: after an event,
// only a worse status is sent sooner than this.
const settleTime = 10 * time.Second

// Stream writes a run's events as they happen, a JSON object a line, and at last the whole report.
type Stream struct {
	out       io.Writer
	pending   bytes.Buffer
	started   bool
	findings  []sentFinding
	diagnoses []sentDiagnosis
	budgets   map[string]budgetEvent    // the last that was written, by container
	lastSlow  map[streamedTarget]int    // the number of the last slow connect that was sent
	sentUpTo  map[streamedCause]float64 // the end of the last stretch that was sent
}

// sentFinding is the last event on a result.
type sentFinding struct {
	id, subject string
	status      report.Status
	at          time.Time
}

// event starts every line.
type event struct {
	Event string    `json:"event"`
	Time  time.Time `json:"time"`
}

type startEvent struct {
	event
	Version   string `json:"version"`
	Pod       string `json:"pod,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Node      string `json:"node,omitempty"`
}

type resultEvent struct {
	event
	ID      string         `json:"id"`
	Subject string         `json:"subject"`
	Status  report.Status  `json:"status,omitempty"`
	Summary string         `json:"summary,omitempty"`
	Figures report.Figures `json:"figures,omitempty"`
}

type reportEvent struct {
	event
	Report report.Report `json:"report"`
}

// NewStream starts a stream.
func NewStream(w io.Writer) *Stream {
	return &Stream{
		out: w, budgets: map[string]budgetEvent{}, lastSlow: map[streamedTarget]int{}, sentUpTo: map[streamedCause]float64{},
	}
}

// Update writes what is new in a report of the run so far.
func (s *Stream) Update(rep report.Report) error {
	return s.write(s.newEvents(rep, settleTime))
}

// Close writes the rest.
func (s *Stream) Close(rep report.Report) error {
	return s.write(append(s.newEvents(rep, 0), reportEvent{event{"report", clockOf(rep)}, rep}))
}

// write is one write of whole lines.
func (s *Stream) write(events []streamed) error {
	encoder := json.NewEncoder(&s.pending)
	encoder.SetEscapeHTML(false)
	for _, e := range events {
		if err := encoder.Encode(e); err != nil {
			return err
		}
	}
	_, err := s.pending.WriteTo(s.out)
	return err
}

// streamed is any kind of event.
type streamed interface{ at() time.Time }

func (e event) at() time.Time { return e.Time }

// clockOf is when the report's measurements last changed.
func clockOf(rep report.Report) time.Time {
	return eventTime(rep.StartedAt, rep.Measurements.ElapsedS)
}

func eventTime(start time.Time, seconds float64) time.Time {
	return start.Add(time.Duration(seconds * float64(time.Second))).UTC().Truncate(time.Millisecond)
}

func (s *Stream) newEvents(rep report.Report, settle time.Duration) (events []streamed) {
	if !s.started {
		s.started = true
		events = append(events, startEvent{event{"start", eventTime(rep.StartedAt, 0)}, rep.Version, rep.Pod, rep.Namespace, rep.Node})
	}
	return slices.Concat(events, s.slowConnects(rep), s.changedBudgets(rep, settle),
		s.changedDiagnoses(rep, settle), s.changedFindings(rep, settle), s.endedStretches(rep))
}

func (s *Stream) changedFindings(rep report.Report, settle time.Duration) (events []streamed) {
	type key struct{ id, subject string }
	now, unsent := clockOf(rep), map[key]report.Result{}
	for _, r := range rep.Results {
		unsent[key{r.ID, r.Subject}] = r
	}
	send := func(sent *sentFinding, r report.Result) {
		name := "cleared"
		if view.IsFinding(r.Status) {
			name = "finding"
		}
		sent.status, sent.at = r.Status, now
		events = append(events, resultEvent{event{name, now}, sent.id, sent.subject, r.Status, r.Summary, r.Figures})
	}
	for i := range s.findings {
		sent := &s.findings[i]
		r := unsent[key{sent.id, sent.subject}]
		delete(unsent, key{sent.id, sent.subject})
		worse := view.IsFinding(r.Status) && r.Status.Compare(sent.status) < 0
		settled := now.Sub(sent.at) >= settle
		if worse || (settled && r.Status != sent.status) {
			send(sent, r)
		}
	}
	s.findings = slices.DeleteFunc(s.findings, func(sent sentFinding) bool { return !view.IsFinding(sent.status) })
	for _, r := range rep.Results {
		if _, ok := unsent[key{r.ID, r.Subject}]; ok && view.IsFinding(r.Status) {
			s.findings = append(s.findings, sentFinding{id: r.ID, subject: r.Subject})
			send(&s.findings[len(s.findings)-1], r)
		}
	}
	return events
}

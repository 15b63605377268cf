package lanes

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// Fact is one part of what the app was doing at a moment.
type Fact struct{ Label, Text string }

// Clock names a row by its time of day.
func Clock(timeline *record.Timeline, r record.TimelineRow) string {
	from := timeline.Time(float64(r.StartS)).Format(time.TimeOnly)
	if r.LengthS > 1 {
		return from + " to " + timeline.Time(float64(r.EndS())).Format(time.TimeOnly) + " UTC"
	}
	return from + " UTC"
}

// Moment tells a row in words. It says nothing of a part that could not be read.
func Moment(vitals *record.Vitals, r record.TimelineRow) []Fact {
	var facts []Fact
	add := func(label, separator string, items []string) {
		if len(items) > 0 {
			facts = append(facts, Fact{label, strings.Join(items, separator)})
		}
	}
	if vitals.Waits != nil || r.Queued+r.InProgress > 0 {
		add("Requests", ", ", requestsAt(r))
	}
	if vitals.Threads != nil {
		add("Threads", ", ", threadsAt(r.Threads))
	}
	var peers, trouble []string
	for _, peer := range r.Dependencies {
		peers = append(peers, fmt.Sprintf("%s on %s, for up to %s",
			peerName(vitals, peer.Address), human.Plural(peer.Waiting, "connection"), human.Millis(peer.OldestMS)))
	}
	add("Waits for", "; ", peers)
	for _, lane := range troubleLanes() {
		if value := lane.Value(r); value > 0 {
			trouble = append(trouble, lane.Name+" "+lane.Format(value))
		}
	}
	add("Also", ", ", trouble)
	return facts
}

func requestsAt(r record.TimelineRow) []string {
	items := []string{human.Count(r.Queued) + " queued", human.Count(r.InProgress) + " in progress"}
	if r.OldestMS > 0 {
		items = append(items, "the oldest for "+human.Millis(r.OldestMS))
	}
	if r.Abandoned > 0 {
		items = append(items, human.Plural(r.Abandoned, "client")+" gave up")
	}
	return items
}

func threadsAt(s record.ThreadStates) []string {
	var items []string
	for _, state := range []struct {
		mean float64
		name string
	}{
		{s.Running, "running"}, {s.WaitingForCPU, "waiting for CPU"}, {s.InDisk, "in a disk wait"},
		{s.InPipeWrite, "in a pipe write"}, {s.OnFileLock, "on a file lock"}, {s.OnChild, "on a child"},
		{s.OnSocket, "on a socket"}, {s.Sleeping, "sleeping"}, {s.InFutex, "in a futex"},
	} {
		if mean := threads().Format(state.mean); mean != "0.0" {
			items = append(items, mean+" "+state.name)
		}
	}
	if items == nil {
		return []string{"none seen at work"}
	}
	return items
}

// During finds a time at which a diagnosis places its fault within a span of seconds.
func During(d *report.Diagnosis, fromS, toS float64) (report.Occurrence, bool) {
	if d.When == nil {
		return report.Occurrence{}, false
	}
	for _, occurrence := range d.When.Times {
		if occurrence.StartS < toS && (occurrence.EndS() > fromS || occurrence.StartS >= fromS) {
			return occurrence, true
		}
	}
	return report.Occurrence{}, false
}

// Strikes reports whether During finds one.
func Strikes(d *report.Diagnosis, fromS, toS float64) bool {
	_, found := During(d, fromS, toS)
	return found
}

// Span gives a fault's start and length, as in "16:40:03 for 3.20 s".
func Span(timeline *record.Timeline, occurrence report.Occurrence) string {
	length := human.Millis(occurrence.LengthS * 1000)
	if occurrence.Ongoing {
		length = "at least " + length
	}
	return timeline.Time(occurrence.StartS).Format(time.TimeOnly) + " for " + length
}

// Worst is the index of the row to read first: that with the oldest request or else the most throttling,
// within the first fault that has times.
func Worst(rows []record.TimelineRow, diagnoses []report.Diagnosis) int {
	within := func(record.TimelineRow) bool { return true }
	for i := range diagnoses {
		if d := &diagnoses[i]; d.When != nil {
			within = func(r record.TimelineRow) bool { return Strikes(d, float64(r.StartS), float64(r.EndS())) }
			break
		}
	}
	worst := -1
	for i, r := range rows {
		if within(r) && (worst < 0 || isWorse(r, rows[worst])) {
			worst = i
		}
	}
	return max(worst, 0)
}

func isWorse(a, b record.TimelineRow) bool {
	return cmp.Or(cmp.Compare(a.OldestMS, b.OldestMS), cmp.Compare(a.ThrottledMS, b.ThrottledMS)) > 0
}

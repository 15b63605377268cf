package windows

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// maxJoinedGapS is the longest gap between two windows that still count as one occurrence.
	maxJoinedGapS = 1.5
	// similarHeight is how high the peak of a window that was not judged must be, against a judged one, to count as
	// the same fault.
	similarHeight = 0.5
	// A fault is periodic when steadyShare of its gaps are within a second, or periodSlack, of their median.
	steadyShare, periodSlack = 0.7, 0.05
	// sameMomentS is how far apart two events may be and still coincide: the timeline has one row a second.
	sameMomentS = 1
)

// span is one occurrence of a fault. judged is false if it only resembles the windows that the checks ran on.
type span struct {
	report.Occurrence
	judged bool
}

// whenOf says when a fault occurred, or gives nil if it lasted the whole watch.
func whenOf(v *record.Vitals, findings []windowFinding) *report.When {
	spans := spansOf(v, findings)
	if first := spans[0]; len(spans) == 1 && first.Ongoing && first.StartS <= maxJoinedGapS {
		return nil
	}
	when := &report.When{PeriodS: periodOf(spans)}
	for _, s := range spans {
		if s.judged {
			when.Times = append(when.Times, s.Occurrence)
		}
	}
	when.Count = len(when.Times)
	when.Similar = len(spans) - when.Count
	when.Meanwhile = coincidingEvents(v.Timeline, when.Times)
	when.Summary = describeTimes(v.Timeline, spans, when)
	return when
}

func spansOf(v *record.Vitals, findings []windowFinding) (spans []span) {
	for _, stretch := range v.Timeline.Stretches {
		judged := slices.ContainsFunc(findings, func(s windowFinding) bool { return s.window.Seq == stretch.Seq })
		similar := stretch.Vitals == nil && slices.ContainsFunc(findings, func(s windowFinding) bool {
			return s.window.Level == stretch.Level && stretch.Height >= similarHeight*s.window.Height
		})
		if !judged && !similar {
			continue
		}
		next := span{report.Occurrence{StartS: stretch.StartS, LengthS: stretch.LengthS}, judged}
		for len(spans) > 0 && next.StartS <= spans[len(spans)-1].EndS()+maxJoinedGapS {
			next = joined(spans[len(spans)-1], next)
			spans = spans[:len(spans)-1]
		}
		next.At = v.Timeline.Time(next.StartS)
		next.Ongoing = stretch.Open || v.WatchedMS/1000-next.EndS() <= maxJoinedGapS
		spans = append(spans, next)
	}
	return spans
}

func joined(a, b span) span {
	start := min(a.StartS, b.StartS)
	length := math.Round((max(a.EndS(), b.EndS())-start)*10) / 10
	return span{report.Occurrence{StartS: start, LengthS: length}, a.judged || b.judged}
}

func lengthOf(times []report.Occurrence) (seconds float64) {
	for _, t := range times {
		seconds += t.LengthS
	}
	return seconds
}

// periodOf gives the seconds between occurrences if they are regular, and otherwise 0. It needs three of them.
func periodOf(spans []span) float64 {
	var gaps []float64
	for i, s := range spans[1:] {
		gaps = append(gaps, s.StartS-spans[i].StartS)
	}
	if len(gaps) < 2 {
		return 0
	}
	slices.Sort(gaps)
	median := gaps[len(gaps)/2]
	steady := slices.DeleteFunc(slices.Clone(gaps), func(gap float64) bool { return math.Abs(gap-median) > max(1, periodSlack*median) })
	if float64(len(steady)) < steadyShare*float64(len(gaps)) {
		return 0
	}
	return math.Round(median)
}

// event is something on the timeline that may be related to a fault.
type event struct {
	words string
	in    func(record.TimelineRow) bool
}

func events() []event {
	const noticeableMS = 100
	return []event{
		{"an exec probe ran", func(r record.TimelineRow) bool { return r.ExecRuns > 0 }},
		{"the app was throttled", func(r record.TimelineRow) bool { return r.ThrottledMS >= noticeableMS }},
		{"the app stalled on memory", func(r record.TimelineRow) bool { return r.MemoryStallMS >= noticeableMS }},
		{"the app stalled on a disk", func(r record.TimelineRow) bool { return r.DiskStallMS >= noticeableMS }},
		{"packets were sent again", func(r record.TimelineRow) bool { return r.Retransmits > 0 }},
		{"connects were slow", func(r record.TimelineRow) bool { return r.SlowConnects > 0 }},
	}
}

// coincidingEvents lists the events that came at the start of most occurrences, and rarely otherwise.
func coincidingEvents(timeline *record.Timeline, times []report.Occurrence) (words []string) {
	const rareShare = 0.25
	seconds := slices.DeleteFunc(slices.Clone(timeline.Rows), func(r record.TimelineRow) bool { return r.LengthS > 1 })
	for _, e := range events() {
		together, elsewhere := 0, 0
		for _, t := range times {
			if slices.ContainsFunc(seconds, func(r record.TimelineRow) bool {
				return e.in(r) && math.Abs(float64(r.StartS)+0.5-t.StartS) <= sameMomentS
			}) {
				together++
			}
		}
		for _, r := range seconds {
			during := func(t report.Occurrence) bool {
				return float64(r.EndS()) >= t.StartS-sameMomentS && float64(r.StartS) <= t.EndS()
			}
			if e.in(r) && !slices.ContainsFunc(times, during) {
				elsewhere++
			}
		}
		if float64(together) >= steadyShare*float64(len(times)) && float64(elsewhere) <= rareShare*float64(len(seconds)) {
			words = append(words, e.words)
		}
	}
	return words
}

func describeTimes(timeline *record.Timeline, spans []span, when *report.When) string {
	first, last := spans[0], spans[len(spans)-1]
	var text string
	switch {
	case len(spans) == 1 && first.Ongoing:
		text = fmt.Sprintf("Since %s, for %s so far", clock(first), duration(first.LengthS))
	case len(spans) == 1:
		text = fmt.Sprintf("Once, at %s, for %s", clock(first), duration(first.LengthS))
	default:
		text = fmt.Sprintf("%s, %s, first at %s and last at %s", howOften(timeline, spans, when), howLong(spans), clock(first), clock(last))
	}
	switch {
	case len(when.Meanwhile) == 0:
		return text
	case len(spans) == 1:
		return text + "; in that second " + human.List(when.Meanwhile)
	}
	return text + "; as they began, " + human.List(when.Meanwhile)
}

func howOften(timeline *record.Timeline, spans []span, when *report.When) string {
	text := human.Count(len(spans)) + " times"
	if kept := timeline.Stretches; kept[len(kept)-1].Seq > len(kept) {
		text = "At least " + text
	}
	switch {
	case when.PeriodS > 0:
		return text + ", every " + duration(when.PeriodS)
	case len(spans) == 2:
		return text + ", " + duration(math.Round(spans[1].StartS-spans[0].StartS)) + " apart"
	}
	return text
}

func howLong(spans []span) string {
	longest := slices.MaxFunc(spans, func(a, b span) int { return cmp.Compare(a.LengthS, b.LengthS) })
	return "for up to " + duration(longest.LengthS)
}

func clock(s span) string { return s.At.Round(time.Second).Format(time.TimeOnly) + " UTC" }

// duration rounds to whole seconds, the resolution of the timeline.
func duration(seconds float64) string {
	const manySeconds = 180
	if seconds >= manySeconds {
		return fmt.Sprintf("%.0f min", seconds/60)
	}
	return fmt.Sprintf("%.0f s", max(seconds, 1))
}

package app

import (
	"slices"
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/app/timeline"
	"podtriage/probes/internal/app/waits"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// These thresholds are well below where any check would warn, so that every bad episode is kept.
const (
	notableQueue = 2 * method.QueueDelay
	// notableLoss is a share of the segments, and notableShare one of a second or of a thread.
	notableLoss, notableShare = 0.02, 0.1
	// Slow requests stand out when they are twice as many as usual, and notablePending more.
	notablePending = 2
	// usualFor is about how far back "usual" looks.
	usualFor = time.Minute
)

const (
	// A window has contextMarks seconds before its first rise and contextAfter behind its last, which
	// makes one around a short stall about as long as the default run that the thresholds are for.
	contextMarks, contextAfter = 4, 2 * time.Second
	longestWindow              = 20 * time.Second
	// maxInWindow bounds each list in an episode's record. They are sorted with the worst first.
	maxInWindow = 6
)

// windows finds the periods in which a metric is unusually high. One window is open at a time.
type windows struct {
	// marks and moments are the last few seconds, while no window is open.
	marks   []*mark
	moments []timedMoment

	open         *window
	usualPending float64
	sampled      bool
	// underPressure is set while requests queue, which calls for faster sampling.
	underPressure bool
}

type timedMoment struct {
	*waits.Moment
	at time.Duration
}

type window struct {
	from     *mark
	tally    waits.Tally
	listings int
	rises    timeline.Rises
}

func (w *windows) addMoment(m *waits.Moment, g waits.Summary, now time.Duration) {
	if w.open != nil {
		w.open.tally.Add(m)
		w.open.listings++
	} else {
		w.moments = append(w.moments, timedMoment{m, now})
	}
	rise := func(level record.Level, height float64, age time.Duration) {
		w.add(timeline.Rise{Level: level, Height: height, From: now - age, To: now})
	}
	rise(record.LevelQueue, float64(g.OldestQueued)/float64(notableQueue), g.OldestQueued)
	rise(record.LevelAbandoned, float64(g.Row.Abandoned), m.Length+method.Patience)
	rise(record.LevelDelivery, g.Undelivered.Seconds(), g.Undelivered)
	rise(record.LevelLookups, float64(g.StalledLookup)/float64(method.StalledLookup), g.StalledLookup)
	if lost := float64(g.Row.Retransmits); lost >= notableLoss*float64(g.Segments) {
		rise(record.LevelDelivery, lost, m.Length)
	}

	if !w.sampled {
		w.usualPending, w.sampled = float64(g.Pending), true
	}
	pending := float64(g.Pending) / (2*w.usualPending + notablePending)
	slowFor := g.Oldest
	if w.usualPending >= 1 { // the oldest is then one of the usual ones
		slowFor = m.Length + method.SlowRequest
	}
	rise(record.LevelSlow, pending, slowFor)
	if pending < 1 {
		w.usualPending += (float64(g.Pending) - w.usualPending) * min(m.Length.Seconds()/usualFor.Seconds(), 1)
	}
	w.underPressure = g.OldestQueued >= notableQueue
}

// addCounted takes the kernel's counts for each second between two times.
func (w *windows) addCounted(row record.TimelineRow, from, to time.Duration) {
	rise := func(level record.Level, share float64) {
		w.add(timeline.Rise{Level: level, Height: share / notableShare, From: from, To: to})
	}
	rise(record.LevelThrottled, row.ThrottledMS/1000)
	rise(record.LevelStalled, max(row.MemoryStallMS, row.DiskStallMS)/1000)
	rise(record.LevelPipe, row.Threads.InPipeWrite)
}

// add opens a window if the rise stands out. Before the first mark there is nothing to open it on,
// and the next sample sees the same rise.
func (w *windows) add(rise timeline.Rise) {
	if rise.Height < 1 || w.open == nil && len(w.marks) == 0 {
		return
	}
	if w.open == nil {
		w.open = &window{from: w.marks[0], listings: len(w.moments)}
		for _, m := range w.moments {
			w.open.tally.Add(m.Moment)
		}
		w.marks, w.moments = nil, nil
	}
	w.open.rises.Add(rise)
}

// remember keeps a mark for a window that may yet open, and lets go of older ones.
func (w *windows) remember(m *mark) {
	w.marks = append(w.marks, m)
	if len(w.marks) > contextMarks {
		w.marks = slices.Delete(w.marks, 0, 1)
		w.moments = slices.DeleteFunc(w.moments, func(m timedMoment) bool { return m.at <= w.marks[0].at })
	}
}

// updateEpisode brings the open window's episode up to the last mark, and closes it when it is over.
func (c *timelineBuilder) updateEpisode(watchEnded bool) {
	c.published = nil
	if w := c.windows.open; w != nil {
		quiet := c.last.at-w.rises.Last >= contextAfter
		episode := w.rises.Stretch()
		episode.Vitals = c.vitalsOf(w)
		episode.Open = !quiet && !watchEnded && c.last.at-w.from.at < longestWindow
		c.log.PutEpisode(episode)
		if episode.Open {
			return
		}
		c.windows.open = nil
	}
	c.windows.remember(c.last)
}

// vitalsOf gives a window's record, with only the metrics that can change within seconds.
func (c *timelineBuilder) vitalsOf(w *window) *record.Vitals {
	v := &record.Vitals{Done: true, WatchedMS: run.Millis(c.last.at - w.from.at)}
	if c.processes != nil {
		c.usage.since(&w.from.usage).record(v)
		v.Threads = c.processes.threads.RecordSince(w.from.threads)
	}
	if v.Threads != nil {
		v.Threads.Groups = firstInWindow(v.Threads.Groups)
	}
	if w.listings > 0 {
		v.Sockets = &record.SocketVitals{Samples: w.listings}
		v.Waits = w.tally.Record(c.sockets.peerFacts)
		v.Slices = c.sockets.slicesSince(c.began.Add(w.from.at))
		v.Waits.Listeners = firstInWindow(v.Waits.Listeners)
		v.Waits.Dependencies = firstInWindow(v.Waits.Dependencies)
		v.Waits.Resolvers = firstInWindow(v.Waits.Resolvers)
	}
	return v
}

func firstInWindow[T any](list []T) []T { return slices.Clone(list[:min(len(list), maxInWindow)]) }

package app

import (
	"math"
	"time"

	"podtriage/probes/internal/app/threads"
	"podtriage/probes/internal/app/timeline"
	"podtriage/probes/internal/app/waits"
	"podtriage/probes/record"
)

// recountedRows is how many recent rows may still be corrected. They cover a connect's timeout, as only then is it known to
// have been slow.
const recountedRows = 12

// mark is a copy of the kernel's counters at one time of the watch. When no app is visible it holds only the time.
type mark struct {
	at      time.Duration
	threads *threads.Mark
	usage   usageTracker
	stuck   int // the app's connects that have been found stuck
}

// timelineBuilder turns the samples into the rows of the timeline, and keeps the windows that stood out.
type timelineBuilder struct {
	*session
	log timeline.Log
	// row is the second that is being filled, and next a sample that was taken after its end.
	row, next record.TimelineRow
	last      *mark
	// stuckIn is the app's stuck connects in the latest rows, by their second modulo its length.
	stuckIn [recountedRows]int
	windows windows
	// published is nil when the log has changed since.
	published *record.Timeline
}

// addMoment takes a listing of the sockets.
func (c *timelineBuilder) addMoment(m *waits.Moment, at time.Duration) {
	summary := m.Summary()
	row := &c.row
	if c.last != nil && c.secondEnded(at) {
		row = &c.next
	}
	timeline.MergeSample(row, summary.Row)
	c.windows.addMoment(m, summary, at)
}

// secondEnded reports whether the row that is being filled is due.
func (c *timelineBuilder) secondEnded(now time.Duration) bool {
	return c.last == nil || now >= time.Duration(c.row.StartS+1)*time.Second
}

// endSeconds adds a row for each second that has ended. There are several only if we were held up.
// At the end of the watch, the last may be a part of one.
func (c *timelineBuilder) endSeconds(now time.Duration, watchEnded bool) {
	earlier := c.last
	c.last = c.mark(now)
	if earlier == nil {
		c.windows.remember(c.last)
		return
	}
	counted := c.perSecond(earlier)
	stuck := c.last.stuck - earlier.stuck
	rowsUpTo := now
	if watchEnded {
		rowsUpTo += time.Second - socketTick // a shorter rest may hold no sample
	}
	for c.secondEnded(rowsUpTo) {
		c.row.LengthS, c.row.Threads = 1, counted.Threads
		timeline.MergeSample(&c.row, counted)
		c.stuckIn[c.row.StartS%recountedRows] = stuck
		c.log.AddRow(c.row)
		c.next.StartS = c.row.EndS()
		c.row, c.next = c.next, record.TimelineRow{}
		stuck = 0
	}
	c.windows.addCounted(counted, earlier.at, now)
	c.updateEpisode(watchEnded)
	c.countOthers()
}

func (c *timelineBuilder) mark(now time.Duration) *mark {
	m := &mark{at: now, stuck: c.sockets.peers.allStuck}
	if c.processes != nil {
		m.threads, m.usage = c.processes.threads.Mark(), *c.usage
	}
	return m
}

// perSecond gives the timeline's columns that the kernel counts, for each second since a mark.
func (c *timelineBuilder) perSecond(earlier *mark) (row record.TimelineRow) {
	if c.processes == nil {
		return row
	}
	row.Threads = c.last.threads.MeanSince(earlier.threads)
	row.Threads.Idle = 0
	var used record.Vitals
	usage := c.usage.since(&earlier.usage)
	usage.record(&used)
	each := func(ms float64) float64 { return math.Round(ms / max(c.last.at-earlier.at, tick).Seconds()) }
	if cpu := used.CPU; cpu != nil {
		row.ThrottledMS = each(max(cpu.ThrottledMS, cpu.HeldBackMS))
	}
	// Without pressure files, the threads' own waits for a disk stand in.
	row.DiskStallMS = math.Round(1000 * min(row.Threads.InDisk, 1))
	if stalls := usage.stalls(); stalls != nil {
		row.MemoryStallMS, row.DiskStallMS = math.Round(1000*stalls.Memory), math.Round(1000*stalls.IO)
	}
	return row
}

// since gives a copy of the tracker that measures from an earlier state, rather than from the start of the watch.
func (t usageTracker) since(earlier *usageTracker) *usageTracker {
	if earlier.lastCPU != nil {
		t.firstCPU = earlier.lastCPU
	}
	if earlier.lastMemory != nil {
		t.firstMemory, t.fullestMemory = earlier.lastMemory, t.lastMemory
	}
	if earlier.lastStalls != nil {
		t.firstStalls = earlier.lastStalls
	}
	return &t
}

// countOthers fills the timeline's columns that come from other sensors' records.
func (c *timelineBuilder) countOthers() {
	rows := c.log.Latest(recountedRows)
	for i := range rows {
		rows[i].SlowConnects = c.stuckIn[rows[i].StartS%recountedRows]
		rows[i].ExecRuns = 0
	}
	rowAt := func(at time.Time) *record.TimelineRow {
		second := int(math.Floor(at.Sub(c.began).Seconds()))
		if len(rows) == 0 || second < rows[0].StartS || second-rows[0].StartS >= len(rows) {
			return &record.TimelineRow{}
		}
		return &rows[second-rows[0].StartS]
	}
	others := c.others()
	if others.Connect != nil {
		for _, target := range others.Connect.Targets {
			for _, slow := range target.Slow {
				rowAt(slow.At).SlowConnects++
			}
		}
	}
	if watch := others.ExecProbes; watch != nil {
		for _, schedule := range watch.Schedules {
			for _, run := range schedule.Runs {
				rowAt(watch.StartedAt.Add(time.Duration(run.StartS*float64(time.Second)))).ExecRuns++
			}
		}
	}
}

func (c *timelineBuilder) record(now time.Duration) *record.Timeline {
	if c.published == nil {
		c.published = c.log.Record()
		c.published.StartedAt = c.began
		if now <= fastPhase {
			c.published.Stretches = nil
		}
	}
	return c.published
}

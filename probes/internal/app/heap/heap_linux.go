// Package heap reads what a garbage-collected app tells of its heap: its settings, and a JVM's counters.
package heap

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"podtriage/probes/internal/app/asynccall"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/hsperfdata"
	"podtriage/probes/record"
)

// timeout is how long a reading waits for the app's /tmp, which may be a volume.
const timeout = 20 * time.Millisecond

// Tracker follows the largest of the app's processes. Its zero value is ready.
type Tracker struct {
	process   procfs.Process
	settings  record.Heap
	anonymous int64

	countersFile string
	reading      asynccall.Call[*counters]
	first, last  *counters
}

// Read takes one reading.
func (t *Tracker) Read(ctx context.Context, family []procfs.Stat) {
	followed := slices.ContainsFunc(family, func(s procfs.Stat) bool { return s.PID == t.process.PID })
	if !followed && len(family) > 0 {
		t.follow(slices.MaxFunc(family, func(a, b procfs.Stat) int { return cmp.Compare(a.RSSBytes, b.RSSBytes) }))
	}
	t.anonymous = max(t.anonymous, AnonymousBytes(t.process))
	if path := t.countersFile; path != "" {
		t.collect(0)
		t.reading.Start(ctx, func() *counters { return collectorCounters(hsperfdata.Read(path), time.Now()) })
		t.collect(timeout)
	}
}

func (t *Tracker) collect(timeout time.Duration) {
	if answer, _ := t.reading.Collect(timeout); answer != nil {
		t.first, t.last = cmp.Or(t.first, answer), answer
	}
}

func (t *Tracker) follow(stat procfs.Stat) {
	*t = Tracker{process: procfs.Default.Process(stat.PID)}
	args, _ := t.process.Cmdline()
	environ, _ := t.process.ReadFile("environ") // without access, the arguments may still tell
	t.settings = parseSettings(args, strings.Split(string(environ), "\x00"))
	if stat.Name != "java" {
		return
	}
	t.countersFile = hsperfdata.Path(t.process)
}

// AnonymousBytes is a process's resident memory that no file backs, or 0 if it is gone.
func AnonymousBytes(process procfs.Process) int64 {
	var size, resident, fileBacked int64
	statm, _ := process.ReadFile("statm")
	if _, err := fmt.Sscan(string(statm), &size, &resident, &fileBacked); err != nil {
		return 0
	}
	return (resident - fileBacked) * int64(os.Getpagesize())
}

// Record gives the watch so far, or nil if no process was read.
func (t *Tracker) Record() *record.Heap {
	if t.process.PID == 0 {
		return nil
	}
	t.collect(0)
	heap := t.settings
	heap.AnonymousBytes = t.anonymous
	if first, last := t.first, t.last; first != last {
		heap.JVM = &record.JVMCounters{
			WatchedMS:   run.Millis(last.at.Sub(first.at)),
			PausedMS:    run.Millis(max(last.paused-first.paused, 0)),
			Collections: max(last.collections-first.collections, 0), FullCollections: max(last.full-first.full, 0),
			OldBytes: last.oldBytes, OldLimitBytes: last.oldLimitBytes,
		}
	}
	return &heap
}

package execwatch

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/pauses"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/shared/pace"
)

const (
	// These bound the memory and the work, however long the watch and however busy the pod.
	maxRuns       = 512
	maxGaps       = 512
	maxTrees      = 32
	maxNewPerLook = 256

	// birthGrace is how long a PID that has been given out may take to appear in /proc.
	birthGrace = 20 * time.Millisecond
	// longestSleep keeps the watch quick to stop, even when it has overspent its CPU budget.
	longestSleep = 200 * time.Millisecond
	// wakeUpCPU is about what the kernel takes to put us to sleep and wake us.
	wakeUpCPU = 15 * time.Microsecond
	// reportEvery is how often the caller gets the log so far.
	reportEvery = 500 * time.Millisecond
)

// Config says where to watch and what is known beforehand.
type Config struct {
	FS procfs.FS
	// Containers are those that can have probes. If there are none, any run may be a probe.
	Containers []string
	// CPULimitCores is the app's CPU limit, or 0.
	CPULimitCores float64
	Pace          *pace.Pacer
}

// newPID is a PID that the kernel allocated between two polls, and that we have not read yet.
type newPID struct {
	pid  int
	born Span
	// inRun is set if a run was going on, whose child it then most likely is.
	inRun bool
}

type watcher struct {
	Config
	pauses   pauses.Meter
	reader   reader
	pacer    pacer
	began    time.Time
	uptime   time.Duration // the machine's uptime when the watch began
	last     int
	lastLook time.Duration
	pending  []newPID
	trees    []*tree
	log      Log
}

// Watch watches until ctx ends. It calls report now and then, and returns the final log.
func Watch(ctx context.Context, config Config, report func(Log)) (Log, error) {
	source, err := openLastPID(config.FS)
	if err != nil {
		return Log{}, fmt.Errorf("read the last PID from %s: %w", config.FS, err)
	}
	defer source.close()

	w := watcher{Config: config, reader: reader{fs: config.FS}, pacer: newPacer(config.CPULimitCores)}
	w.pauses.Tolerance = pauses.Scheduling
	w.began, w.uptime = time.Now(), readClock(unix.CLOCK_BOOTTIME)
	var reported time.Duration
	for {
		// The CPU budget is measured on the thread's clock, so lock the thread. Unlock it to sleep, which is cheaper.
		runtime.LockOSThread()
		cpu := readClock(unix.CLOCK_THREAD_CPUTIME_ID)
		last, err := source.read()
		if err != nil {
			runtime.UnlockOSThread()
			return Log{}, fmt.Errorf("read the last PID: %w", err)
		}
		now, previous := w.now(), w.lastLook
		w.look(last, now)
		wanted := w.wantedInterval()
		if now-reported >= reportEvery && wanted > time.Millisecond {
			report(w.snapshot())
			reported = now
			w.pacer.quiet = time.Duration(float64(quietInterval) * w.Pace.SlowDown(maxSlowdown))
		}
		w.pacer.spend(now-previous, readClock(unix.CLOCK_THREAD_CPUTIME_ID)-cpu+wakeUpCPU)
		runtime.UnlockOSThread()
		if ctx.Err() != nil {
			return w.snapshot(), nil
		}
		sleep(min(w.pacer.sleep(now, wanted), longestSleep))
	}
}

// sleep prefers Go's timers, as a blocking system call sets the runtime's sysmon thread polling. But timers round up to
// a millisecond, so short sleeps use nanosleep.
func sleep(d time.Duration) {
	if d >= quietInterval {
		time.Sleep(d)
		return
	}
	interval := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&interval, nil)
}

func (w *watcher) now() time.Duration { return time.Since(w.began) }

func (w *watcher) look(last int, now time.Duration) {
	// Our sleeps are far shorter than a pause, so they are not subtracted: a run could hide anywhere in the gap.
	pause := w.pauses.Woke(now, 0)
	if pause > 0 {
		w.log.Paused = w.pauses.Total
		w.pacer.paused(now)
	}
	if w.last != 0 && last != w.last {
		w.queueNewPIDs(last, Span{w.lastLook, now})
	}
	w.last, w.lastLook = last, now
	for _, t := range w.trees {
		w.follow(t)
	}
	w.pending = slices.DeleteFunc(w.pending, w.examine)
	w.trees = slices.DeleteFunc(w.trees, w.retire)
}

func (w *watcher) queueNewPIDs(last int, born Span) {
	first := w.last + 1
	if last < w.last { // the PIDs wrapped around
		first = 1
		w.lose(1, born, false)
	}
	if excess := last - first + 1 - max(maxNewPerLook-len(w.pending), 0); excess > 0 {
		first += excess
		w.lose(excess, born, false)
	}
	inRun := slices.ContainsFunc(w.trees, func(t *tree) bool { return t.Origin == PossibleProbe })
	for pid := first; pid <= last; pid++ {
		w.pending = append(w.pending, newPID{pid, born, inRun})
	}
}

// examine reads a new PID and adds it to a run if it belongs to one. It returns false to be tried again at the next poll.
func (w *watcher) examine(n newPID) bool {
	p, err := w.reader.process(n.pid)
	if err != nil {
		if w.lastLook-n.born.To < birthGrace {
			return false
		}
		w.lose(1, n.born, n.inRun || w.runDuring(n.born))
		return true
	}
	// After a wrap, the range holds old processes too. Start times are rounded down to a tick.
	if p.IsThread || p.Started-w.uptime < n.born.From-birthGrace-procfs.Tick {
		return true
	}
	if p.Parent == 0 {
		w.enter(p, n.born)
		return true
	}
	for _, t := range w.trees {
		if t.adopt(p) {
			break
		}
	}
	return true
}

// runDuring reports whether a run started in the span. A PID that we missed then was probably its thread or child.
func (w *watcher) runDuring(span Span) bool {
	within := func(run Run) bool { return run.Start >= span.From && run.Start <= span.To }
	return slices.ContainsFunc(w.trees, func(t *tree) bool { return within(t.Run) }) ||
		slices.ContainsFunc(w.log.Runs[max(len(w.log.Runs)-maxTrees, 0):], within)
}

func (w *watcher) lose(count int, born Span, inRun bool) {
	if !inRun {
		w.log.Unseen += count
		w.pacer.missed((born.From + born.To) / 2)
	}
	gaps := w.log.Gaps
	if len(gaps) > 0 && gaps[len(gaps)-1].To >= born.From {
		gaps[len(gaps)-1].To = max(gaps[len(gaps)-1].To, born.To)
		return
	}
	if len(gaps) == maxGaps {
		w.log.Gaps = gaps[1:]
	}
	w.log.Gaps = append(w.log.Gaps, born)
}

func (w *watcher) enter(p process, born Span) {
	if len(w.trees) == maxTrees {
		w.lose(1, born, false)
		return
	}
	start := (born.From + born.To) / 2
	if born.To-born.From > procfs.Tick {
		start = min(max(p.Started-w.uptime+procfs.Tick/2, born.From), born.To)
	}
	now := w.now()
	t := newTree(p, start, now)
	t.see(&w.reader, p, now)
	w.locate(t)
	w.trees = append(w.trees, t)
}

// follow samples a run if its interval has passed.
func (w *watcher) follow(t *tree) {
	now, wasStarted := w.now(), t.started
	if now-t.lastLook < min(t.interval(now), quietInterval)/2 {
		return
	}
	t.look(&w.reader, now)
	// A new container gets the mounts that name it only when its command starts, so look again.
	if t.started && !wasStarted && (t.Container == "" || !slices.Contains(w.Containers, t.Container)) {
		w.locate(t)
	}
}

func (w *watcher) locate(t *tree) {
	if len(w.Containers) > 0 {
		t.Container = cmp.Or(w.FS.Process(t.pid()).Container().Name, t.Container)
	}
}

// retire logs a run that has ended or is clearly no probe, and reports whether it did.
func (w *watcher) retire(t *tree) bool {
	if t.Container != "" && !slices.Contains(w.Containers, t.Container) && (t.started || !t.Running) {
		t.Origin = OtherContainer
	}
	if t.Running && (t.Origin == PossibleProbe || len(t.Commands) == 0) {
		return false
	}
	if len(t.Commands) == 0 || t.SetupCPU == 0 && t.Wall < 2*quietInterval {
		w.pacer.missed(t.Start) // we barely caught it, so poll fast when it is next due
	}
	if len(w.log.Runs) == maxRuns {
		w.log.Covered.From = max(w.log.Covered.From, w.log.Runs[0].Start)
		w.log.Runs = w.log.Runs[1:]
		w.log.Dropped++
	}
	w.log.Runs = append(w.log.Runs, t.Run)
	return true
}

func (w *watcher) wantedInterval() time.Duration {
	wanted, now := longestSleep, w.now()
	for _, t := range w.trees {
		wanted = min(wanted, t.interval(now))
	}
	return wanted
}

func (w *watcher) snapshot() Log {
	log := w.log
	log.Covered.To = w.lastLook
	log.Gaps, log.Runs = slices.Clone(log.Gaps), slices.Clone(log.Runs)
	for _, t := range w.trees {
		if t.started {
			log.Runs = append(log.Runs, t.Run)
		}
	}
	slices.SortStableFunc(log.Runs, func(a, b Run) int { return cmp.Compare(a.Start, b.Start) })
	return log
}

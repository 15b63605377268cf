// Package app is the sensor that samples the app's CPU, memory, processes, files and sockets,
// and sends nothing. Its command is "app", and its record is Vitals.
package app

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/internal/method"
	"podtriage/probes/internal/app/waits"
	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/pace"
	"podtriage/probes/record"
)

const (
	// tick is the base sampling interval. At 20 samples a second, a default run measures a thread's share of waiting to
	// within a few points. After fastPhase, a long watch samples at half that rate while requests queue.
	tick, fastPhase = 50 * time.Millisecond, 15 * time.Second
	// idleTick is the interval of a long watch while nothing queues. It misses no stall of a second, and the kernel's socket
	// timers show when one began. Samplers then rest idleRestFactor times as long, up to maxIdleRest.
	idleTick, idleRestFactor, maxIdleRest = 400 * time.Millisecond, 4, 550 * time.Millisecond
	// socketTick sees every slow request twice, and every wait for a lost SYN four times.
	socketTick = 200 * time.Millisecond
	// slowTick is for what changes slowly or is counted by the kernel.
	slowTick = 2 * time.Second
	// publishTick is often enough for a live screen.
	publishTick = 450 * time.Millisecond
	// After a reading, a sampler rests for a multiple of the CPU time that it took. usualRest holds it to 0.25% of a core,
	// however many sockets and processes there are. What a thread or socket sample misses is lost, so threads may take 2%.
	// Sockets may take 4%, as the kernel walks those of the whole node to list ours.
	usualRest, threadsRest, socketsRest = 400, 50, 25
	// costlyReading is 1% of a core over a default run.
	costlyReading = 100 * time.Millisecond
	settleTime    = method.SettleTime
)

// sampler is one kind of reading, repeated as often as its cost allows.
type sampler struct {
	read  func(context.Context)
	every time.Duration
	rest  int
	// includes is a sampler whose reading is a part of this one's.
	includes *sampler
	// firstIsSetup is set if the first reading costs many times the later ones, and so says nothing of them.
	firstIsSetup bool
	// oncePerRow is set if it runs just before a row of the timeline is closed, and at no other time.
	oncePerRow bool

	due      time.Time
	lastTick int
	// costly is set when the last reading was so expensive that the final sample runs only the included sampler.
	costly bool
}

func (s *sampler) run(ctx context.Context, tick int, calm bool) {
	// The cost is measured in CPU time, since wall time would include any time that we were throttled.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	began, before := time.Now(), cpuClock(unix.CLOCK_THREAD_CPUTIME_ID)
	s.read(ctx)
	cost := cpuClock(unix.CLOCK_THREAD_CPUTIME_ID) - before
	if s.firstIsSetup && s.lastTick == 0 {
		cost = 0
	}
	rest := time.Duration(s.rest) * cost
	if calm {
		rest = max(rest, min(idleRestFactor*rest, maxIdleRest))
	}
	s.due, s.lastTick = began.Add(max(s.every, rest)), tick
	s.costly = s.includes != nil && cost > costlyReading
	for part := s.includes; part != nil; part = part.includes {
		part.due, part.lastTick = began.Add(part.every), tick
		if part.includes != nil { // it may cost nearly as much
			part.due, part.costly = began.Add(max(part.every, time.Duration(part.rest)*cost)), s.costly
		}
	}
}

func cpuClock(clock int32) time.Duration {
	used, _ := owncpu.ReadClock(clock) // if denied, nothing seems to cost anything
	return used
}

// session joins the samplers of one start of the sensor.
type session struct {
	began     time.Time
	pace      *pace.Pacer
	samplers  []*sampler
	processes *processTracker  // nil when no app is visible
	usage     *usageTracker    // the same
	resources *resourceTracker // the same
	sockets   *socketTracker
	closes    *closeListener // nil where the sockets cannot be seen
	timeline  *timelineBuilder
	// others gives what the other sensors have published.
	others func() record.Snapshot
}

// Measure runs the sensor.
func Measure(ctx context.Context, r *run.Run, publish func(*record.Vitals)) {
	if r.App == nil && !r.Named {
		return
	}
	t := newSession(r.Inputs)
	t.others = r.Snapshot
	t.sample(ctx, r.Window, func(v *record.Vitals) {
		publish(v)
		r.Progress(min(v.WatchedMS/run.Millis(r.Window), 0.99))
	})
}

func newSession(in *run.Inputs) *session {
	t := &session{began: time.Now(), pace: in.Pace, others: func() record.Snapshot { return record.Snapshot{} }}
	t.timeline = &timelineBuilder{session: t}
	if in.App != nil && in.App.PID != 0 {
		t.processes = newProcessTracker(in)
		t.usage = newUsageTracker(in.App)
		t.resources = newResourceTracker(in, t.processes, t.usage)
		t.samplers = append(t.samplers,
			&sampler{read: t.usage.read, rest: usualRest, oncePerRow: true},
			&sampler{read: t.processes.read, every: slowTick, rest: usualRest},
			&sampler{read: t.resources.read, every: slowTick, rest: usualRest},
			&sampler{read: t.processes.confirmZombies, every: publishTick, rest: usualRest},
		)
	}
	t.sockets = newSocketTracker(in, t.processes)
	t.sockets.onMoment = t.addMoment
	// Threads and closes are read just before the sockets, so that all three cover the same slice of time.
	if t.processes != nil {
		readThreads := func(context.Context) { t.processes.threads.Sample(t.sockets.queuedNow()) }
		t.samplers = append(t.samplers, &sampler{read: readThreads, rest: threadsRest, firstIsSetup: true})
	}
	if !t.sockets.cannotSeePodSockets() {
		t.closes = newCloseListener(t.sockets.waits)
		listeners := &sampler{read: t.sockets.readListeners, every: slowTick, rest: usualRest}
		live := &sampler{read: t.sockets.readLive, every: socketTick - tick/2, rest: socketsRest, includes: listeners}
		all := &sampler{read: t.sockets.readAll, every: slowTick, rest: usualRest, includes: live}
		t.samplers = append(t.samplers, &sampler{read: t.closes.poll}, all, live, listeners)
	}
	return t
}

// addMoment is called after each listing of the sockets.
func (t *session) addMoment(m *waits.Moment) {
	if t.processes != nil {
		t.sockets.waits.AddThreads(t.processes.threads.TakeSpans())
	}
	t.timeline.addMoment(m, time.Since(t.began))
}

// sample reads everything at the start and at the end, and in between what is due.
func (t *session) sample(ctx context.Context, window time.Duration, publish func(*record.Vitals)) {
	if t.processes != nil {
		defer t.processes.threads.Close()
	}
	if t.closes != nil {
		defer t.closes.close()
	}
	var published time.Time
	for count, last := 1, false; ctx.Err() == nil; count++ {
		t.readDue(ctx, count, last)
		if count == 1 {
			// A pod that gets no CPU starves us too, and the first readings alone may take the whole window.
			window = max(window, time.Since(t.began)+window/2)
		}
		if last {
			t.settleZombies(ctx)
		}
		if ctx.Err() != nil {
			return // a reading may be half done
		}
		hasNewRow := t.timeline.published == nil
		if last || hasNewRow || !t.calm() && time.Since(published) >= publishTick {
			publish(t.record(last))
			published = time.Now()
		}
		if last {
			return
		}
		left, pause := window-time.Since(t.began), t.pause()
		last = left <= pause
		run.SleepUntil(ctx, time.Now().Add(min(left, pause)))
	}
}

// readDue runs the samplers of one tick, and closes the timeline's row if its second is over.
func (t *session) readDue(ctx context.Context, count int, last bool) {
	secondEnded := t.timeline.secondEnded(time.Since(t.began))
	for _, s := range t.samplers {
		due := !time.Now().Before(s.due) && (secondEnded || !s.oncePerRow)
		if s.lastTick != count && (due || last && !s.costly) {
			s.run(ctx, count, t.calm())
		}
	}
	if secondEnded || last {
		t.timeline.endSeconds(time.Since(t.began), last)
	}
}

// calm is true in a long watch, while no request queues.
func (t *session) calm() bool {
	return time.Since(t.began) > fastPhase && !t.timeline.windows.underPressure
}

// pause is the time to the next tick. It has jitter, so that samples never synchronize with an app's periodic work.
func (t *session) pause() time.Duration {
	const maxSlowDown = 1.5 // for the sake of a CPU limit
	mean := time.Duration(float64(tick) * t.pace.SlowDown(maxSlowDown))
	if t.calm() {
		mean = idleTick
	} else if time.Since(t.began) > fastPhase {
		mean = 2 * tick
	}
	return mean*3/4 + rand.N(mean/2)
}

// settleZombies gives the zombies of the last reading the time to be reaped.
func (t *session) settleZombies(ctx context.Context) {
	if t.processes == nil || !t.processes.hasFreshZombies() {
		return
	}
	if run.SleepUntil(ctx, time.Now().Add(settleTime)) {
		t.processes.confirmZombies(ctx)
	}
}

func (t *session) record(done bool) *record.Vitals {
	v := &record.Vitals{Done: done, WatchedMS: run.Millis(time.Since(t.began))}
	if t.processes != nil {
		t.processes.record(v)
		t.usage.record(v)
		t.resources.record(v)
	}
	t.sockets.record(v)
	v.Timeline = t.timeline.record(time.Since(t.began))
	return v
}

// coresOf is CPU time as a share of one core, to a tenth of a millicore.
func coresOf(cpu, wall time.Duration) float64 {
	if wall <= 0 || cpu <= 0 {
		return 0
	}
	return math.Round(float64(cpu)/float64(wall)*1e4) / 1e4
}

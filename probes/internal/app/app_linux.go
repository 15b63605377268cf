// Package app is the probe that samples the app's CPU, memory, processes, files and sockets,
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
	// tick is the one clock of all sampling. At 20 a second, a default run tells a thread's share of
	// waiting to within a few points. A watch that outlasts briskFor takes half that while requests queue.
	tick, briskFor = 50 * time.Millisecond, 15 * time.Second
	// calmTick is for the rest of such a watch. It misses no stall of a second, and the kernel's ages tell
	// when one began. Samplers then rest calmRests times as long, but not beyond calmestRest for that.
	calmTick, calmRests, calmestRest = 400 * time.Millisecond, 4, 550 * time.Millisecond
	// socketTick sees every slow request twice, and every wait for a lost SYN four times.
	socketTick = 200 * time.Millisecond
	// slowTick is for what changes slowly or is counted by the kernel.
	slowTick = 2 * time.Second
	// publishTick is often enough for a live screen.
	publishTick = 450 * time.Millisecond
	// usualRest is how many times its own cost a sampler rests, which holds it to 0.25% of a core
	// however many sockets and processes there are. What the other two miss is lost, so
	// threads may take 2%. Sockets may take 4%, as the kernel walks those of the whole node to list ours.
	usualRest, threadsRest, socketsRest = 400, 50, 25
	// dearReading is 1% of a core over a default run.
	dearReading = 100 * time.Millisecond
	settleTime  = method.SettleTime
)

// sampler is one kind of reading, repeated as often as its cost allows.
type sampler struct {
	read  func(context.Context)
	every time.Duration
	rest  int
	// includes is a sampler whose reading is a part of this one's.
	includes *sampler
	// setsUp is set if the first reading costs many times the later ones, and so says nothing of them.
	setsUp bool
	// endsSeconds is set if it runs just before a row of the timeline is closed, and at no other time.
	endsSeconds bool

	due      time.Time
	lastTick int
	// dear is set when the last reading cost so much that the end of the watch makes do with a part of it.
	dear bool
}

func (s *sampler) run(ctx context.Context, tick int, calm bool) {
	// CPU time, as under a CPU limit the clock would also count the time that we were stopped.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	began, before := time.Now(), cpuClock(unix.CLOCK_THREAD_CPUTIME_ID)
	s.read(ctx)
	cost := cpuClock(unix.CLOCK_THREAD_CPUTIME_ID) - before
	if s.setsUp && s.lastTick == 0 {
		cost = 0
	}
	rest := time.Duration(s.rest) * cost
	if calm {
		rest = max(rest, min(calmRests*rest, calmestRest))
	}
	s.due, s.lastTick = began.Add(max(s.every, rest)), tick
	s.dear = s.includes != nil && cost > dearReading
	for part := s.includes; part != nil; part = part.includes {
		part.due, part.lastTick = began.Add(part.every), tick
		if part.includes != nil { // it may cost nearly as much
			part.due, part.dear = began.Add(max(part.every, time.Duration(part.rest)*cost)), s.dear
		}
	}
}

func cpuClock(clock int32) time.Duration {
	used, _ := owncpu.ReadClock(clock) // if denied, nothing seems to cost anything
	return used
}

// session joins the samplers of one start of the probe.
type session struct {
	began     time.Time
	pace      *pace.Pacer
	samplers  []*sampler
	processes *processTracker  // nil with no app in sight
	usage     *usageTracker    // the same
	resources *resourceTracker // the same
	sockets   *socketTracker
	closes    *closeListener // nil where the sockets cannot be seen
	chronicle *chronicle
	// others gives what the other probes have published.
	others func() record.Snapshot
}

// Measure runs the probe.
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
	t.chronicle = &chronicle{session: t}
	if in.App != nil && in.App.PID != 0 {
		t.processes = newProcessTracker(in)
		t.usage = newUsageTracker(in.App)
		t.resources = newResourceTracker(in, t.processes, t.usage)
		t.samplers = append(t.samplers,
			&sampler{read: t.usage.read, rest: usualRest, endsSeconds: true},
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
		t.samplers = append(t.samplers, &sampler{read: readThreads, rest: threadsRest, setsUp: true})
	}
	if !t.sockets.blind() {
		t.closes = newCloseListener(t.sockets.waits)
		listeners := &sampler{read: t.sockets.readListeners, every: slowTick, rest: usualRest}
		live := &sampler{read: t.sockets.readLive, every: socketTick - tick/2, rest: socketsRest, includes: listeners}
		all := &sampler{read: t.sockets.readAll, every: slowTick, rest: usualRest, includes: live}
		t.samplers = append(t.samplers, &sampler{read: t.closes.poll}, all, live, listeners)
	}
	return t
}

// addMoment follows each listing of the sockets.
func (t *session) addMoment(m *waits.Moment) {
	if t.processes != nil {
		t.sockets.waits.AddThreads(t.processes.threads.TakeSpans())
	}
	t.chronicle.addMoment(m, time.Since(t.began))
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
		hasNewRow := t.chronicle.published == nil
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
	secondEnded := t.chronicle.secondEnded(time.Since(t.began))
	for _, s := range t.samplers {
		due := !time.Now().Before(s.due) && (secondEnded || !s.endsSeconds)
		if s.lastTick != count && (due || last && !s.dear) {
			s.run(ctx, count, t.calm())
		}
	}
	if secondEnded || last {
		t.chronicle.endSeconds(time.Since(t.began), last)
	}
}

// calm is true in a long watch, while no request queues.
func (t *session) calm() bool { return time.Since(t.began) > briskFor && !t.chronicle.windows.pressed }

// pause is uneven, so that the samples never fall in step with an app that works to a rhythm.
func (t *session) pause() time.Duration {
	const mostSlowDown = 1.5 // for the sake of a CPU limit
	mean := time.Duration(float64(tick) * t.pace.SlowDown(mostSlowDown))
	if t.calm() {
		mean = calmTick
	} else if time.Since(t.began) > briskFor {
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
	v.Timeline = t.chronicle.record(time.Since(t.began))
	return v
}

// coresOf is CPU time as a share of one core, to a tenth of a millicore.
func coresOf(cpu, wall time.Duration) float64 {
	if wall <= 0 || cpu <= 0 {
		return 0
	}
	return math.Round(float64(cpu)/float64(wall)*1e4) / 1e4
}

// Package vitals is the probe that samples the app's CPU, memory, processes, files and sockets,
// and sends nothing. Its command is "app", and its record is Vitals.
package vitals

import (
	"context"
	"math"
	"runtime"
	"time"

	"podtriage/internal/method"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

const (
	// tick is under half of the 1 s that a connect waits for its first retransmit, so that
	// each such wait is seen twice.
	tick = 450 * time.Millisecond
	// slowTick is for what changes slowly or is counted by the kernel.
	slowTick = 2 * time.Second
	// usualRest is how many times its own cost a sampler rests, which holds each to 0.25% of a
	// core however many sockets and processes there are. The list of connects may take 1%, as what
	// it misses is lost.
	usualRest, connectsRest = 400, 100
	settleTime              = method.SettleTime
)

// sampler is one kind of reading, repeated as often as its cost allows.
type sampler struct {
	read  func(context.Context)
	every time.Duration
	rest  int
	due   time.Time
}

func (s *sampler) run(ctx context.Context) {
	// CPU time, as under a CPU limit the clock would also count the time that we were stopped.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	began, before := time.Now(), cpuClock(unix.CLOCK_THREAD_CPUTIME_ID)
	s.read(ctx)
	cost := cpuClock(unix.CLOCK_THREAD_CPUTIME_ID) - before
	s.due = began.Add(max(s.every, time.Duration(s.rest)*cost))
}

func cpuClock(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // if denied, nothing seems to cost anything
	return time.Duration(now.Nano())
}

// session joins the samplers of one start of the probe.
type session struct {
	began     time.Time
	samplers  []*sampler
	processes *processTracker // nil with no app in sight
	usage     *usageTracker   // the same
	sockets   *socketTracker
}

// Measure runs the probe.
func Measure(ctx context.Context, r *run.Run, publish func(*record.Vitals)) {
	if r.App == nil && !r.Named {
		return
	}
	t := newSession(r.Inputs)
	t.sample(ctx, r.Window, func(v *record.Vitals) {
		publish(v)
		r.Progress(min(v.WatchedMS/run.Millis(r.Window), 0.99))
	})
}

func newSession(in *run.Inputs) *session {
	t := &session{began: time.Now()}
	add := func(every time.Duration, rest int, read func(context.Context)) {
		t.samplers = append(t.samplers, &sampler{read: read, every: every, rest: rest})
	}
	if in.App != nil && in.App.PID != 0 {
		t.processes = newProcessTracker(in)
		t.usage = newUsageTracker(in.App)
		add(slowTick, usualRest, t.usage.read)
		add(slowTick, usualRest, t.processes.read)
		add(0, usualRest, t.processes.confirmZombies)
	}
	t.sockets = newSocketTracker(in, t.processes)
	if !t.sockets.blind() {
		add(2*tick, usualRest, t.sockets.readQueues)
		add(0, connectsRest, t.sockets.readConnects)
		add(slowTick, usualRest, t.sockets.readPeers)
	}
	return t
}

// sample reads everything at the start and at the end, and in between what is due.
func (t *session) sample(ctx context.Context, window time.Duration, publish func(*record.Vitals)) {
	for last := false; ctx.Err() == nil; {
		for _, s := range t.samplers {
			if last || !time.Now().Before(s.due) {
				s.run(ctx)
			}
		}
		if last {
			t.settleZombies(ctx)
		}
		if ctx.Err() != nil {
			return // a reading may be half done
		}
		publish(t.record(last))
		if last {
			return
		}
		left := window - time.Since(t.began)
		last = left <= tick
		run.SleepUntil(ctx, time.Now().Add(min(left, tick)))
	}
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
	}
	t.sockets.record(v)
	return v
}

// coresOf is CPU time as a share of one core, to a tenth of a millicore.
func coresOf(cpu, wall time.Duration) float64 {
	if wall <= 0 || cpu <= 0 {
		return 0
	}
	return math.Round(float64(cpu)/float64(wall)*1e4) / 1e4
}

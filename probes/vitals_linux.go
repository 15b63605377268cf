package probes

import (
	"context"
	"math"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// vitalsTick is under half of the 1 s that a connect waits for its first retransmit, so that
	// each such wait is seen twice.
	vitalsTick = 450 * time.Millisecond
	// vitalsSlowTick is for what changes slowly or is counted by the kernel.
	vitalsSlowTick = 2 * time.Second
	// vitalsRest is how many times its own cost a sampler rests, which holds each to 0.25% of a
	// core however many sockets and processes there are. The list of connects may take 1%, as what
	// it misses is lost.
	vitalsRest, connectsRest = 400, 100
	// vitalsSettle is how long a state must last to be more than a moment of normal life: longer
	// than a round trip to the far side of the world, or than a parent takes to reap a child.
	vitalsSettle = 400 * time.Millisecond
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
	s.due = began.Add(max(s.every, time.Duration(s.rest)*(cpuClock(unix.CLOCK_THREAD_CPUTIME_ID)-before)))
}

func cpuClock(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // if denied, nothing seems to cost anything
	return time.Duration(now.Nano())
}

// vitalsWatch joins the samplers of one watch.
type vitalsWatch struct {
	began     time.Time
	samplers  []*sampler
	processes *processWatch // nil with no app in sight
	usage     *usageWatch   // the same
	sockets   *socketWatch
}

func measureVitals(ctx context.Context, r *run) {
	if r.app == nil && !r.named {
		return
	}
	w := newVitalsWatch(r.inputs)
	w.watch(ctx, r.window, func(v *Vitals) {
		r.publish(func(s *Snapshot) { s.Vitals = v })
		r.progress(min(v.WatchedMS/millis(r.window), 0.99))
	})
}

func newVitalsWatch(in *inputs) *vitalsWatch {
	w := &vitalsWatch{began: time.Now()}
	add := func(every time.Duration, rest int, read func(context.Context)) {
		w.samplers = append(w.samplers, &sampler{read: read, every: every, rest: rest})
	}
	if in.app != nil && in.app.PID != 0 {
		w.processes = newProcessWatch(in)
		w.usage = newUsageWatch(in.app)
		add(vitalsSlowTick, vitalsRest, w.usage.read)
		add(vitalsSlowTick, vitalsRest, w.processes.read)
		add(0, vitalsRest, w.processes.confirmZombies)
	}
	if w.sockets = newSocketWatch(in, w.processes); !w.sockets.blind() {
		add(2*vitalsTick, vitalsRest, w.sockets.readQueues)
		add(0, connectsRest, w.sockets.readConnects)
		add(vitalsSlowTick, vitalsRest, w.sockets.readPeers)
	}
	return w
}

// watch reads everything at the start and at the end, and in between what is due.
func (w *vitalsWatch) watch(ctx context.Context, window time.Duration, publish func(*Vitals)) {
	for last := false; ctx.Err() == nil; {
		for _, s := range w.samplers {
			if last || !time.Now().Before(s.due) {
				s.run(ctx)
			}
		}
		if last && w.processes != nil && w.processes.hasFreshZombies() && sleepUntil(ctx, time.Now().Add(vitalsSettle)) {
			w.processes.confirmZombies(ctx)
		}
		if ctx.Err() != nil {
			return // a reading may be half done
		}
		publish(w.record(last))
		if last {
			return
		}
		left := window - time.Since(w.began)
		last = left <= vitalsTick
		sleepUntil(ctx, time.Now().Add(min(left, vitalsTick)))
	}
}

func (w *vitalsWatch) record(done bool) *Vitals {
	v := &Vitals{Done: done, WatchedMS: millis(time.Since(w.began))}
	if w.processes != nil {
		w.processes.record(v)
		w.usage.record(v)
	}
	w.sockets.record(v)
	return v
}

// coresOf is CPU time as a share of one core, to a tenth of a millicore.
func coresOf(cpu, wall time.Duration) float64 {
	if wall <= 0 || cpu <= 0 {
		return 0
	}
	return math.Round(float64(cpu)/float64(wall)*1e4) / 1e4
}

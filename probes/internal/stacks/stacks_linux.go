// Package stacks is the sensor that samples where in its code the app is. Each runtime has a package below
// this one, behind the interface of package reader.
package stacks

import (
	"context"
	"math/rand/v2"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/stacks/golang"
	"podtriage/probes/internal/stacks/hotspot"
	"podtriage/probes/internal/stacks/python"
	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

// readers are tried on each process, in this order.
var readers = []reader.Open{python.Open, golang.Open, hotspot.Open}

// schedule is how often to sample, and how many times its own CPU time a sample rests, which bounds the cost.
type schedule struct {
	tick time.Duration
	rest int
}

var (
	// usual gives some 120 samples in a default run, and so a function's share to about 4 points, for 0.45% of a core at most.
	usual = schedule{tick: 75 * time.Millisecond, rest: 225}
	// asked is for --stacks, and may take 4%.
	asked = schedule{tick: 40 * time.Millisecond, rest: 25}
	// calm is for a watch that outlasts briskFor.
	calm = schedule{tick: time.Second, rest: 1000}
)

const (
	briskFor = 15 * time.Second
	// idleTick is for an app that has used no CPU for idleAfter.
	idleTick, idleAfter = 400 * time.Millisecond, time.Second
	// surveyTick is how often to look for new processes, and to publish.
	surveyTick, calmSurveyTick = 2 * time.Second, 10 * time.Second
)

// session is one start of the sensor.
type session struct {
	*run.Run
	began   time.Time
	movedAt time.Time // when the app last used any CPU
	family  *family
	sockets socketTable
	tally   *tally
	samples int
	thinned bool
}

// Measure runs the sensor.
func Measure(ctx context.Context, r *run.Run, publish func(*record.Stacks)) {
	if r.App == nil || r.App.PID == 0 {
		return
	}
	if !r.App.Readable {
		publish(&record.Stacks{Asked: r.Options.Stacks, Unread: record.StacksRefused, Detail: "the app's processes are closed to us"})
		return
	}
	s := &session{Run: r, began: time.Now(), family: newFamily(r.Inputs), tally: newTally()}
	defer s.family.close()
	end := s.began.Add(r.Window)
	var surveyAt time.Time
	for ctx.Err() == nil && time.Now().Before(end) {
		surveys := !time.Now().Before(surveyAt)
		if surveys {
			s.family.survey(ctx)
			surveyAt = time.Now().Add(s.surveyTick())
		}
		pause := s.sample(ctx)
		if surveys {
			publish(s.record())
			r.Progress(min(float64(time.Since(s.began))/float64(r.Window), 0.99))
		}
		if !s.family.hasReader() {
			pause = time.Until(surveyAt)
		}
		run.SleepUntil(ctx, time.Now().Add(min(pause, time.Until(end))))
	}
	publish(s.record())
}

func (s *session) schedule() schedule {
	switch {
	case time.Since(s.began) > briskFor:
		return calm
	case s.Options.Stacks:
		return asked
	}
	return usual
}

func (s *session) surveyTick() time.Duration {
	if s.schedule() == calm {
		return calmSurveyTick
	}
	return surveyTick
}

// sample reads each process that is due, and gives the pause until the next round.
func (s *session) sample(ctx context.Context) time.Duration {
	// CPU time, as under a CPU limit the clock would also count the time that we were stopped.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	plan, now := s.schedule(), time.Now()
	var cost time.Duration
	var sampled, moved bool
	for _, p := range s.family.processes {
		if !p.isDue(s.began, s.Window) {
			continue
		}
		const longestRest = time.Second
		s.Pace.Rest(ctx, longestRest)
		if ctx.Err() != nil {
			return 0
		}
		before := threadCPU()
		hasRun, ok := p.sample(ctx)
		if p.samples > 1 { // the first fills the caches, and so says nothing of the later ones
			cost += threadCPU() - before
		}
		if ok {
			s.sockets.learn(ctx, p.sightings)
			before = threadCPU()
			s.tally.add(p, &s.sockets, p.sinceLastSample(now, plan.tick, s.Window))
			cost += threadCPU() - before
		}
		sampled, moved = sampled || ok, moved || hasRun
	}
	if sampled {
		s.samples++
	}
	rest := time.Duration(plan.rest) * cost
	s.thinned = s.thinned || rest > 4*plan.tick
	pause := max(plan.tick, rest)
	if moved {
		s.movedAt = now
	}
	if now.Sub(s.movedAt) >= idleAfter {
		pause = max(pause, idleTick)
	}
	// Uneven, so that the samples never fall in step with an app that works to a rhythm.
	return pause*3/4 + rand.N(pause/2)
}

func threadCPU() time.Duration {
	used, _ := owncpu.ReadClock(unix.CLOCK_THREAD_CPUTIME_ID) // if denied, nothing seems to cost anything
	return used
}

func (s *session) record() *record.Stacks {
	stacks := &record.Stacks{Asked: s.Options.Stacks, Samples: s.samples, Thinned: s.thinned}
	s.family.record(stacks)
	s.tally.record(stacks, s.family.processes)
	return stacks
}

package execwatch

import (
	"slices"
	"time"
)

const (
	// quietInterval is shorter than the 10 to 20 ms for which runc sets a process up, and keeps the
	// watch of a quiet pod under 2% of a core.
	quietInterval = 8 * time.Millisecond
	// mostSlowDown, for the sake of a CPU limit, stretches that to the shortest setup.
	mostSlowDown = 1.25
	// fastInterval gives several looks at a command that lives 1 ms.
	fastInterval = 100 * time.Microsecond
	// gentleInterval is the quiet interval in a pod that is short of CPU. Its runs are slow too.
	gentleInterval = 24 * time.Millisecond
	// smallLimitCores is the CPU limit under which the quiet watch would be over a tenth of it.
	smallLimitCores = 0.15

	// This many pauses, each within gentleFor of the last, show that the pod is throttled.
	pausesOfThrottling = 3
	gentleFor          = 2 * time.Second

	// busyShare of a core is the most that the watch takes over time, however many processes
	// start; maxBurst is what it can save up, enough for several runs at once.
	busyShare = 0.05
	maxBurst  = 60 * time.Millisecond

	// An ambush polls fast around the moment, a whole number of seconds after a miss, at which a
	// probe would come again. It is given up after the longest common period.
	ambushReach  = 12 * time.Millisecond
	ambushLasts  = 31 * time.Second
	maxAmbushes  = 3
	ambushPacing = 2 * fastInterval
)

// pacer decides how long to sleep. The watch runs inside the pod's CPU limit, so it has a budget.
type pacer struct {
	smallLimit bool
	quiet      time.Duration // the interval while nothing runs
	credit     time.Duration
	pauses     int
	lastPause  time.Duration
	misses     []time.Duration
}

func newPacer(limitCores float64) pacer {
	return pacer{smallLimit: limitCores > 0 && limitCores < smallLimitCores, quiet: quietInterval, credit: maxBurst}
}

// spend accounts for one turn of the loop.
func (p *pacer) spend(elapsed, cpu time.Duration) {
	p.credit = min(p.credit+time.Duration(float64(elapsed)*busyShare), maxBurst) - cpu
}

func (p *pacer) paused(now time.Duration) {
	if now-p.lastPause > gentleFor {
		p.pauses = 0
	}
	p.pauses, p.lastPause = p.pauses+1, now
}

// missed sets an ambush for a process that was too quick.
func (p *pacer) missed(at time.Duration) {
	p.misses = slices.DeleteFunc(p.misses, func(miss time.Duration) bool {
		return at-miss > ambushLasts || untilAmbush(miss, at) == 0
	})
	if len(p.misses) == maxAmbushes {
		p.misses = slices.Delete(p.misses, 0, 1)
	}
	p.misses = append(p.misses, at)
}

// untilAmbush is 0 while now is a whole number of seconds after the miss, give or take the reach.
func untilAmbush(miss, now time.Duration) time.Duration {
	phase := (now - miss + ambushReach) % time.Second
	if phase <= 2*ambushReach {
		return 0
	}
	return time.Second - phase
}

// sleep returns the time to the next look, given the soonest that a run wants.
func (p *pacer) sleep(now, wanted time.Duration) time.Duration {
	if p.credit < 0 {
		return max(quietInterval, time.Duration(float64(-p.credit)/busyShare))
	}
	if p.smallLimit || p.pauses >= pausesOfThrottling && now-p.lastPause < gentleFor {
		return min(wanted, gentleInterval)
	}
	wanted = min(wanted, p.quiet)
	if p.credit < maxBurst/2 {
		return wanted // keep the rest for runs that are really there
	}
	for _, miss := range p.misses {
		if age := now - miss; age > time.Second/2 && age < ambushLasts {
			wanted = min(wanted, max(untilAmbush(miss, now), ambushPacing))
		}
	}
	return wanted
}

package execwatch

import (
	"slices"
	"time"
)

const (
	// quietInterval is the polling interval while no probe runs. It is shorter than the 10 to 20 ms that runc takes to
	// set a process up, and costs under 2% of a core.
	quietInterval = 8 * time.Millisecond
	// maxSlowdown is how far a CPU limit may stretch that interval: to runc's shortest setup.
	maxSlowdown = 1.25
	// fastInterval gives several samples of a command that lives 1 ms.
	fastInterval = 100 * time.Microsecond
	// gentleInterval replaces quietInterval in a pod that is short of CPU, where probes start slowly too.
	gentleInterval = 24 * time.Millisecond
	// smallLimitCores is the CPU limit under which polling at quietInterval would use over a tenth of it.
	smallLimitCores = 0.15

	// The pod counts as throttled after this many pauses of our process, each within gentleFor of the last.
	pausesOfThrottling = 3
	gentleFor          = 2 * time.Second

	// The watch has a token bucket of CPU time. It fills at busyShare of a core, up to maxBurst, which is enough for
	// several runs at once.
	busyShare = 0.05
	maxBurst  = 60 * time.Millisecond

	// Probe periods are whole seconds. So after missing a short-lived process, the watch polls fast (a recheck) at each
	// whole second after it, give or take recheckReach, for as long as the longest common period.
	recheckReach    = 12 * time.Millisecond
	recheckFor      = 31 * time.Second
	maxRechecks     = 3
	recheckInterval = 2 * fastInterval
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

// spend charges one turn of the polling loop to the budget.
func (p *pacer) spend(elapsed, cpu time.Duration) {
	p.credit = min(p.credit+time.Duration(float64(elapsed)*busyShare), maxBurst) - cpu
}

func (p *pacer) paused(now time.Duration) {
	if now-p.lastPause > gentleFor {
		p.pauses = 0
	}
	p.pauses, p.lastPause = p.pauses+1, now
}

// missed schedules rechecks for a process that exited before we could read it.
func (p *pacer) missed(at time.Duration) {
	p.misses = slices.DeleteFunc(p.misses, func(miss time.Duration) bool {
		return at-miss > recheckFor || untilRecheck(miss, at) == 0
	})
	if len(p.misses) == maxRechecks {
		p.misses = slices.Delete(p.misses, 0, 1)
	}
	p.misses = append(p.misses, at)
}

// untilRecheck is the time to the next whole second after the miss, or 0 within recheckReach of one.
func untilRecheck(miss, now time.Duration) time.Duration {
	phase := (now - miss + recheckReach) % time.Second
	if phase <= 2*recheckReach {
		return 0
	}
	return time.Second - phase
}

// sleep returns the time to the next poll. wanted is the shortest interval that a running probe needs.
func (p *pacer) sleep(now, wanted time.Duration) time.Duration {
	if p.credit < 0 {
		return max(quietInterval, time.Duration(float64(-p.credit)/busyShare))
	}
	if p.smallLimit || p.pauses >= pausesOfThrottling && now-p.lastPause < gentleFor {
		return min(wanted, gentleInterval)
	}
	wanted = min(wanted, p.quiet)
	if p.credit < maxBurst/2 {
		return wanted // no rechecks: save the budget for runs that we do see
	}
	for _, miss := range p.misses {
		if age := now - miss; age > time.Second/2 && age < recheckFor {
			wanted = min(wanted, max(untilRecheck(miss, now), recheckInterval))
		}
	}
	return wanted
}

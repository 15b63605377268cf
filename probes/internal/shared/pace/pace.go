// Package pace keeps our work inside the CPU quota that the pod has to spare. We share the pod's CPU limit, so a burst
// of ours that uses up a CFS period throttles the app until the next. All our CPU, children included, is therefore
// drawn from a token bucket, which fills at a part of the spare quota. Work that can wait sleeps while the bucket is
// overdrawn.
package pace

import (
	"context"
	"math"
	"sync"
	"time"
)

const (
	// period is the kubelet's default CFS period.
	period = 100 * time.Millisecond
	// ourPart is the share of the spare quota that we use. The rest is a margin for the app's bursts and our own overshoot.
	ourPart = 0.5
	// minCores lets a run finish beside an app that uses all of its limit.
	minCores = 0.025
	// ampleCores is more than all sensors take when they start at the same moment.
	ampleCores = 0.25
	// savesFor sizes the bucket. It is small, as the kernel does not carry unused quota into later periods.
	savesFor = period / 4
	// surveyEvery is how often the spare quota is read again. A reading costs about 0.2 ms.
	surveyEvery = 5 * period
)

// Pacer is the token bucket. It is safe for concurrent use. A nil Pacer, for a pod with no limit, never waits.
type Pacer struct {
	spareCores func() float64
	usedCPU    func() time.Duration

	mu       sync.Mutex
	cores    float64 // how fast the bucket fills
	balance  time.Duration
	used     time.Duration
	updated  time.Time
	surveyed time.Time
	nextTurn time.Time
}

// New takes two functions. spareCores gives the cores that the app left unused since the last call, and usedCPU all our
// CPU time so far.
func New(spareCores func() float64, usedCPU func() time.Duration) *Pacer {
	now := time.Now()
	// The first turn is one period away: our own start has used this one, and measuring the app's usage takes one.
	return &Pacer{spareCores: spareCores, usedCPU: usedCPU, used: usedCPU(), updated: now, nextTurn: now.Add(period)}
}

// Cores is how much we may use at present.
func (p *Pacer) Cores() float64 {
	if p == nil {
		return math.Inf(1)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.update()
	return p.cores
}

// Owed is how long we must sleep until the bucket is no longer overdrawn.
func (p *Pacer) Owed() time.Duration {
	if p == nil {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.update()
	return time.Duration(float64(max(-p.balance, 0)) / p.cores)
}

// Rest sleeps until nothing is owed, or for longest at most.
func (p *Pacer) Rest(ctx context.Context, longest time.Duration) {
	end := time.Now().Add(longest)
	for ctx.Err() == nil {
		wait := min(p.Owed(), time.Until(end))
		if wait < time.Millisecond {
			return
		}
		sleep(ctx, wait)
	}
}

// SlowDown is the factor by which steady work should stretch its intervals: most while the bucket is overdrawn, and
// otherwise 1.
func (p *Pacer) SlowDown(most float64) float64 {
	if p.Owed() > 0 {
		return most
	}
	return 1
}

// Turn waits before a burst that cannot be split, such as a sensor's start. When quota is short, each caller gets a CFS
// period of its own. It returns how long it waited.
func (p *Pacer) Turn(ctx context.Context) time.Duration {
	if p == nil {
		return 0
	}
	p.mu.Lock()
	wait := max(time.Until(p.nextTurn), 0)
	if p.cores < ampleCores {
		p.nextTurn = time.Now().Add(wait + period)
	}
	p.mu.Unlock()
	sleep(ctx, wait)
	return wait
}

// update fills the bucket and charges our CPU use to it. The caller holds p.mu.
func (p *Pacer) update() {
	now := time.Now()
	if now.Sub(p.surveyed) >= surveyEvery {
		p.cores = max(p.spareCores()*ourPart, minCores)
		p.surveyed = now
	}
	used := max(p.usedCPU(), p.used)
	p.balance += p.earnedIn(now.Sub(p.updated)) - (used - p.used)
	// Cap the debt too, as the kernel forgets an overrun after a period or two.
	p.balance = min(max(p.balance, -p.earnedIn(3*period)), p.earnedIn(savesFor))
	p.used = used
	p.updated = now
}

func (p *Pacer) earnedIn(d time.Duration) time.Duration {
	return time.Duration(float64(d) * p.cores)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

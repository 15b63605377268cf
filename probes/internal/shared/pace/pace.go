// Package pace keeps our work inside the CPU quota that the pod has to spare.
//
// We run under the pod's CPU limit, which the kernel hands out one period at a time. A burst of ours
// that uses up a period stops the app until the next. So all our CPU, children included, is drawn
// from one account, which fills at a part of the spare quota. Work that can wait rests while the
// account is overdrawn.
package pace

import (
	"context"
	"math"
	"sync"
	"time"
)

const (
	// period is the kubelet's default for a CPU limit.
	period = 100 * time.Millisecond
	// ourPart of the spare quota leaves the rest for the app's swings and for our last step, which
	// overdraws the account.
	ourPart = 0.5
	// leastCores lets a run finish beside an app that uses all of its limit.
	leastCores = 0.025
	// ampleCores is more than all probes take when they start at the same moment.
	ampleCores = 0.25
	// savesFor bounds what an idle account saves up, as no later period has that quota.
	savesFor = period / 4
	// surveyEvery is how often the spare quota is read again. A reading costs about 0.2 ms.
	surveyEvery = 5 * period
)

// Pacer is the account. It is safe for concurrent use. A nil Pacer, for a pod with no limit, never waits.
type Pacer struct {
	spareCores func() float64
	usedCPU    func() time.Duration

	mu       sync.Mutex
	cores    float64 // how fast the account fills
	balance  time.Duration
	used     time.Duration
	updated  time.Time
	surveyed time.Time
	nextTurn time.Time
}

// New takes two meters: the cores that the app left unused since the last call, and all our CPU so far.
func New(spareCores func() float64, usedCPU func() time.Duration) *Pacer {
	now := time.Now()
	// Our own start has taken from this period, and it takes one to see what the app uses.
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

// Owed is how long we must rest to have used no more than our part.
func (p *Pacer) Owed() time.Duration {
	if p == nil {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.update()
	return time.Duration(float64(max(-p.balance, 0)) / p.cores)
}

// Rest waits for what is owed, but no longer than the caller can afford.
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

// SlowDown is the factor by which steady work should stretch its intervals: 1, or while we are over
// our part, the most that the work can bear.
func (p *Pacer) SlowDown(most float64) float64 {
	if p.Owed() > 0 {
		return most
	}
	return 1
}

// Turn comes before a burst that cannot be split, such as a probe's start. Where quota is short,
// it gives each caller a period of its own. It returns how long it waited.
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

// update needs p.mu held.
func (p *Pacer) update() {
	now := time.Now()
	if now.Sub(p.surveyed) >= surveyEvery {
		p.cores = max(p.spareCores()*ourPart, leastCores)
		p.surveyed = now
	}
	used := max(p.usedCPU(), p.used)
	p.balance += p.earnedIn(now.Sub(p.updated)) - (used - p.used)
	// The kernel carries no debt over either, beyond a period or two.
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

package pace

import (
	"testing"
	"testing/synctest"
	"time"
)

// busiestPeriod works in steps of 2 ms for 3 s, resting after each, and gives the most CPU that
// any period of the last second saw.
func busiestPeriod(t *testing.T, spareCores func() float64) time.Duration {
	const step = 2 * time.Millisecond
	var used, busiest time.Duration
	p := New(spareCores, func() time.Duration { return used })
	began := time.Now()
	periods := map[time.Duration]time.Duration{}
	for time.Since(began) < 3*time.Second {
		p.Rest(t.Context(), time.Hour)
		time.Sleep(step)
		used += step
		if at := time.Since(began).Truncate(period); at >= 2*time.Second {
			periods[at] += step
			busiest = max(busiest, periods[at])
		}
	}
	return busiest
}

func TestWorkStaysInsideTheSpareQuota(t *testing.T) {
	for name, c := range map[string]struct {
		atFirst, later float64
		least, most    time.Duration
	}{
		"60% of 200m is in use":      {0.08, 0.08, 4 * time.Millisecond, 6 * time.Millisecond},
		"the app gets busy":          {1, 0.08, 4 * time.Millisecond, 6 * time.Millisecond},
		"nothing is spare":           {0, -0.01, 2 * time.Millisecond, 4 * time.Millisecond},
		"a wide limit costs no time": {4, 4, period, period},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				change := time.Now().Add(time.Second)
				got := busiestPeriod(t, func() float64 {
					if time.Now().Before(change) {
						return c.atFirst
					}
					return c.later
				})
				if got < c.least || got > c.most {
					t.Errorf("the busiest period had %v of CPU, want %v to %v", got, c.least, c.most)
				}
			})
		})
	}
}

func TestARestEndsWhenTheCallerMustGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var used time.Duration
		p := New(func() float64 { return 0 }, func() time.Duration { used += time.Second; return used })
		began := time.Now()
		p.Rest(t.Context(), 2*time.Second)
		if rested := time.Since(began); rested != 2*time.Second || p.SlowDown(2) != 2 {
			t.Errorf("rested %v, and traffic slows by %v", rested, p.SlowDown(2))
		}
	})
}

func TestWithNoLimitNothingWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *Pacer
		began := time.Now()
		p.Turn(t.Context())
		p.Rest(t.Context(), time.Hour)
		if waited := time.Since(began); waited != 0 || p.SlowDown(2) != 1 {
			t.Errorf("waited %v, and traffic slows by %v", waited, p.SlowDown(2))
		}
	})
}

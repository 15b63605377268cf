package execwatch

import (
	"testing"
	"time"
)

func TestPacerKeepsItsBudget(t *testing.T) {
	const costOfALook = 2 * time.Millisecond
	p := newPacer(0)
	var now, spent time.Duration
	for now < time.Minute {
		elapsed := p.sleep(now, fastInterval) + costOfALook
		now, spent = now+elapsed, spent+costOfALook
		p.spend(elapsed, costOfALook)
	}
	if share := spent.Seconds() / now.Seconds(); share > busyShare*1.05 {
		t.Errorf("took %.3f of a core", share)
	}
}

func TestPacerRechecksWholeSecondsAfterAMiss(t *testing.T) {
	p := newPacer(0)
	p.missed(seconds(0.3))
	for at, want := range map[float64]time.Duration{
		0.8: quietInterval, 1.295: recheckInterval, 1.4: quietInterval, 10.305: recheckInterval, 40.3: quietInterval,
	} {
		if got := p.sleep(seconds(at), time.Second); got != want {
			t.Errorf("at %v s: sleeps %v, want %v", at, got, want)
		}
	}
}

func TestPacerSparesAThrottledPod(t *testing.T) {
	p := newPacer(0)
	for i := range pausesOfThrottling {
		p.paused(seconds(0.1 * float64(i)))
	}
	if during, after := p.sleep(seconds(1), time.Second), p.sleep(seconds(5), time.Second); during != gentleInterval ||
		after != quietInterval {
		t.Errorf("sleeps %v while throttled and %v afterwards", during, after)
	}
}

package pauses

import (
	"testing"
	"time"
)

func TestOnlyLatenessOverTheToleranceIsAPause(t *testing.T) {
	const ms = time.Millisecond
	meter := Meter{Tolerance: Scheduling}
	for _, wake := range []struct{ now, asked, want time.Duration }{
		{now: 200 * ms, asked: 200 * ms},
		{now: 260 * ms, asked: 10 * ms},
		{now: 400 * ms, asked: 40 * ms, want: 100 * ms},
		{now: 401 * ms, asked: 40 * ms}, // woken early, by an answer
		{now: 461 * ms, want: 60 * ms},
	} {
		if got := meter.Woke(wake.now, wake.asked); got != wake.want {
			t.Errorf("at %v: a pause of %v, want %v", wake.now, got, wake.want)
		}
	}
	if meter.Count != 2 || meter.Total != 160*ms || meter.Longest != 100*ms {
		t.Errorf("the sums are %+v", meter)
	}
}

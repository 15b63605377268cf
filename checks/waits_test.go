package checks

import (
	"testing"

	"podtriage/checks/internal/shared/catalog/catalogtest"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// The figures in these tests are after those of real runs, cut down to what the rule reads.

// causeOf judges one listener, which has also answered so many quick requests.
func causeOf(waits record.Waits, quick float64) report.Cause {
	l := waits.Listeners[0]
	recorded := record.ListenerSlices{Address: l.Address, Answered: record.Latencies{Count: float64(l.Ended) + quick}}
	vitals := &record.Vitals{
		Done: true, WatchedMS: 9500, Sockets: &record.SocketVitals{Samples: 48}, Waits: &waits,
		Slices: &record.Slices{SlowMS: 250, SliceMS: steady(sliceMS), Listeners: []record.ListenerSlices{recorded}},
	}
	for _, result := range catalogtest.Evaluate(appRows(), record.Snapshot{App: &record.App{PID: 1}, Vitals: vitals}) {
		if result.ID == id.AppRequests && result.Status.AtLeast(report.Warning) {
			return result.Cause
		}
	}
	return ""
}

func TestWhichGrowingPilesAreHarm(t *testing.T) {
	for name, tc := range map[string]struct {
		listener record.Listener
		quick    float64
		want     report.Cause
	}{
		"each request takes longer than the last":  {record.Listener{Growth: 14, Rises: 14, Ended: 32, Slow: 32, Slower: 18}, 5, report.CauseUnexplained},
		"slow requests happen to bunch":            {record.Listener{Growth: 7, Rises: 6, Ended: 32, Slow: 32, Slower: 5}, 5, ""},
		"nothing is answered":                      {record.Listener{Growth: 10, Rises: 10, OldestMS: 14_000}, 0, report.CauseUnexplained},
		"long polls arrive beside quick requests":  {record.Listener{Growth: 10, Rises: 10, OldestMS: 14_000}, 50, ""},
		"one route hangs, and its clients give up": {record.Listener{Growth: 10, Rises: 10, OldestMS: 14_000, Abandoned: 4}, 50, report.CauseUnexplained},
		"one route has hung for minutes":           {record.Listener{Growth: 10, Rises: 10, OldestMS: 300_000}, 50, report.CauseUnexplained},
	} {
		tc.listener.Address = "0.0.0.0:8080"
		waits := record.Waits{FollowedShare: 1, Listeners: []record.Listener{tc.listener}}
		if got := causeOf(waits, tc.quick); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

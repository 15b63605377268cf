package checks

import (
	"testing"

	"podtriage/checks/internal/shared/catalog/catalogtest"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// The figures in these tests are after those of real runs, cut down to what the rule reads.

func causeOf(check string, waits record.Waits, threads record.Threads) report.Cause {
	vitals := &record.Vitals{Done: true, WatchedMS: 9500, Sockets: &record.SocketVitals{Samples: 48}, Waits: &waits, Threads: &threads}
	for _, result := range catalogtest.Evaluate(appRows(), record.Snapshot{App: &record.App{PID: 1}, Vitals: vitals}) {
		if result.ID == check && result.Status.AtLeast(report.Warning) {
			return result.Cause
		}
	}
	return ""
}

func TestAProxyHeldToTwoCallsBlamesItsBackend(t *testing.T) {
	backend := record.Dependency{
		Address: "10.0.0.2:9000", Connections: 5, ConnectionsMean: 4.4, Waiting: 2, WaitingMean: 1.97, BehindMean: 1.97, Answers: 37,
	}
	poll := backend
	poll.Answers = 4 // two blocking pops, which do not keep step with the requests
	listeners := []record.Listener{{Address: "0.0.0.0:8080", InProgress: 31, Ended: 55, Slow: 55}}
	for want, peer := range map[report.Cause]record.Dependency{report.CauseSlowDependency: backend, "": poll} {
		waits := record.Waits{FollowedShare: 1, ActiveMean: 30, Listeners: listeners, Dependencies: []record.Dependency{peer}}
		if got := causeOf(id.AppDependency, waits, record.Threads{Count: 2}); got != want {
			t.Errorf("with %d answers: got %q, want %q", peer.Answers, got, want)
		}
	}
}

func TestAnEventLoopThatAlwaysBlocksIsNoBusyWorker(t *testing.T) {
	asleep := record.ThreadStates{Sleeping: 0.99}
	threads := record.Threads{
		Count: 1, Mean: asleep, WhileQueued: asleep, QueuedMS: 8300,
		Groups: []record.ThreadGroup{{Name: "python3", Threads: 1, Processes: 1, Mean: asleep, WhileQueued: asleep}},
	}
	for want, inProgress := range map[report.Cause]float64{report.CauseOneThread: 4.75, "": 1} {
		listener := record.Listener{Address: "0.0.0.0:8080", Queued: 9, OldestQueuedMS: 2904, QueuedMS: 8362, InProgressMean: inProgress, Ended: 23, Slow: 23}
		waits := record.Waits{FollowedShare: 1, ActiveMean: inProgress, Listeners: []record.Listener{listener}}
		if got := causeOf(id.AppThreads, waits, threads); got != want {
			t.Errorf("with %v requests in progress: got %q, want %q", inProgress, got, want)
		}
	}
}

func TestWhichGrowingPilesAreHarm(t *testing.T) {
	for name, tc := range map[string]struct {
		listener record.Listener
		quick    int64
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
		waits := record.Waits{FollowedShare: 1, Listeners: []record.Listener{tc.listener}, Unsampled: &record.Unsampled{Accepted: tc.quick}}
		if got := causeOf(id.AppRequests, waits, record.Threads{Count: 2}); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

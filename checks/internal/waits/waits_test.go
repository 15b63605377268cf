package waits

import (
	"testing"

	"podtriage/checks/internal/family/familytest"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// The figures in these tests are those of real runs, cut down to what the rule reads.

func causeOf(id string, waits record.Waits, threads record.Threads) report.Cause {
	vitals := &record.Vitals{Done: true, WatchedMS: 9500, Sockets: &record.SocketVitals{Samples: 48}, Waits: &waits, Threads: &threads}
	for _, result := range familytest.Evaluate(Rows(), record.Snapshot{App: &record.App{PID: 1}, Vitals: vitals}) {
		if result.ID == id && result.Status.AtLeast(report.Warning) {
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
		if got := causeOf(IDDependency, waits, record.Threads{Count: 2}); got != want {
			t.Errorf("with %d answers: got %q, want %q", peer.Answers, got, want)
		}
	}
}

func TestAnEventLoopThatAlwaysBlocksIsNoBusyWorker(t *testing.T) {
	asleep := record.ThreadStates{Sleeping: 0.99}
	threads := record.Threads{
		Count: 1, Mean: asleep, WhileQueued: asleep, QueuedMS: 8300,
		Groups: []record.ThreadGroup{{Name: "python#", Threads: 1, Processes: 1, Mean: asleep, WhileQueued: asleep}},
	}
	for want, inProgress := range map[report.Cause]float64{report.CauseOneThread: 4.75, "": 1} {
		listener := record.Listener{Address: "0.0.0.0:8080", Queued: 9, OldestQueuedMS: 2904, QueuedMS: 8362, InProgressMean: inProgress, Ended: 23, Slow: 23}
		waits := record.Waits{FollowedShare: 1, ActiveMean: inProgress, Listeners: []record.Listener{listener}}
		if got := causeOf(IDThreads, waits, threads); got != want {
			t.Errorf("with %v requests in progress: got %q, want %q", inProgress, got, want)
		}
	}
}

package checks

import (
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// inHandler is goroutines that serve requests, at a line of main.order and in a library's function.
func inHandler(threads float64, activity record.Activity, line int, function string) record.StackGroup {
	return record.StackGroup{Runtime: record.RuntimeGo, Threads: threads, Activity: activity, Frames: []record.Frame{
		{Function: function}, {Function: "main.order", File: "main.go", Line: line}, {Function: "net/http.serverHandler.ServeHTTP"},
	}}
}

// Ten requests at a time take 600 ms, and the kernel shows nothing of why.
func TestStacksNameTheTimeThatTheKernelDoesNotShow(t *testing.T) {
	const backend, grpcCall = "10.96.0.9:50051", "google.golang.org/grpc.(*clientStream).RecvMsg"
	mutex, sleeper := inHandler(9, record.ActivityLock, 10, "sync.(*Mutex).Lock"), inHandler(1, record.ActivitySleep, 11, "time.Sleep")
	rpc := []record.StackGroup{inHandler(10, record.ActivityNetwork, 10, grpcCall)}
	pool := inHandler(10, record.ActivityPool, 10, "database/sql.(*DB).conn")
	news := inHandler(9, record.ActivityPool, 10, "runtime.selectgo")
	sleepers := inHandler(3, record.ActivitySleep, 11, "time.Sleep")
	for name, c := range map[string]struct {
		groups  []record.StackGroup
		peers   []string
		cause   report.Cause
		subject string
	}{
		"no stacks":                {cause: report.CauseUnexplained},
		"a mutex":                  {groups: []record.StackGroup{mutex}, cause: report.CauseLock},
		"a mutex behind a sleeper": {groups: []record.StackGroup{mutex, sleeper}, cause: report.CauseSleep},
		"one sleeper among ten":    {groups: []record.StackGroup{sleeper}, cause: report.CauseUnexplained},
		"a used-up pool":           {groups: []record.StackGroup{pool}, cause: report.CauseLock},
		"a sleep after a future":   {groups: []record.StackGroup{news, sleeper}, cause: report.CauseUnexplained},
		"sleeps after a mutex":     {groups: []record.StackGroup{mutex, sleepers}, cause: report.CauseLock},
		"gRPC beside a database":   {groups: rpc, peers: []string{db, backend}, cause: report.CauseSlowDependency, subject: backend},
		"gRPC to one of two peers": {groups: rpc, peers: []string{"10.96.0.8:50051", backend}, cause: report.CauseUnexplained},
	} {
		s := podOf(nil)
		serve(s.Vitals, 10, 0, 600)
		s.Vitals.Waits.Dependencies = nil
		for _, address := range c.peers {
			peer := record.Dependency{Address: address, Connections: 1}
			peer.Delivery.Segments = 500
			s.Vitals.Waits.Dependencies = append(s.Vitals.Waits.Dependencies, peer)
		}
		s.Stacks = &record.Stacks{Runtime: record.RuntimeGo, Samples: 100, Groups: c.groups}
		first := Evaluate(s).Diagnoses[0]
		isRight := first.Cause == c.cause && (c.subject == "" || first.Subject == c.subject)
		if !isRight || first.Share < 0.7 || (len(first.Code) > 0) != (c.groups != nil) {
			t.Errorf("%s: got %s of %s with a share of %v at %v, want %s", name, first.Cause, first.Subject, first.Share, first.Code, c.cause)
		}
	}
}

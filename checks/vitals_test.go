package checks

import (
	"strings"
	"testing"

	"podtriage/probes/record"
)

func vitalsSnapshot(v record.Vitals) record.Snapshot {
	v.Done, v.WatchedMS = true, 10_000
	return record.Snapshot{Place: record.Place{InPod: true}, App: &record.App{PID: 1, Readable: true}, Vitals: &v}
}

// vitalsStatus is the worst status of a check, or "" if it has no result.
func vitalsStatus(s record.Snapshot, id string) Status {
	for _, result := range Evaluate(s).Results {
		if result.ID == id {
			return result.Status
		}
	}
	return ""
}

func TestThrottlingVerdicts(t *testing.T) {
	type cpu = record.CPUVitals
	for name, test := range map[string]struct {
		cpu  cpu
		want Status
	}{
		"always stopped":         {cpu{Cgroup: 2, LimitCores: 0.1, UsedCores: 0.1, Periods: 100, ThrottledPeriods: 99}, Critical},
		"bursts":                 {cpu{Cgroup: 2, LimitCores: 2, UsedCores: 0.7, Periods: 100, ThrottledPeriods: 30}, Warning},
		"now and then":           {cpu{Cgroup: 2, LimitCores: 2, UsedCores: 0.7, Periods: 100, ThrottledPeriods: 8}, Info},
		"idle with one burst":    {cpu{Cgroup: 1, LimitCores: 0.1, Periods: 3, ThrottledPeriods: 2}, OK},
		"only in the past":       {cpu{Cgroup: 1, LimitCores: 0.1, LifetimePeriods: 9000, LifetimeThrottledPeriods: 8000}, OK},
		"pod's limit first":      {cpu{Cgroup: 2, LimitCores: 0.1, UsedCores: 0.07, OwnCores: 0.03, Periods: 100, HeldBackMS: 8000}, Critical},
		"the same, old kernel":   {cpu{Cgroup: 2, LimitCores: 0.1, UsedCores: 0.07, OwnCores: 0.03, Periods: 100, RunQueueMS: new(8000.0)}, Critical},
		"pod's limit, in bursts": {cpu{Cgroup: 2, LimitCores: 0.1, UsedCores: 0.035, OwnCores: 0.018, Periods: 40, ThrottledPeriods: 3, HeldBackMS: 3500}, Warning},
		"pod's limit, by us":     {cpu{Cgroup: 2, LimitCores: 0.1, UsedCores: 0.01, OwnCores: 0.09, Periods: 100, HeldBackMS: 8000}, OK},
		"busy node":              {cpu{Cgroup: 2, UsedCores: 0.5, OwnCores: 0.01, RunQueueMS: new(5000.0)}, Info},
		"our cgroup, app idle":   {cpu{Cgroup: 2, Shared: true, LimitCores: 0.1, OwnCores: 0.1, Periods: 100, ThrottledPeriods: 99}, OK},
		"our cgroup, both work":  {cpu{Cgroup: 2, Shared: true, LimitCores: 0.1, UsedCores: 0.03, OwnCores: 0.07, Periods: 100, ThrottledPeriods: 99}, Unknown},
		"our cgroup, app busy":   {cpu{Cgroup: 2, Shared: true, LimitCores: 0.1, UsedCores: 0.08, OwnCores: 0.02, Periods: 100, ThrottledPeriods: 99}, Critical},
		"fallback, starved":      {cpu{UsedCores: 0.1, OwnCores: 0.02, RunQueueMS: new(9000.0)}, Warning},
		"fallback, perhaps us":   {cpu{UsedCores: 0.01, OwnCores: 0.09, RunQueueMS: new(9000.0)}, Unknown},
		"fallback, many threads": {cpu{UsedCores: 16, OwnCores: 0.02, RunQueueMS: new(4000.0)}, Info},
		"fallback, idle":         {cpu{RunQueueMS: new(0.0)}, OK},
		"nothing to read":        {cpu{UsedCores: 1}, Unknown},
	} {
		if got := vitalsStatus(vitalsSnapshot(record.Vitals{CPU: &test.cpu}), "app.cpu-throttling"); got != test.want {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}
}

func TestVitalsVerdicts(t *testing.T) {
	type vitals = record.Vitals
	peer := func(p record.Peer) *record.SocketVitals {
		return &record.SocketVitals{EphemeralPorts: 100, Peers: []record.Peer{p}}
	}
	for name, test := range map[string]struct {
		vitals vitals
		id     string
		want   Status
	}{
		"kill in the watch":    {vitals{Memory: &record.MemoryVitals{OOMKills: 1, LifetimeOOMKills: 1}}, "app.memory", Critical},
		"earlier kill":         {vitals{Memory: &record.MemoryVitals{LifetimeOOMKills: 1}}, "app.memory", Info},
		"full of file cache":   {vitals{Memory: &record.MemoryVitals{LimitBytes: 100, WorkingSetBytes: 99, ReclaimableBytes: 60}}, "app.memory", OK},
		"huge file limit":      {vitals{Files: &record.FileVitals{Open: 9, Limit: 1073741816}}, "app.file-limit", Info},
		"usual file limit":     {vitals{Files: &record.FileVitals{Open: 9, Limit: 1048576}}, "app.file-limit", OK},
		"small file table":     {vitals{Files: &record.FileVitals{Open: 64, Limit: 1024, AtMost: true}}, "app.file-limit", OK},
		"large file table":     {vitals{Files: &record.FileVitals{Open: 1024, Limit: 1024, AtMost: true}}, "app.file-limit", Unknown},
		"app exited":           {vitals{Exited: true, Zombies: &record.ZombieVitals{}}, "app.zombies", Unknown},
		"reusable ports":       {vitals{Sockets: peer(record.Peer{Ports: 95, TimeWait: 94, Reusable: true})}, "app.ports", Info},
		"looks too far apart":  {vitals{Sockets: &record.SocketVitals{LongestGapMS: 4000}}, "app.syn-loss", Unknown},
		"no overflow counter":  {vitals{Sockets: &record.SocketVitals{Listeners: []record.ListenQueue{{Samples: 9}}}}, "app.listen-queue", Unknown},
		"listener that closed": {vitals{Sockets: &record.SocketVitals{UnplacedOverflows: 4}}, "app.listen-queue", Warning},
	} {
		if got := vitalsStatus(vitalsSnapshot(test.vitals), test.id); got != test.want {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}
}

func TestVitalsThatWereNotReadAreUnknown(t *testing.T) {
	results := Evaluate(vitalsSnapshot(record.Vitals{SocketError: "denied", ProcessError: "denied"})).Results
	for _, result := range results {
		if result.Status != Unknown || result.Fix == "" {
			t.Errorf("want unknown with a way to look: %+v", result)
		}
	}
	if want := len(vitalsChecks()) - 2; len(results) != want { // app.peers only lists, and app.state needs a pod file
		t.Errorf("%d results, want %d", len(results), want)
	}
}

func TestVitalsHalfWayShowOnlyFindings(t *testing.T) {
	s := vitalsSnapshot(record.Vitals{Zombies: &record.ZombieVitals{}, Memory: &record.MemoryVitals{OOMKills: 1}, Sockets: &record.SocketVitals{}})
	s.Vitals.Done = false
	if results := Evaluate(s).Results; len(results) != 1 || results[0].ID != "app.memory" {
		t.Errorf("want the OOM kill alone: %+v", results)
	}
	s.Progress = []record.Progress{{Probe: record.ProbeVitals, State: record.Stopped}}
	if got := vitalsStatus(s, "app.zombies"); got != OK {
		t.Errorf("a watch that was stopped after 10 s gives %q, want what it saw", got)
	}
}

func TestUlimitIsAdvisedOnlyBelowTheHardLimit(t *testing.T) {
	for hard, want := range map[int64]bool{200: false, 4096: true} {
		s := vitalsSnapshot(record.Vitals{Files: &record.FileVitals{Open: 199, Limit: 200, HardLimit: hard}})
		if fix := judgeFiles(&s, s.Vitals).Fix; strings.Contains(fix, "ulimit -Hn") != want {
			t.Errorf("with a hard limit of %d: %s", hard, fix)
		}
	}
}

package checks

import (
	"slices"
	"testing"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/catalog/catalogtest"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

func vitalsSnapshot(v record.Vitals) record.Snapshot {
	v.Done, v.WatchedMS = true, 10_000
	return record.Snapshot{Place: record.Place{InPod: true}, App: &record.App{PID: 1, Readable: true}, Vitals: &v}
}

func TestThrottlingVerdicts(t *testing.T) {
	type cpu = record.CPUVitals
	for name, test := range map[string]struct {
		cpu  cpu
		want report.Status
	}{
		"always stopped":         {cpu{Cgroup: 2, LimitCores: 0.1, UsedCores: 0.1, Periods: 100, ThrottledPeriods: 99}, report.Critical},
		"bursts":                 {cpu{Cgroup: 2, LimitCores: 2, UsedCores: 0.7, Periods: 100, ThrottledPeriods: 30}, report.Warning},
		"now and then":           {cpu{Cgroup: 2, LimitCores: 2, UsedCores: 0.7, Periods: 100, ThrottledPeriods: 8}, report.Info},
		"idle with one burst":    {cpu{Cgroup: 1, LimitCores: 0.1, Periods: 3, ThrottledPeriods: 2}, report.OK},
		"only in the past":       {cpu{Cgroup: 1, LimitCores: 0.1, LifetimePeriods: 9000, LifetimeThrottledPeriods: 8000}, report.OK},
		"pod's limit first":      {cpu{Cgroup: 2, LimitCores: 0.1, UsedCores: 0.07, OwnCores: 0.03, Periods: 100, HeldBackMS: 8000}, report.Critical},
		"the same, old kernel":   {cpu{Cgroup: 2, LimitCores: 0.1, UsedCores: 0.07, OwnCores: 0.03, Periods: 100, RunQueueMS: new(8000.0)}, report.Critical},
		"pod's limit, in bursts": {cpu{Cgroup: 2, LimitCores: 0.1, UsedCores: 0.035, OwnCores: 0.018, Periods: 40, ThrottledPeriods: 3, HeldBackMS: 3500}, report.Warning},
		"pod's limit, by us":     {cpu{Cgroup: 2, LimitCores: 0.1, UsedCores: 0.01, OwnCores: 0.09, Periods: 100, HeldBackMS: 8000}, report.OK},
		"our cgroup, app idle":   {cpu{Cgroup: 2, Shared: true, LimitCores: 0.1, OwnCores: 0.1, Periods: 100, ThrottledPeriods: 99}, report.OK},
		"our cgroup, both work":  {cpu{Cgroup: 2, Shared: true, LimitCores: 0.1, UsedCores: 0.03, OwnCores: 0.07, Periods: 100, ThrottledPeriods: 99}, report.Unknown},
		"our cgroup, app busy":   {cpu{Cgroup: 2, Shared: true, LimitCores: 0.1, UsedCores: 0.08, OwnCores: 0.02, Periods: 100, ThrottledPeriods: 99}, report.Critical},
		"fallback, starved":      {cpu{UsedCores: 0.1, OwnCores: 0.02, RunQueueMS: new(9000.0)}, report.Warning},
		"fallback, perhaps us":   {cpu{UsedCores: 0.01, OwnCores: 0.09, RunQueueMS: new(9000.0)}, report.Unknown},
		"fallback, many threads": {cpu{UsedCores: 16, OwnCores: 0.02, RunQueueMS: new(4000.0)}, report.Info},
		"fallback, idle":         {cpu{RunQueueMS: new(0.0)}, report.OK},
		"nothing to read":        {cpu{UsedCores: 1}, report.Unknown},
	} {
		if got := catalogtest.Status(appRows(), vitalsSnapshot(record.Vitals{CPU: &test.cpu}), "app.cpu-throttling"); got != test.want {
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
		want   report.Status
	}{
		"kill in the watch":    {vitals{Memory: &record.MemoryVitals{OOMKills: 1, LifetimeOOMKills: 1}}, "app.memory", report.Critical},
		"earlier kill":         {vitals{Memory: &record.MemoryVitals{LifetimeOOMKills: 1}}, "app.memory", report.Info},
		"full of file cache":   {vitals{Memory: &record.MemoryVitals{LimitBytes: 100, WorkingSetBytes: 99, ReclaimableBytes: 60}}, "app.memory", report.OK},
		"huge file limit":      {vitals{Files: &record.FileVitals{Open: 9, Limit: 1073741816}}, "app.file-limit", report.Info},
		"usual file limit":     {vitals{Files: &record.FileVitals{Open: 9, Limit: 1048576}}, "app.file-limit", report.OK},
		"small file table":     {vitals{Files: &record.FileVitals{Open: 64, Limit: 1024, AtMost: true}}, "app.file-limit", report.OK},
		"large file table":     {vitals{Files: &record.FileVitals{Open: 1024, Limit: 1024, AtMost: true}}, "app.file-limit", report.Unknown},
		"app exited":           {vitals{Exited: true, Zombies: &record.ZombieVitals{}}, "app.zombies", report.Unknown},
		"reusable ports":       {vitals{Sockets: peer(record.Peer{Ports: 95, TimeWait: 94, Reusable: true})}, "app.ports", report.Info},
		"looks too far apart":  {vitals{Sockets: &record.SocketVitals{LongestGapMS: 4000}}, "app.syn-loss", report.Unknown},
		"no overflow counter":  {vitals{Sockets: &record.SocketVitals{Listeners: []record.ListenQueue{{Samples: 9}}}}, "app.listen-queue", report.Unknown},
		"listener that closed": {vitals{Sockets: &record.SocketVitals{UnplacedOverflows: 4}}, "app.listen-queue", report.Warning},
	} {
		if got := catalogtest.Status(appRows(), vitalsSnapshot(test.vitals), test.id); got != test.want {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}
}

func TestVitalsThatWereNotReadAreUnknown(t *testing.T) {
	s := vitalsSnapshot(record.Vitals{SocketError: "denied", ProcessError: "denied"})
	s.App.Readable = false
	results := catalogtest.Evaluate(appRows(), s)
	for _, result := range results {
		if result.Status != report.Unknown || result.Fix == "" {
			t.Errorf("want unknown with a way to look: %+v", result)
		}
	}
	if want := len(appRows()) - 5; len(results) != want { // app.peers only lists; others need the pod's spec, its log or a database
		t.Errorf("%d results, want %d", len(results), want)
	}
}

func TestVitalsHalfWayShowOnlyFindings(t *testing.T) {
	s := vitalsSnapshot(record.Vitals{Zombies: &record.ZombieVitals{}, Memory: &record.MemoryVitals{OOMKills: 1}, Sockets: &record.SocketVitals{}})
	s.Vitals.Done = false
	if results := catalogtest.Evaluate(appRows(), s); len(results) != 1 || results[0].ID != "app.memory" {
		t.Errorf("want the OOM kill alone: %+v", results)
	}
	s.Progress = []record.Progress{{Sensor: record.SensorApp, State: record.Stopped}}
	if got := catalogtest.Status(appRows(), s, "app.zombies"); got != report.OK {
		t.Errorf("a watch that was stopped after 10 s gives %q, want what it saw", got)
	}
}

func appRows() []catalog.Row {
	return slices.DeleteFunc(rows(budgetsOf(&record.Snapshot{})), func(row catalog.Row) bool { return row.Sensor != record.SensorApp })
}

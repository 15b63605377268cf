package checks

import (
	"slices"
	"testing"

	"podtriage/checks/internal/shared/catalog/catalogtest"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// These snapshots are made up, to pin each rule's edges.

func calmApp() record.Snapshot {
	return record.Snapshot{
		App: &record.App{PID: 1, Readable: true},
		Vitals: &record.Vitals{
			Done: true, WatchedMS: 10000,
			CPU: &record.CPUVitals{Cgroup: 2, UsedCores: 0.05}, Memory: &record.MemoryVitals{LimitBytes: 100 << 20},
			Threads: &record.Threads{}, Waits: &record.Waits{Listeners: []record.Listener{{Address: "0.0.0.0:80"}}},
			Resources: &record.Resources{
				Volumes: []record.Volume{{Mount: "/data", Room: &record.Room{Bytes: 1 << 30, FreeBytes: 1 << 29}}},
				Paging:  &record.Paging{UsedBytes: 100 << 20, RefaultBytes: new(int64(0))},
				Load:    &record.NodeLoad{CPUs: 4, NodeCPUs: 4, BusyCores: 4}, Tasks: &record.Tasks{Count: 5, Cgroup: true},
			},
		},
	}
}

func TestResourceVerdicts(t *testing.T) {
	type change = func(*record.Vitals)
	queue := func(v *record.Vitals) { serve(v, 10, 7, 3000) }
	full := func(v *record.Vitals) { v.Resources.Volumes[0].Room.FreeBytes = 0 }
	noInodes := func(v *record.Vitals) { v.Resources.Volumes[0].Room.Inodes = 100 }
	writes := func(v *record.Vitals) { v.Resources.Volumes[0].OpenFiles, v.Resources.Volumes[0].WritingFiles = 1, 1 }
	readOnly := func(v *record.Vitals) { v.Resources.Volumes[0].ReadOnly = true }
	hung := func(v *record.Vitals) { v.Resources.Volumes[0].UnansweredMS = 9000 }
	inDisk := func(v *record.Vitals) { v.Threads.Mean.InDisk = 1 }
	starved := func(v *record.Vitals) { v.Threads.Mean.WaitingForCPU = 3 }
	manyRequests := func(v *record.Vitals) { serve(v, 100, 40, 5000) }
	onSockets := func(v *record.Vitals) { call(v, 57, 3000) }
	taking := func(ms float64) change { return func(v *record.Vitals) { serve(v, 1, 0, ms) } }
	throttled := func(v *record.Vitals) { v.CPU.Periods, v.CPU.ThrottledPeriods = 100, 90 }
	rereads := func(v *record.Vitals) { *v.Resources.Paging.RefaultBytes = 100 << 20 }
	// So many operations on a slow disk, of which 200 are faults on so many KiB that were evicted.
	trickle := func(operations, rereadKiB int64) change {
		return func(v *record.Vitals) {
			v.Resources.Volumes[0].Operations = operations
			v.Resources.Paging.MajorFaults = 200
			*v.Resources.Paging.RefaultBytes = rereadKiB << 10
		}
	}
	high := func(v *record.Vitals) { v.Resources.Paging.HighEvents = 50 }
	pressure := func(v *record.Vitals) { v.Resources.Stalls = &record.Stalls{Memory: 0.15} }
	paused := func(v *record.Vitals) {
		v.Threads.Runtime = record.RuntimeJVM
		v.Resources.Heap = &record.Heap{JVM: &record.JVMCounters{WatchedMS: 10000, PausedMS: 4000}}
	}
	fullGoHeap := func(v *record.Vitals) {
		v.Threads.Runtime = record.RuntimeGo
		v.Resources.Heap = &record.Heap{AnonymousBytes: 99, Settings: []record.Setting{{Runtime: record.RuntimeGo, Kind: record.HeapLimit, Value: 100}}}
	}
	refused := func(v *record.Vitals) { v.Resources.Tasks.Refused = 1 }
	for name, test := range map[string]struct {
		id      string
		changes []change
		want    report.Status
	}{
		"full and written to":          {id.AppDiskSpace, []change{full, writes}, report.Critical},
		"no inodes":                    {id.AppDiskSpace, []change{noInodes, writes}, report.Critical},
		"full and unused":              {id.AppDiskSpace, []change{full}, report.Info},
		"full and read-only":           {id.AppDiskSpace, []change{full, readOnly}, report.OK},
		"slow disk":                    {id.AppDiskWait, []change{inDisk, queue}, report.Warning},
		"slow commits, no queue":       {id.AppDiskWait, []change{inDisk, taking(450)}, report.Warning},
		"many quick commits":           {id.AppDiskWait, []change{inDisk, taking(5)}, report.Info},
		"background I/O":               {id.AppDiskWait, []change{inDisk}, report.Info},
		"hung and in use":              {id.AppDiskWait, []change{hung, writes, inDisk}, report.Critical},
		"hung and unused":              {id.AppDiskWait, []change{hung}, report.Info},
		"full cache":                   {id.AppPaging, nil, report.OK},
		"thrashing on v1":              {id.AppPaging, []change{rereads, inDisk}, report.Warning},
		"thrashing on v2":              {id.AppPaging, []change{rereads, pressure}, report.Warning},
		"thrashing on a slow disk":     {id.AppPaging, []change{trickle(200, 800), inDisk, queue}, report.Warning},
		"first reads of a slow disk":   {id.AppPaging, []change{trickle(200, 0), inDisk, queue}, report.OK},
		"mostly slow writes":           {id.AppPaging, []change{trickle(900, 800), inDisk, queue}, report.OK},
		"held at memory.high":          {id.AppPaging, []change{high, pressure}, report.Warning},
		"one pass at memory.high":      {id.AppPaging, []change{high}, report.OK},
		"noisy neighbour":              {id.AppCPUContention, []change{starved, queue}, report.Warning},
		"busy node, users are fine":    {id.AppCPUContention, []change{starved}, report.Info},
		"behind a starved lock holder": {id.AppCPUContention, []change{starved, queue, manyRequests}, report.Warning},
		"mostly waiting for peers":     {id.AppCPUContention, []change{starved, queue, manyRequests, onSockets}, report.Info},
		"its own limit":                {id.AppCPUContention, []change{starved, queue, throttled}, report.Skipped},
		"paused JVM":                   {id.AppGC, []change{paused}, report.Warning},
		"JVM paused by a busy node":    {id.AppGC, []change{paused, starved, queue}, report.Info},
		"full Go heap at work":         {id.AppGC, []change{fullGoHeap, starved, throttled}, report.Warning},
		"full Go heap at rest":         {id.AppGC, []change{fullGoHeap}, report.OK},
		"refused by a hidden limit":    {id.AppProcessLimit, []change{refused}, report.Critical},
		"no limit":                     {id.AppProcessLimit, nil, report.OK},
	} {
		s := calmApp()
		for _, apply := range test.changes {
			apply(s.Vitals)
		}
		sliceThreads(s.Vitals)
		if got := catalogtest.Status(appRows(), s, test.id); got != test.want {
			t.Errorf("%s: got %q, want %s", name, got, test.want)
		}
	}
}

func TestAWaitForFUSENamesTheFUSEMount(t *testing.T) {
	s := calmApp()
	serve(s.Vitals, 10, 9, 3000)
	s.Vitals.Threads.Mean = record.ThreadStates{InDisk: 1, InFUSE: 1}
	sliceThreads(s.Vitals)
	s.Vitals.Resources.Volumes = []record.Volume{{Mount: "/logs", Type: "ext4", OpenFiles: 2}, {Mount: "/bucket", Type: "fuse.s3fs"}}
	blamesTheBucket := func(r report.Result) bool {
		return r.ID == id.AppDiskWait && r.Subject == "/bucket" && r.Status.AtLeast(report.Warning)
	}
	if results := catalogtest.Evaluate(appRows(), s); !slices.ContainsFunc(results, blamesTheBucket) {
		t.Errorf("got %+v", results)
	}
}

func TestAFileSystemWithTwoMountsIsToldOnce(t *testing.T) {
	s := calmApp()
	full := func(bytes int64) *record.Room { return &record.Room{Bytes: bytes, ChangedInWatch: true} }
	s.Vitals.Resources.Volumes = []record.Volume{
		{Mount: "/", Room: full(1 << 30)}, {Mount: "/data", Name: "data", Room: full(1 << 30)}, {Mount: "/cache", Room: full(1 << 20)},
	}
	var told []string
	for _, result := range catalogtest.Evaluate(appRows(), s) {
		if result.ID == id.AppDiskSpace {
			told = append(told, result.Subject)
		}
	}
	if !slices.Equal(told, []string{"/data", "/cache"}) {
		t.Errorf("got %v", told)
	}
}

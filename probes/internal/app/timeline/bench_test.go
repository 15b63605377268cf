package timeline

import (
	"encoding/json"
	"runtime"
	"slices"
	"testing"

	"podtriage/probes/record"
)

// BenchmarkDay simulates a day with every lane in use, and a stretch with full lists each minute.
func BenchmarkDay(b *testing.B) {
	const day, maxReportBytes, maxHeldBytes = 24 * 60 * 60, 1_000_000, 5 << 20
	states := record.ThreadStates{Running: 0.123, WaitingForCPU: 0.012, InDisk: 0.011, OnSocket: 3.456, Sleeping: 1.001, InFutex: 40.123}
	row := record.TimelineRow{
		LengthS: 1, Queued: 12, OldestQueuedMS: 123, InProgress: 34, OldestMS: 456, Abandoned: 1, Threads: states,
		Retransmits: 2, ThrottledMS: 30, MemoryStallMS: 4, DiskStallMS: 5, SlowConnects: 1, ExecRuns: 1,
		Dependencies: []record.PeerWait{{Address: "10.96.100.1:5432"}, {Address: "10.96.100.2:5432"}, {Address: "10.96.100.3:5432"}},
	}
	var log *Log
	for b.Loop() {
		log = &Log{}
		for row.StartS = 0; row.StartS < day; row.StartS++ {
			log.AddRow(row)
			if row.StartS%60 == 0 {
				log.PutEpisode(record.Stretch{StartS: float64(row.StartS), LengthS: 3, Level: record.LevelQueue, Height: 15, Vitals: fullWindow(states)})
			}
		}
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	// It is indented as deep as it lies in a report.
	document, err := json.MarshalIndent(log.Record(), "      ", "  ")
	if err != nil || len(document) > maxReportBytes || memory.HeapAlloc > maxHeldBytes {
		b.Errorf("%d bytes of JSON, %d of heap, error %v", len(document), memory.HeapAlloc, err)
	}
	b.ReportMetric(float64(len(document))/1024, "KiB-JSON")
	b.ReportMetric(float64(memory.HeapAlloc)/1024, "KiB-held")
}

func fullWindow(states record.ThreadStates) *record.Vitals {
	const entries = 6
	group := record.ThreadGroup{Name: "http-nio-#-exec-#", Mean: states, WhileQueued: states}
	return &record.Vitals{
		CPU: &record.CPUVitals{}, Memory: &record.MemoryVitals{},
		Threads: &record.Threads{Mean: states, WhileQueued: states, Groups: slices.Repeat([]record.ThreadGroup{group}, entries)},
		Waits:   &record.Waits{Listeners: make([]record.Listener, entries), Dependencies: make([]record.Dependency, entries)},
	}
}

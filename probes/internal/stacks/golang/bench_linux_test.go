package golang

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/record"
)

// BenchmarkGoSplit gives the share of the function that holds 70% of the CPU time, from 400 samples.
// Each case is the kind of work, how long both functions take together, and the rest that follows.
func BenchmarkGoSplit(b *testing.B) {
	path := usualBuild.compile(b)
	for _, load := range []string{
		"memory,100ms,0s", "memory,1ms,0s", "memory,5ms,5ms",
		"registers,100ms,0s", "registers,1ms,0s", "registers,30ms,10ms", "registers,5ms,5ms",
	} {
		b.Run(load, func(b *testing.B) {
			a := usualBuild.start(b, path, append([]string{"split"}, strings.Split(load, ",")...)...)
			var major, minor, dropped float64
			for range 400 * b.N {
				time.Sleep(rand.N(10 * time.Millisecond))
				sample := a.sample(b)
				dropped += float64(sample.Dropped)
				for _, thread := range sample.Threads {
					switch {
					case thread.Activity != record.ActivityRunning:
					case isIn(thread, "main.major"):
						major++
					case isIn(thread, "main.minor"):
						minor++
					}
				}
			}
			b.ReportMetric(100*major/max(major+minor, 1), "%-of-70")
			b.ReportMetric(100*dropped/(major+minor+dropped), "%-dropped")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkGoCrowd gives the CPU time of one sample of 10,000 goroutines, and the memory that the reader keeps.
func BenchmarkGoCrowd(b *testing.B) {
	path := usualBuild.compile(b)
	before := heapBytes()
	a := usualBuild.start(b, path, "crowd")
	opened := cpuMillis()
	a.sample(b)
	warm := cpuMillis()
	for b.Loop() {
		a.sample(b)
	}
	b.ReportMetric(warm-opened, "cpu-ms-first")
	b.ReportMetric((cpuMillis()-warm)/float64(b.N), "cpu-ms/sample")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((heapBytes()-before)/(1<<20), "MiB-kept")
	runtime.KeepAlive(a)
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func cpuMillis() float64 {
	used, _ := owncpu.ReadClock(unix.CLOCK_PROCESS_CPUTIME_ID)
	return used.Seconds() * 1000
}

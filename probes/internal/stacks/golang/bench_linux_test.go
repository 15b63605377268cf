package golang

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"podtriage/probes/record"
)

// BenchmarkSplit gives the share of the function that holds 70% of the CPU time, from 400 samples.
// Each case is the kind of work, how long both functions take together, and the rest that follows.
func BenchmarkSplit(b *testing.B) {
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

// BenchmarkCrowd times one sample of 10,000 goroutines, and gives the memory that the reader keeps.
func BenchmarkCrowd(b *testing.B) {
	path := usualBuild.compile(b)
	before := heapBytes()
	a := usualBuild.start(b, path, "crowd")
	start := time.Now()
	a.sample(b)
	first := time.Since(start)
	for b.Loop() {
		a.sample(b)
	}
	b.ReportMetric(first.Seconds()*1000, "ms-first")
	b.ReportMetric((heapBytes()-before)/(1<<20), "MiB-kept")
	runtime.KeepAlive(a)
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

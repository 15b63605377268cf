package bench

import (
	"fmt"
	"strings"
	"testing"

	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// BenchmarkCrowd watches an app with 10,000 threads and 100,000 open sockets. They are spread over
// ten processes, for the limit on open files.
func BenchmarkCrowd(b *testing.B) {
	const (
		processes, threads, sockets = 10, 10_000, 100_000
		mostCores, mostMiB          = 0.1, 40
	)
	pod := testlab.NewPod(b, testlab.Command{
		Program: testlab.Build(b, "./test/testdata/crowd"),
		Args:    []string{fmt.Sprint(processes), fmt.Sprint(threads / processes), fmt.Sprint(sockets / processes)},
		Net:     testlab.NewNetwork(b).Client,
	})
	testlab.Eventually(b, "the app to start", func() bool {
		if failure := pod.Init.Stderr(); failure != "" {
			b.Fatal(failure)
		}
		return strings.Count(pod.Init.Stdout(), "ready") == processes
	})
	var cores, peak float64
	for b.Loop() {
		result, usage := testlab.Measure(b, testlab.Command{Pod: pod, Args: []string{"app", "--pid", "1", "-o", "json"}})
		cores = max(cores, usage.CPU.Seconds()/usage.Wall.Seconds())
		peak = max(peak, mebibytes(usage.PeakBytes))
		report := verdict.Parse(b, result.Stdout)
		report.WantNoAlarm(b)
		seen := report.Measurements.Vitals.Threads
		if seen == nil || seen.Count < threads || seen.Followed >= seen.Count {
			b.Fatalf("the threads were seen as %+v", seen)
		}
		b.Logf("%d samples of the threads and %d of the sockets, in %v of CPU", seen.Samples, report.Measurements.Vitals.Sockets.Samples, usage.CPU)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*cores, "%core")
	b.ReportMetric(peak, "peak-MiB")
	if cores > mostCores || peak > mostMiB {
		b.Errorf("took %.1f%% of a core and %.1f MiB", 100*cores, peak)
	}
}

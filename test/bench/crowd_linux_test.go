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
	b.Run("pod", func(b *testing.B) {
		cores, peak := watchCrowd(b, testlab.Command{Pod: pod, Env: []string{"KUBERNETES_SERVICE_HOST=127.0.0.1"}}, threads)
		if cores > mostCores || peak > mostMiB {
			b.Errorf("took %.1f%% of a core and %.1f MiB", 100*cores, peak)
		}
	})
	// Outside a pod it must also read every open file, to tell the app's sockets from the host's.
	b.Run("host", func(b *testing.B) { watchCrowd(b, testlab.Command{Pod: pod}, threads) })
}

// watchCrowd gives the worst of the runs.
func watchCrowd(b *testing.B, command testlab.Command, threads int) (cores, peakMiB float64) {
	command.Args = []string{"app", "--pid", "1", "-o", "json"}
	for b.Loop() {
		result, usage := testlab.Measure(b, command)
		cores = max(cores, usage.CPU.Seconds()/usage.Wall.Seconds())
		peakMiB = max(peakMiB, mebibytes(usage.PeakBytes))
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
	b.ReportMetric(peakMiB, "peak-MiB")
	return cores, peakMiB
}

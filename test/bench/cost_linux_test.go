package bench

import (
	"os"
	"testing"
	"time"

	"podtriage/test/testlab"
)

// BenchmarkAgainstRelease gives the CPU of a default run as a multiple of that of another build,
// which PODTRIAGE_BENCH_RELEASE names. They take turns in one healthy pod.
func BenchmarkAgainstRelease(b *testing.B) {
	release := os.Getenv("PODTRIAGE_BENCH_RELEASE")
	if release == "" {
		b.Skip("PODTRIAGE_BENCH_RELEASE names no binary to compare with")
	}
	inHealthyPods(b, func(b *testing.B, pod *testlab.HealthyPod) { compareCPU(b, pod, release) })
}

func compareCPU(b *testing.B, pod *testlab.HealthyPod, release string) {
	cpuOf := func(program string) time.Duration {
		command := pod.Debug("-o", "json", pod.Target, pod.URL)
		command.Program = program
		result, usage := testlab.Measure(b, command)
		result.WantExit(b, 0)
		return usage.CPU
	}
	var ours, theirs time.Duration
	for b.Loop() {
		ours += cpuOf(testlab.Podtriage(b))
		theirs += cpuOf(release)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()/float64(b.N), "cpu-s")
	b.ReportMetric(float64(ours)/float64(theirs), "cpu-ratio")
}

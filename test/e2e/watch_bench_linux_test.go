package e2e

import (
	"fmt"
	"os/exec"
	"testing"

	"podtriage/test/testlab"
)

// BenchmarkWatch reports the share of a core, start-up included, and the peak memory of a 10 s watch.
func BenchmarkWatch(b *testing.B) {
	const (
		seconds  = 10
		sleepers = "for ((i = 0; i < 5000; i++)); do sleep 600 & done"
	)
	for _, pod := range []struct{ name, setup string }{
		{"quiet", ":"},
		{"5000-processes", sleepers},
		{"5000-processes-and-a-fork-loop", sleepers + "; while :; do sleep 0; done & :"},
	} {
		b.Run(pod.name, func(b *testing.B) {
			script := fmt.Sprintf(`%s
				"$0" probes --pid 1 -d %ds -o json >/dev/null & watch=$!
				sleep %d; grep VmHWM /proc/$watch/status; cut -d' ' -f14,15 /proc/$watch/stat`, pod.setup, seconds+5, seconds)
			var peakKiB, user, system float64
			for b.Loop() {
				out, err := exec.Command(testlab.NeedTool(b, "unshare"), "-Urnpf", "--mount-proc", "bash", "-c", script, testlab.Podtriage(b)).CombinedOutput()
				testlab.Need(b, err == nil, "needs user namespaces: %v: %s", err, out)
				if _, err := fmt.Sscanf(string(out), "VmHWM: %f kB\n%f %f", &peakKiB, &user, &system); err != nil {
					b.Fatalf("%v in: %s", err, out)
				}
			}
			b.ReportMetric((user+system)/seconds, "%core") // in ticks of 1/100 s
			b.ReportMetric(peakKiB/1024, "peak-MiB")
			b.ReportMetric(0, "ns/op")
		})
	}
}

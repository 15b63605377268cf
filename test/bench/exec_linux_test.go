package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// BenchmarkExecAgreement holds our timings against hyperfine's and strace's, taking turns with them.
func BenchmarkExecAgreement(b *testing.B) {
	for _, services := range []int{0, 125, 1250} {
		environ := links(services)
		b.Run(fmt.Sprintf("%d-variables", len(environ)), func(b *testing.B) {
			var shell, hyperfine, execve, strace []float64
			for b.Loop() {
				report := verdict.Parse(b, testlab.Run(b, testlab.Command{Args: []string{"exec", "--shell", "bash", "-o", "json"}, Env: environ}).Stdout)
				shell = append(shell, report.Get(b, "exec.shell", "bash").Figures["full_ms"])
				execve = append(execve, report.Get(b, "exec.execve", "podtriage").Figures["full_ms"])
				hyperfine, strace = append(hyperfine, hyperfineMs(b, environ)), append(strace, straceMs(b, environ))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(shell), "bash-ms")
			b.ReportMetric(median(hyperfine), "hyperfine-ms")
			b.ReportMetric(median(execve), "execve-ms")
			b.ReportMetric(median(strace), "strace-ms")
		})
	}
}

func hyperfineMs(b *testing.B, environ []string) float64 {
	path := filepath.Join(b.TempDir(), "times.json")
	testlab.Run(b, testlab.Command{
		Program: "hyperfine", Args: []string{"--shell=none", "--warmup=1", "--runs=3", "--export-json", path, "bash -c exit"}, Env: environ,
	}).WantExit(b, 0)
	var export struct{ Results []struct{ Median float64 } }
	if data, _ := os.ReadFile(path); json.Unmarshal(data, &export) != nil || len(export.Results) != 1 {
		b.Fatalf("hyperfine wrote %q", data)
	}
	return export.Results[0].Median * 1000
}

func straceMs(b *testing.B, environ []string) float64 {
	var times []float64
	for range 9 {
		trace := testlab.Run(b, testlab.Command{Program: "strace", Args: []string{"-T", "-e", "trace=execve", testlab.Podtriage(b), "version"}, Env: environ}).Stderr
		_, took, _ := strings.Cut(trace, ") = 0 <")
		var seconds float64
		if _, err := fmt.Sscanf(took, "%f>", &seconds); err != nil {
			b.Fatalf("strace wrote %q", trace)
		}
		times = append(times, seconds*1000)
	}
	return median(times)
}

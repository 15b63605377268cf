// Package bench measures the whole program. scripts/bench runs it with the benchmarks of the parts.
package bench

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/servicelinks"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func TestMain(m *testing.M) { os.Exit(testlab.IsolateBenchmarks(m)) }

func mebibytes(size int64) float64 { return float64(size) / (1 << 20) }

func links(services int) []string {
	environ := []string{testlab.Path}
	for i := range services {
		environ = append(environ, servicelinks.Service{
			Name: fmt.Sprintf("s%05d", i), ClusterIP: fmt.Sprintf("10.96.%d.%d", i/250, 1+i%250),
			Ports: []servicelinks.Port{{Name: "http", Number: 80}},
		}.Variables()...)
	}
	return environ
}

// inHealthyPods runs a benchmark in an idle pod, and in one that serves 50 requests a second from a database.
func inHealthyPods(b *testing.B, measure func(*testing.B, *testlab.HealthyPod)) {
	b.Run("idle", func(b *testing.B) { measure(b, testlab.NewHealthyPod(b)) })
	b.Run("serving", func(b *testing.B) {
		pod := newServingPod(b, testlab.NeedTool(b, "python3"), "server.py", "--workers", "8")
		whileRequesting(b, pod, "/query/10", 50, func() { measure(b, pod) })
	})
}

// BenchmarkDefaultRun gives the worst of its runs in a healthy pod, with a HOST:PORT and a URL.
func BenchmarkDefaultRun(b *testing.B) {
	inHealthyPods(b, func(b *testing.B, pod *testlab.HealthyPod) {
		var worst testlab.Usage
		for b.Loop() {
			result, usage := testlab.Measure(b, pod.Debug("-o", "json", pod.Target, pod.URL))
			verdict.Parse(b, result.Stdout).WantNoAlarm(b)
			worst.Wall = max(worst.Wall, usage.Wall)
			worst.CPU = max(worst.CPU, usage.CPU)
			worst.PeakBytes = max(worst.PeakBytes, usage.PeakBytes)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(worst.Wall.Seconds(), "wall-s")
		b.ReportMetric(worst.CPU.Seconds(), "cpu-s")
		b.ReportMetric(mebibytes(worst.PeakBytes), "peak-MiB")
	})
}

// BenchmarkFalseAlarms makes 50 default runs, five pods at a time, while every core spins.
func BenchmarkFalseAlarms(b *testing.B) {
	const pods, rounds = 5, 10
	var healthy []*testlab.HealthyPod
	for range pods {
		healthy = append(healthy, testlab.NewHealthyPod(b))
	}
	for range runtime.NumCPU() {
		testlab.Start(b, testlab.Command{Program: "sh", Args: []string{"-c", "while :; do :; done"}})
	}
	var seen alarmTally
	for b.Loop() {
		for range rounds {
			seen.runSideBySide(b, healthy)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seen.runs, "runs")
	b.ReportMetric(seen.alarms, "alarms")
	b.ReportMetric(seen.unknowns, "unknowns")
	b.ReportMetric(seen.longestS, "longest-s")
}

type alarmTally struct{ runs, alarms, unknowns, longestS float64 }

func (t *alarmTally) runSideBySide(b *testing.B, pods []*testlab.HealthyPod) {
	var running []*testlab.Process
	for _, pod := range pods {
		running = append(running, testlab.Start(b, pod.Debug("-o", "json", pod.Target, pod.URL)))
	}
	for _, run := range running {
		rep := verdict.Parse(b, run.Wait(b).Stdout)
		t.runs, t.longestS = t.runs+1, max(t.longestS, rep.Measurements.ElapsedS)
		for _, result := range rep.Results {
			switch {
			case result.Status.AtLeast(report.Warning):
				t.alarms++
				b.Errorf("%s %s %s: %s", result.Status, result.ID, result.Subject, result.Summary)
			case result.Status == report.Unknown:
				t.unknowns++
				b.Logf("unknown %s %s: %s", result.ID, result.Subject, result.Summary)
			}
		}
	}
}

// BenchmarkGrowth gives the cost of a tenfold input as a multiple of the smaller one's. Above 10 it grows too fast.
func BenchmarkGrowth(b *testing.B) {
	environment := func(services int) testlab.Command {
		return testlab.Command{Args: []string{"env"}, Env: links(services)}
	}
	fromInput := func(text func(int) string, args ...string) func(int) testlab.Command {
		return func(size int) testlab.Command { return testlab.Command{Args: args, Stdin: text(size)} }
	}
	rep := testlab.Run(b, testlab.Command{Args: []string{"env", "-o", "json"}}).Stdout
	for _, input := range []struct {
		name    string
		size    int
		command func(int) testlab.Command
	}{
		{"3000-variables", 375, environment},
		{"env-file-of-30000", 3750, fromInput(func(n int) string { return strings.Join(links(n), "\n") }, "env", "--env-file", "-")},
		{"log-of-50000-lines", 50_000, fromInput(func(n int) string { return strings.Repeat(`{"level":"info","msg":"x"}`+"\n", n) + rep }, "show", "-")},
		{"1000-manifests", 1000, fromInput(manifests, "lint", "-")},
	} {
		b.Run(input.name, func(b *testing.B) {
			var cpu [2]time.Duration
			var peak [2]int64
			commands := [2]testlab.Command{input.command(input.size), input.command(10 * input.size)}
			for b.Loop() {
				for i, command := range commands {
					result, usage := testlab.Measure(b, command)
					if result.ExitCode > 1 {
						b.Fatalf("%+v", result)
					}
					cpu[i], peak[i] = cpu[i]+usage.CPU, max(peak[i], usage.PeakBytes)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(cpu[1])/float64(cpu[0]), "cpu-growth")
			b.ReportMetric(float64(peak[1])/float64(peak[0]), "memory-growth")
			b.ReportMetric(cpu[1].Seconds()/float64(b.N), "tenfold-cpu-s")
			b.ReportMetric(mebibytes(peak[1]), "tenfold-MiB")
		})
	}
}

// manifests gives Services and Deployments in turn, in one namespace.
func manifests(count int) string {
	var text strings.Builder
	for i := range count / 2 {
		fmt.Fprintf(&text, `---
{apiVersion: v1, kind: Service, metadata: {name: app-%[1]d}, spec: {ports: [{port: 80}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app-%[1]d}
spec: {template: {spec: {containers: [{name: app, livenessProbe: {exec: {command: ["true"]}}}]}}}
`, i)
	}
	return text.String()
}

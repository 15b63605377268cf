package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"podtriage/test/testlab/terminal"
)

// BenchmarkTUIFirstFrame runs on a terminal that has no size and never answers.
func BenchmarkTUIFirstFrame(b *testing.B) {
	var waited time.Duration
	for b.Loop() {
		cmd := tuiCommand(b, "env")
		start := time.Now()
		s := terminal.Open(b, cmd, 0, 0)
		s.Want("q quit")
		waited += time.Since(start)
		s.Press("q")
		s.WantExit(0)
	}
	b.ReportMetric(waited.Seconds()*1000/float64(b.N), "ms-to-frame")
}

// tuiCPU sums the time on a CPU of a process's threads.
func tuiCPU(b *testing.B, pid int) (total time.Duration) {
	b.Helper()
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		spent, err := time.ParseDuration(strings.Split(string(data), " ")[0] + "ns")
		if err != nil {
			b.Fatal(err)
		}
		total += spent
	}
	return total
}

// BenchmarkTUICost measures the whole process, probe included, on the Connects panel.
func BenchmarkTUICost(b *testing.B) {
	const span = 10 * time.Second
	for _, c := range []struct {
		name, keys    string
		width, height int
	}{{"idle", "2", 80, 24}, {"connecting-80x24", "2K", 80, 24}, {"connecting-250x70", "2K", 250, 70}} {
		b.Run(c.name, func(b *testing.B) {
			address, _ := tuiServer(b, "0")
			cmd := tuiCommand(b, "connect", address)
			s := terminal.Open(b, cmd, c.width, c.height)
			tuiWantDone(s)
			s.Press(c.keys, "Histogram")
			time.Sleep(time.Second)
			written, spent := len(s.Output()), tuiCPU(b, cmd.Process.Pid)
			for b.Loop() {
				time.Sleep(span)
			}
			b.ReportMetric(float64(len(s.Output())-written)/b.Elapsed().Seconds(), "written-B/s")
			b.ReportMetric(100*(tuiCPU(b, cmd.Process.Pid)-spent).Seconds()/b.Elapsed().Seconds(), "%core")
		})
	}
}

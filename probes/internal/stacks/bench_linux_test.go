package stacks

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/record"
	"podtriage/test/testlab"
)

const benchWindow = 9 * time.Second

func startLoad(b testing.TB, python, load string) (pid int) {
	app := exec.Command(testlab.NeedTool(b, python), "testdata/load.py", load)
	_, output := start(b, app)
	must(b, output.Decode(new(string)))
	return app.Process.Pid
}

// watch runs the sensor as a default run does, or as --stacks does.
func watch(b *testing.B, pid int, asked bool) (got *record.Stacks, cpu time.Duration) {
	r, before := newRun(pid, benchWindow), owncpu.Used()
	r.Options.Stacks = asked
	Measure(b.Context(), r, func(s *record.Stacks) { got = s })
	return got, owncpu.Used() - before
}

// pySpy takes so many samples. It gives each stack, outermost frame first, with its count.
func pySpy(b *testing.B, pid, samples int) (stacks map[string]float64, cpu time.Duration) {
	file, seconds := filepath.Join(b.TempDir(), "stacks"), int(benchWindow.Seconds())
	spy := exec.Command(testlab.NeedTool(b, "py-spy"), "record", "--nonblocking", "--format", "raw", "--output", file,
		"--pid", strconv.Itoa(pid), "--duration", strconv.Itoa(seconds), "--rate", strconv.Itoa(max(samples/seconds, 1)))
	if output, err := spy.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	text, err := os.ReadFile(file)
	must(b, err)
	stacks = map[string]float64{}
	for line := range strings.Lines(string(text)) {
		at := strings.LastIndexByte(line, ' ')
		stacks[line[:at]], err = strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
		must(b, err)
	}
	return stacks, spy.ProcessState.UserTime() + spy.ProcessState.SystemTime()
}

// BenchmarkPythonCrowd reads 64 threads, 30 frames deep, that each wake about once a second.
func BenchmarkPythonCrowd(b *testing.B) {
	for name, asked := range map[string]bool{"default": false, "stacks": true} {
		b.Run(name, func(b *testing.B) {
			pid := startLoad(b, "python3.12", "crowd")
			got, ours := watch(b, pid, asked)
			_, theirs := pySpy(b, pid, got.Samples)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(got.Samples), "samples")
			b.ReportMetric(ours.Seconds()*1e3, "cpu-ms")
			b.ReportMetric(float64(ours)/float64(theirs), "of-py-spy")
		})
	}
}

// BenchmarkPythonSplit gives the share that a default run finds for the function that holds 70% of the time.
func BenchmarkPythonSplit(b *testing.B) {
	pid := startLoad(b, "python3.12", "split")
	for b.Loop() {
		got, _ := watch(b, pid, false)
		spied, _ := pySpy(b, pid, got.Samples)
		ours, theirs := map[string]float64{}, map[string]float64{}
		for _, function := range []string{"major", "minor"} {
			for _, g := range groupsIn(got, function) {
				ours[function] += g.Threads
			}
			for stack, count := range spied {
				if strings.Contains(stack, ";"+function+" ") {
					theirs[function] += count
				}
			}
		}
		share := func(of map[string]float64) float64 { return 100 * of["major"] / (of["major"] + of["minor"]) }
		b.Logf("%d samples: we find %.0f%%, py-spy %.0f%%", got.Samples, share(ours), share(theirs))
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkPythonChurn reads a thread that makes a call every 30 ns or so, and counts the stacks that it never had.
func BenchmarkPythonChurn(b *testing.B) {
	for _, python := range []string{"python3.9", "python3.10", "python3.11", "python3.12", "python3.13", "python3.14"} {
		b.Run(python, func(b *testing.B) {
			pid := startLoad(b, python, "churn_")
			p := newFamily(newRun(pid, 0).Inputs).open(b.Context(), procfs.Stat{PID: pid})
			defer p.close()
			var dropped, impossible float64
			for b.Loop() {
				p.usedCPU = 0
				p.sample(b.Context())
				dropped += float64(p.dropped)
				for _, seen := range p.sightings {
					if !isPossibleChurn(seen.Frames) {
						impossible++
					}
				}
			}
			b.ReportMetric(100*dropped/float64(b.N), "%-dropped")
			b.ReportMetric(100*impossible/float64(b.N), "%-impossible")
		})
	}
}

func isPossibleChurn(frames []record.Frame) bool {
	for i, frame := range frames {
		name := frame.Function
		if strings.HasPrefix(name, "churn_") && name != "churn_" && (i+1 == len(frames) || frames[i+1].Function != name[:len(name)-1]) {
			return false
		}
	}
	return true
}

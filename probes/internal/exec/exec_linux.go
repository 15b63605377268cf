// Package exec is the sensor that times the start of processes under each environment.
package exec

import (
	"context"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"podtriage/internal/method"
	"podtriage/internal/safetext"
	"podtriage/internal/servicelinks"
	"podtriage/probes/internal/exec/exectime"
	"podtriage/probes/internal/exec/noop"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/environments"
	"podtriage/probes/record"
)

const (
	// cpuBudget is the CPU for all timed starts. It leaves some of the command's limit for its own start and its report.
	cpuBudget = method.StartsCPU - 300*time.Millisecond
	// wallBudget bounds the timing in a throttled pod, so that the other sensors still fit into a 15 s run.
	wallBudget = 4 * time.Second

	pipelineScript = "echo x | { read -r line; }"
)

// program is something to time.
type program struct {
	name, path string
	shell      bool
}

// trial is the three cases behind one ExecTiming. Equal environments share a case.
type trial struct {
	timing                      record.ExecTiming
	source                      environments.Source
	full, withoutLinks, minimal *exectime.Case
}

// Measure runs the sensor.
func Measure(ctx context.Context, r *run.Run, publish func(*record.Exec)) {
	shells := findShells(r.Options.Shells)
	result := timeStarts(ctx, r, environments.Read(r.Inputs), append([]program{{name: "podtriage", path: ownPath()}}, shells...),
		r.Progress)
	result.NoShell = len(shells) == 0
	publish(result)
}

func timeStarts(ctx context.Context, r *run.Run, sources []environments.Source, programs []program, progress func(float64)) *record.Exec {
	result := &record.Exec{}
	if r.App != nil {
		result.AppObstacle = sources[1].Obstacle
	}
	sources = sourcesToTime(sources)
	largest := 0
	for _, s := range sources {
		size := s.Size()
		result.Environments = append(result.Environments, record.TimedEnvironment{Origin: s.Origin, EnvSize: size})
		largest = max(largest, servicelinks.ExecBytes(size.Variables, size.Bytes))
	}
	if free, known := freeMemory(r.Inputs); known && free < memoryForChild(largest) {
		result.FreeMemoryBytes = &free
		return result
	}

	trials, cases := planTrials(programs, sources)
	budgeted, cancel := context.WithTimeout(ctx, wallBudget)
	defer cancel()
	result.SpentCPUMs = run.Millis(exectime.Run(budgeted, cases, budgetFor(r, sources), progress))
	for _, t := range trials {
		t.timing.Full = t.summarize(t.full)
		t.timing.WithoutLinks = t.summarize(t.withoutLinks)
		t.timing.Minimal = t.summarize(t.minimal)
		result.Timings = append(result.Timings, t.timing)
	}
	return result
}

// sourcesToTime picks the environments to time. It skips one that cannot be read, and the app's if it is about the size
// of ours. Ours comes last, as the others matter more when the budget is short.
func sourcesToTime(sources []environments.Source) []environments.Source {
	alike := func(a, b, slack int) bool { return max(a, b)-min(a, b) <= slack+min(a, b)/20 }
	ours := sources[0].Size()
	var timed []environments.Source
	for _, s := range sources[1:] {
		size := s.Size()
		likeOurs := alike(size.Variables, ours.Variables, 20) && alike(size.LinkVariables, ours.LinkVariables, 20) &&
			alike(size.Bytes, ours.Bytes, 4<<10)
		if s.Obstacle == "" && (s.Origin == record.OriginFile || !likeOurs) {
			timed = append(timed, s)
		}
	}
	return append(timed, sources[0])
}

// findShells returns the shells that the user named. By default these are bash and sh, or only bash if sh is the same file.
func findShells(named []string) []program {
	names := named
	if len(named) == 0 {
		names = []string{"bash", "sh"}
	}
	var shells []program
	for _, name := range names {
		path, err := exec.LookPath(name)
		shell := program{name: safetext.Escape(name), path: path, shell: true}
		repeats := slices.ContainsFunc(shells, func(p program) bool {
			return p.name == shell.name || (len(named) == 0 && sameFile(p.path, path))
		})
		if err == nil && !repeats {
			shells = append(shells, shell)
		}
	}
	return shells
}

// file is the shell's path with links resolved, which shows whether sh is dash, bash or busybox.
func (p program) file() string {
	if !p.shell {
		return ""
	}
	target, _ := filepath.EvalSymlinks(p.path)
	return safetext.Escape(target)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func ownPath() string {
	const link = "/proc/self/exe" // works even when the file has been deleted
	if _, err := os.Stat(link); err == nil {
		return link
	}
	path, _ := exec.LookPath(os.Args[0])
	return path
}

// planTrials plans every program under every environment. The cases with a full environment come first, since they
// decide the verdicts.
func planTrials(programs []program, sources []environments.Source) ([]trial, []*exectime.Case) {
	full := make([][]string, len(sources))
	trimmed := make([][]string, len(sources))
	for i, s := range sources {
		full[i], trimmed[i] = forChild(s)
	}
	var trials []trial
	var first, later []*exectime.Case
	for _, p := range programs {
		starts := make([]trial, len(sources)) // a pipeline comes after the bare start of its shell
		for _, workload := range p.workloads() {
			newCase := func(list *[]*exectime.Case, env []string, after *exectime.Case) *exectime.Case {
				startCase := &exectime.Case{Path: p.path, Args: p.args(workload), Env: env, Cheap: !p.shell, After: after}
				*list = append(*list, startCase)
				return startCase
			}
			minimal := newCase(&later, []string{"PATH=" + os.Getenv("PATH")}, starts[0].minimal)
			for i, s := range sources {
				timing := record.ExecTiming{Workload: workload, Program: p.name, File: p.file(), Origin: s.Origin}
				t := trial{timing: timing, source: s, minimal: minimal}
				t.full = newCase(&first, full[i], starts[i].full)
				t.withoutLinks = t.full
				if len(trimmed[i]) < len(full[i]) {
					t.withoutLinks = newCase(&later, trimmed[i], starts[i].withoutLinks)
				}
				trials, starts[i] = append(trials, t), t
			}
		}
	}
	return trials, append(first, later...)
}

func (p program) workloads() []record.Workload {
	if p.shell {
		return []record.Workload{record.WorkloadShell, record.WorkloadPipeline}
	}
	return []record.Workload{record.WorkloadExecve}
}

func (p program) args(workload record.Workload) []string {
	if workload == record.WorkloadExecve {
		return []string{noop.Name}
	}
	args := []string{filepath.Base(p.path)}
	// These read start-up files even for -c.
	switch args[0] {
	case "zsh", "csh", "tcsh":
		args = append(args, "-f")
	case "fish":
		args = append(args, "--no-config")
	case "busybox":
		args = append(args, "sh")
	}
	if workload == record.WorkloadPipeline {
		return append(args, "-c", pipelineScript)
	}
	return append(args, "-c", "exit")
}

func (t trial) summarize(startCase *exectime.Case) record.StartTimes {
	if errors.Is(startCase.Err, syscall.E2BIG) {
		if t.source.Origin == record.OriginApp && servicelinks.ExecLimit(t.source.StackLimit) > ownExecLimit() {
			return record.StartTimes{Failure: "it needs the app's stack limit, which is larger than ours"}
		}
		return record.StartTimes{TooBig: true}
	}
	if startCase.Err != nil {
		return record.StartTimes{Failure: safetext.Escape(startCase.Err.Error())}
	}
	var times record.StartTimes
	var cpu, distances []float64
	for _, sample := range startCase.Samples {
		wall := sample.Wall
		if t.timing.Workload == record.WorkloadExecve {
			wall = sample.Execve
		}
		times.SamplesMs = append(times.SamplesMs, run.Millis(wall))
		cpu = append(cpu, run.Millis(sample.CPU))
		times.LowerBound = sample.Stopped
	}
	times.WallMs, times.CPUMs = median(times.SamplesMs), median(cpu)
	for _, wall := range times.SamplesMs {
		distances = append(distances, math.Round(math.Abs(wall-times.WallMs)*1000)/1000)
	}
	times.SpreadMs = median(distances)
	return times
}

func ownExecLimit() int {
	stack := syscall.Rlimit{Cur: servicelinks.DefaultStackBytes}
	_ = syscall.Getrlimit(syscall.RLIMIT_STACK, &stack)
	return servicelinks.ExecLimit(stack.Cur)
}

// median takes the lower of two middle values, as noise only ever adds time.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[(len(values)-1)/2]
}

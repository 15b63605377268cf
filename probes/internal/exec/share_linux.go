package exec

import (
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/exec/exectime"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/environments"
	"podtriage/probes/record"
)

// mostNeeded is enough CPU to show the cost of any environment. A shell that needs more is killed.
const mostNeeded = time.Second

// Crowds reports whether timing the starts needs more CPU than the pod has to spare, as with thousands of variables
// under a small limit. That would distort the app's figures, so nothing may sample the app meanwhile.
func Crowds(r *run.Run) bool {
	env := r.Snapshot().Env
	if env == nil {
		return r.Pace != nil // the size is not known yet
	}
	var most record.EnvSize
	for _, source := range env.Sources {
		most = larger(most, source.EnvSize)
	}
	return coresFor(most) > r.Pace.Cores()
}

func larger(a, b record.EnvSize) record.EnvSize {
	return record.EnvSize{Variables: max(a.Variables, b.Variables), Bytes: max(a.Bytes, b.Bytes)}
}

// coresFor estimates the CPU cores needed to time each case once within wallBudget, on a slow machine. A shell's start
// time grows with the square of the number of variables.
func coresFor(size record.EnvSize) float64 {
	const (
		smallCases  = 80 * time.Millisecond
		perThousand = 30 * time.Millisecond // times the square of the thousands of variables
		perMiB      = 100 * time.Millisecond
	)
	thousands := float64(size.Variables) / 1000
	needed := float64(smallCases) + thousands*thousands*float64(perThousand) + float64(size.Bytes)/(1<<20)*float64(perMiB)
	return min(needed, float64(mostNeeded)) / float64(wallBudget)
}

// budgetFor says how often and how fast to start children under these environments.
func budgetFor(r *run.Run, sources []environments.Source) exectime.Budget {
	var most record.EnvSize
	for _, s := range sources {
		most = larger(most, s.Size())
	}
	budget := exectime.Budget{CPU: cpuBudget, Rounds: method.StartRounds, LeastCores: coresFor(most)}
	if !r.Named && most.Variables <= exectime.SmallEnvironment {
		budget.Rounds = method.QuickStartRounds
		budget.Quick = true
	}
	if budget.LeastCores <= r.Pace.Cores() {
		budget.Pace = r.Pace
	}
	return budget
}

// Package environment has the thresholds on an environment's size, and its cost to each process start.
package environment

import (
	"podtriage/checks/report"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

const (
	// VariablesInfo follows bash, which takes about 10 ms to import 1,000 variables and 35 ms for 2,000.
	// From there its time grows with the square.
	VariablesInfo = 500
	// VariablesWarning is where each start of a shell is slow enough to notice.
	VariablesWarning = 2000
	// LinksOffFix is the one remedy for all that links cause.
	LinksOffFix = "Set enableServiceLinks: false in the pod's spec, unless the app reads *_SERVICE_HOST variables " +
		"or its spec has $(VAR) references to them. KUBERNETES_SERVICE_HOST stays."
)

const (
	// ExecLimitWarning is half of the limit: past it, a namespace that doubles stops every pod in it from starting.
	ExecLimitWarning = 0.5
	// ExecLimitCritical is the share of the limit at which a few more Services stop new pods.
	ExecLimitCritical = 0.9
)

// VariablesStatus judges a number of variables.
func VariablesStatus(count int) report.Status {
	switch {
	case count >= VariablesWarning:
		return report.Warning
	case count >= VariablesInfo:
		return report.Info
	}
	return report.OK
}

// ExecLimitStatus judges how much of the exec limit an environment takes.
func ExecLimitStatus(usedBytes, limitBytes int) report.Status {
	switch share := float64(usedBytes) / float64(limitBytes); {
	case share >= ExecLimitCritical:
		return report.Critical
	case share >= ExecLimitWarning:
		return report.Warning
	}
	return report.OK
}

// LinksAgainstLimit gives what a namespace's links take of the exec limit, and that limit under the usual stack.
func LinksAgainstLimit(links record.ManifestNamespace) (used, limit int) {
	return servicelinks.ExecBytes(links.LinkVariables, links.Bytes), servicelinks.ExecLimit(servicelinks.DefaultStackBytes)
}

// WasTimed reports whether the program was started at least once.
func WasTimed(times record.StartTimes) bool { return len(times.SamplesMs) > 0 }

// StartCost leaves out waiting for a CPU, which a limit or a neighbour causes and the environment does not.
func StartCost(times record.StartTimes) float64 { return min(times.WallMs, times.CPUMs) }

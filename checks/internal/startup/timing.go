package startup

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// cpuThresholds are the milliseconds of CPU that the environment must add to one start, for each status.
type cpuThresholds struct{ info, warning, critical float64 }

// shellThresholds: a script of ten shells loses a whole 1 s probe timeout at the critical level.
func shellThresholds() cpuThresholds { return cpuThresholds{info: 5, warning: 25, critical: 100} }

// execveThresholds are lower, since every process pays for execve.
func execveThresholds() cpuThresholds { return cpuThresholds{info: 2, warning: 15, critical: 100} }

func evaluateShells(s *record.Snapshot) []report.Result {
	if s.Exec != nil && s.Exec.NoShell {
		return []report.Result{noShellResult(s)}
	}
	results := judgeTimings(s, record.WorkloadShell, "shell")
	// In a full run env.service-links says this; here nothing else would.
	if s.Exec != nil && s.Env == nil && s.Exec.AppObstacle != "" && s.Request.Named(record.SensorExec) {
		unread := unreadEnvironment(s, s.Exec.AppObstacle)
		unread.Subject = "shell (app)"
		results = append(results, unread)
	}
	return results
}

func noShellResult(s *record.Snapshot) report.Result {
	if s.App != nil && s.App.NoShell {
		return report.Result{Subject: "shell", Status: report.Skipped, Summary: "Neither the app nor this container has a shell to time"}
	}
	return report.Result{
		Subject: "shell", Status: report.Unknown, Summary: "No shell was timed: PATH has neither bash nor sh",
		Fix: "Name one with --shell PATH, or run podtriage's image, which holds bash.",
	}
}

// judgeTimings judges the starts of one workload. untimed is the subject to use if no child was started.
func judgeTimings(s *record.Snapshot, workload record.Workload, untimed string) []report.Result {
	if s.Exec == nil {
		return nil
	}
	if free := s.Exec.FreeMemoryBytes; free != nil {
		return []report.Result{{
			Subject: untimed, Status: report.Unknown, Unexamined: s.Request.Named(record.SensorExec),
			Summary:  fmt.Sprintf("Not timed: only %s of memory is left under the pod's limit", human.Bytes(*free)),
			Evidence: []string{"One more process could get the app killed."},
			Fix:      advice.Step(s, "Run this in a replica with more room, or after raising the limit", advice.Here.Run("exec")),
		}}
	}
	var results []report.Result
	for _, timing := range s.Exec.Timings {
		if timing.Workload == workload {
			results = append(results, newTimedStart(s, timing).judge())
		}
	}
	return results
}

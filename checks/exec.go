package checks

import (
	"fmt"
	"slices"

	"podtriage/internal/human"
	"podtriage/probes/record"
)

// execLevels are the milliseconds of CPU that the environment must add to one start.
type execLevels struct{ info, warning, critical float64 }

// shellLevels: a script of ten shells loses a whole 1 s probe timeout at the critical level.
func shellLevels() execLevels { return execLevels{info: 5, warning: 25, critical: 100} }

// execveLevels are lower, since every process pays for execve.
func execveLevels() execLevels { return execLevels{info: 2, warning: 15, critical: 100} }

func execChecks() []Check {
	const (
		subject = `the program; with " (app)" or " (file)" after it under a stand-in for that environment`
		method  = "Each start is timed with the full environment, without the links and with PATH alone: interleaved, " +
			"after a warm-up, up to 9 times, or once if it takes over 200 ms. One child runs at a time, and all " +
			"together get under 2 s of CPU; a child stopped at that budget gives a lower bound. " +
			"Start-up hooks such as BASH_ENV, and the values of the app's variables, are replaced by filler of the same size."
	)
	verdicts := func(levels execLevels) string {
		return fmt.Sprintf(`Judged by the CPU time that a large environment adds, so a CPU limit raises no alarm: info from %g ms, `+
			`warning from %g ms, critical from %g ms or on "argument list too long". Unknown when the pod is short of memory.`,
			levels.info, levels.warning, levels.critical)
	}
	figures := []FigureDoc{
		{"full_ms", "median wall time with the full environment"}, {"without_links_ms", "the same without Service links"},
		{"minimal_ms", "the same with PATH alone"}, {"full_cpu_ms", "the child's median CPU time with the full environment"},
		{"without_links_cpu_ms", "the same without Service links"}, {"minimal_cpu_ms", "the same with PATH alone"},
		{"full_spread_ms", "median distance of the samples from full_ms"}, {"samples", "starts behind full_ms"},
		{"lower_bound", "1 when the child was stopped, so that full_ms is too low"},
	}
	return []Check{{
		ID: "exec.shell", Title: "Time to start a shell", Subject: subject,
		Doc: "A shell imports its environment at each start, in a time that grows with the square of the number of variables. " +
			"Scripts, shell probes and kubectl exec all pay it. This times SHELL -c exit, and a pipeline of builtins, " +
			"for bash and sh from PATH or for --shell.\n\n" + method,
		Verdicts: verdicts(shellLevels()) + " At most a warning when the app is known to have no shell.",
		Figures: append(slices.Clone(figures),
			FigureDoc{"pipeline_full_ms", "a start and one pipeline, with the full environment"},
			FigureDoc{"pipeline_without_links_ms", "the same without Service links"},
			FigureDoc{"pipeline_minimal_ms", "the same with PATH alone"}),
		evaluate: evaluateShells,
	}, {
		ID: "exec.execve", Title: "Time of the execve call", Subject: subject,
		Doc: "The kernel copies the environment into every new process. This times fork and execve of podtriage itself, " +
			"up to the moment when the new program has replaced the old.\n\n" + method,
		Verdicts: verdicts(execveLevels()),
		Figures:  figures,
		evaluate: func(s *record.Snapshot) []Result { return judgeTimings(s, record.WorkloadExecve, "podtriage") },
	}}
}

func evaluateShells(s *record.Snapshot) []Result {
	if s.Exec != nil && s.Exec.NoShell {
		return []Result{noShellResult(s)}
	}
	results := judgeTimings(s, record.WorkloadShell, "shell")
	// In a full run env.service-links says this; here nothing else would.
	if s.Exec != nil && s.Env == nil && s.Exec.AppObstacle != "" && s.Request.Named(record.ProbeExec) {
		unread := unreadEnvironment(s, s.Exec.AppObstacle)
		unread.Subject = "shell (app)"
		results = append(results, unread)
	}
	return results
}

func noShellResult(s *record.Snapshot) Result {
	if s.App != nil && s.App.NoShell {
		return Result{Subject: "shell", Status: Skipped, Summary: "Neither the app nor this container has a shell to time"}
	}
	return Result{
		Subject: "shell", Status: Unknown, Summary: "No shell was timed: PATH has neither bash nor sh",
		Fix: "Name one with --shell PATH, or run podtriage's image, which holds bash.",
	}
}

// judgeTimings gives the subject untimed when the probe started no child at all.
func judgeTimings(s *record.Snapshot, workload record.Workload, untimed string) []Result {
	if s.Exec == nil {
		return nil
	}
	if free := s.Exec.FreeMemoryBytes; free != nil {
		return []Result{{
			Subject: untimed, Status: Unknown, Unexamined: s.Request.Named(record.ProbeExec),
			Summary:  fmt.Sprintf("Not timed: only %s of memory is left under the pod's limit", human.Bytes(*free)),
			Evidence: []string{"One more process could get the app killed."},
			Fix:      "Run this in a replica with more room, or after raising the limit:" + commandLine(rerunCommand(s, "exec")),
		}}
	}
	var results []Result
	for _, timing := range s.Exec.Timings {
		if timing.Workload == workload {
			results = append(results, newExecCase(s, timing).judge())
		}
	}
	return results
}

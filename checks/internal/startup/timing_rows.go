package startup

import (
	"fmt"
	"slices"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/method"
	"podtriage/probes/record"
)

func timingRows() []catalog.Row {
	const subject = `the program; with " (app)" or " (file)" after it under a stand-in for that environment`
	timing := fmt.Sprintf("Each start is timed with the full environment, without the links and with PATH alone: interleaved, "+
		"after a warm-up, up to %d times, or once if it takes over %s. One child runs at a time, and all "+
		"together get under %s of CPU; a child stopped at that budget gives a lower bound. "+
		"Start-up hooks such as BASH_ENV, and the values of the app's variables, are replaced by filler of the same size.",
		method.StartRounds, phrase.Duration(method.SingleStartAbove), phrase.Duration(method.StartsCPU))
	verdicts := func(levels cpuThresholds) string {
		return fmt.Sprintf(`Judged by the CPU time that a large environment adds, so a CPU limit raises no alarm: info from %g ms, `+
			`warning from %g ms, critical from %g ms or on "argument list too long". Unknown when the pod is short of memory.`,
			levels.info, levels.warning, levels.critical)
	}
	figures := []report.FigureDoc{
		{
			Name: "full_ms", Kind: report.Time, Of: "samples", Spread: "full_spread_ms",
			Meaning: "median wall time with the full environment",
		},
		{Name: "without_links_ms", Kind: report.Time, Meaning: "the same without Service links"},
		{Name: "minimal_ms", Kind: report.Time, Meaning: "the same with PATH alone"},
		{Name: "full_cpu_ms", Kind: report.Time, Worse: report.Higher, Meaning: "the child's median CPU time with the full environment"},
		{Name: "without_links_cpu_ms", Kind: report.Time, Meaning: "the same without Service links"},
		{Name: "minimal_cpu_ms", Kind: report.Time, Meaning: "the same with PATH alone"},
		{Name: "full_spread_ms", Kind: report.Time, Noise: report.Incidental, Meaning: "median distance of the samples from full_ms"},
		{Name: "samples", Kind: report.Level, Noise: report.Incidental, Meaning: "starts behind full_ms"},
		{
			Name: "lower_bound", Kind: report.Level, Noise: report.Incidental,
			Meaning: "1 when the child was stopped, so that full_ms is too low",
		},
	}
	return []catalog.Row{{
		Check: report.Check{
			ID: id.ExecShell, Title: "Time to start a shell", Subject: subject,
			Cause: report.CauseServiceLinks, Topic: "slow shells",
			Sensor: record.SensorExec, Panel: display.Exec, Picture: display.ShellStarts, Demo: "links", Subjects: subjects,
			Doc: "A shell imports its environment at each start, in a time that grows with the square of the number of variables. " +
				"Scripts, shell probes and kubectl exec all pay it. This times SHELL -c exit, and a pipeline of builtins, " +
				"for bash and sh from PATH or for --shell.\n\n" + timing,
			Verdicts: verdicts(shellThresholds()) + " At most a warning when the app is known to have no shell.",
			Figures: append(slices.Clone(figures),
				report.FigureDoc{
					Name: "pipeline_full_ms", Kind: report.Time, Meaning: "a start and one pipeline, with the full environment",
				},
				report.FigureDoc{Name: "pipeline_without_links_ms", Kind: report.Time, Meaning: "the same without Service links"},
				report.FigureDoc{Name: "pipeline_minimal_ms", Kind: report.Time, Meaning: "the same with PATH alone"}),
		},
		Evaluate: evaluateShells,
	}, {
		Check: report.Check{
			ID: id.ExecExecve, Title: "Time of the execve call", Subject: subject,
			Cause: report.CauseServiceLinks, Topic: "slow shells",
			Sensor: record.SensorExec, Panel: display.Exec, Picture: display.ExecveStarts, Subjects: subjects,
			Doc: "The kernel copies the environment into every new process. This times fork and execve of podtriage itself, " +
				"up to the moment when the new program has replaced the old.\n\n" + timing,
			Verdicts: verdicts(execveThresholds()),
			Figures:  figures,
		},
		Evaluate: func(s *record.Snapshot) []report.Result { return judgeTimings(s, record.WorkloadExecve, "podtriage") },
	}}
}

func subjects(s *record.Snapshot) []string {
	if s.Exec == nil {
		return nil
	}
	var all []string
	for _, timing := range s.Exec.Timings {
		all = append(all, subjectOf(timing))
	}
	return all
}

func subjectOf(timing record.ExecTiming) string {
	if timing.Origin == record.OriginSelf {
		return timing.Program
	}
	return timing.Program + " (" + string(timing.Origin) + ")"
}

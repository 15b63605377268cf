package kubelet

import (
	"fmt"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/execprobe"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/method"
	"podtriage/probes/record"
)

func execProbeRows() []catalog.Row {
	const subject = `the masked command; " #2" and so on for further probes with the same one`
	return []catalog.Row{{
		Check: report.Check{
			ID: id.ProbesExec, Title: "What exec probes cost", Subject: subject + `; "pod" when there is none`,
			Cause: report.CauseExecProbe, Topic: "exec probes",
			Sensor: record.SensorExecProbes, Panel: display.ExecProbes, Discovers: true, Demo: "exec-probe", Subjects: execprobe.Subjects,
			Doc: fmt.Sprintf("For each run of an exec probe the node's runtime starts a process in the container. "+
				"That costs the node far more "+
				"than an HTTP probe, and the command's own work counts against the container's limits.\n\n"+
				"podtriage polls the app's PID namespace for processes that enter from outside, follows each with its children, and "+
				"groups the runs by command and rhythm. It never runs the command. A period needs %d runs, or --pod-file, which "+
				"also names each probe. The node's cost cannot be seen from a pod: it is an estimate from the rate.",
				method.RunsForPeriod),
			Verdicts: fmt.Sprintf("Warning for a period under %d s, "+
				"or for a command of %d ms of CPU or more that takes %.0f%% of a core or %.0f%% of "+
				"the container's limit; the runtime's own work counts too when it takes %d ms a run. "+
				"Otherwise info. Unknown for runs with no period, "+
				"for a declared probe that was not seen (info if it is too rare for a default run), and "+
				"without --target or with hostPID. When nothing ran: ok after %d s or with a pod file that has no exec probe, "+
				"info after %d s or if a few "+
				"processes ended unseen, and unknown if the watch was shorter or many did.",
				fastProbeS, execprobe.CheapMs, execprobe.HeavyCores*100, execprobe.HeavyLimitShare*100,
				execprobe.SlowSetupMs, thoroughWatchS, tooShortWatchS),
			Figures: []report.FigureDoc{
				{Name: "runs", Kind: report.Count, Noise: report.Incidental, Meaning: "the runs seen"},
				{Name: "period_s", Kind: report.Time, Meaning: "the time from one start to the next, when it is known"},
				{Name: "wall_ms", Kind: report.Time, Meaning: "the median time of a run, from the command's execve"},
				{
					Name: "cpu_ms", Kind: report.Time, Worse: report.Higher,
					Meaning: "the median CPU time of a run, with all of its children",
				},
				{Name: "peak_bytes", Kind: report.Level, Meaning: "the most resident memory of a run, with all of its children"},
				{
					Name: "cpu_limit_share", Kind: report.Share,
					Meaning: "the share of the container's CPU limit that the probe takes, when the limit is known",
				},
				{Name: "estimated_node_cores", Kind: report.Share, Meaning: "an estimate of the node's CPU for starting the runs"},
				{Name: "watched_s", Kind: report.Time, Noise: report.Incidental, Meaning: "how long the watch lasted"},
			},
		},
		Evaluate: evaluateExecProbes,
	}, {
		Check: report.Check{
			ID: id.ProbesTimeout, Title: "Exec probes near their timeout", Subject: subject,
			Cause: report.CauseFailingProbe, Topic: "probe timeouts",
			Sensor: record.SensorExecProbes, Panel: display.ExecProbes, Discovers: true, Subjects: execprobe.Subjects,
			Doc: "A probe that passes its timeout fails, however healthy the app: the pod leaves its Services, or the container is " +
				"restarted. The default timeout is 1 s, and only --pod-file tells the real one.\n\n" +
				"podtriage shares the pod's CPU limit, so time in which it was held up as well is not counted against a probe, " +
				"unless the probe's own CPU time explains it.",
			Verdicts: fmt.Sprintf("Critical when as many runs in a row as the failure threshold reached the timeout, "+
				"or when every run of a liveness or "+
				"readiness probe did, and there were %d or more; on GKE, only if the container is also unready or has restarted. "+
				"Warning when the median run takes %.0f%% of it, or any run %.0f%%. "+
				"Unknown when that holds only for the default timeout, with no pod file, or only "+
				"while the whole pod was held up.", alwaysTimingOut, nearTimeoutUsually*100, nearTimeoutOnce*100),
			Figures: []report.FigureDoc{
				{Name: "runs", Kind: report.Count, Noise: report.Incidental, Meaning: "the runs seen"},
				{Name: "period_s", Kind: report.Time, Meaning: "the time from one start to the next"},
				{Name: "wall_ms", Kind: report.Time, Meaning: "the median time of a run"},
				{Name: "cpu_ms", Kind: report.Time, Worse: report.Higher, Meaning: "the median CPU time of a run"},
				{Name: "max_wall_ms", Kind: report.Time, Noise: report.Incidental, Meaning: "the longest run"},
				{Name: "timeout_s", Kind: report.Time, Noise: report.Exact, Meaning: "the probe's timeout, with --pod-file"},
				{
					Name: "timed_out", Kind: report.OutOf, Of: "runs",
					Worse: report.Higher, Noise: report.FewTries, Meaning: "the runs that reached it",
				},
			},
		},
		Evaluate: evaluateProbeTimeouts,
	}}
}

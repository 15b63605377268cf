// Package cpu judges whether the app gets the CPU that it asks for, under its limit and on its node.
package cpu

import (
	"fmt"

	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/probes/record"
)

// Rows lists this package's checks.
func Rows(pod *budget.Pod) []catalog.Row {
	return []catalog.Row{throttlingCheck(pod), contentionRow(pod), ownCPURow(pod)}
}

func throttlingCheck(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppCPUThrottling, Title: "CPU throttling", Subject: "app",
			Cause: report.CauseCPULimit, Topic: "CPU limit",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.CPU, Window: vitals.SecondsWatched,
			Doc: "A container that uses up its CPU limit is stopped until the next 100 ms period, so requests stall " +
				"while its average use looks modest. The counters of the app's own cgroup are read at the start and the " +
				"end of the watch.\n\n" +
				"Reading them needs the app's UID and GID. Without, the time that the app's threads wait in the run queue stands in, " +
				"which cannot tell a limit from a busy node.",
			Verdicts: fmt.Sprintf("Critical when %s of the periods are throttled, at least %g a second; "+
				"a warning at %s and %g a second; info at %s. "+
				"Each needs %d throttled periods or more. "+
				"It is a finding too when it holds slow requests' time. "+
				"Also a warning when the pod's limit holds the app back for %s of the watch (critical at %s), or, with no cgroup to read, "+
				"when it waits that long in the run queue. Unknown when podtriage's own use of the CPU may be the cause.",
				phrase.Percent(throttledCriticalShare), throttledCriticalPerSecond, phrase.Percent(throttledWarnShare),
				throttledWarnPerSecond, phrase.Percent(throttledInfoShare), minThrottledPeriods, phrase.Percent(starvedShare),
				phrase.Percent(stoppedShare)),
			Figures: []report.FigureDoc{
				{
					Name: "periods", Kind: report.Count, Noise: report.Incidental,
					Meaning: "periods of the watch in which the app wanted to run",
				},
				{
					Name: "throttled_periods", Kind: report.OutOf, Of: "periods", Worse: report.Higher,
					Meaning: "those in which it was stopped",
				},
				{Name: "throttled_ms", Kind: report.TimeSpent, Meaning: "the time stopped, summed over CPUs"},
				{
					Name: "held_back_ms", Kind: report.TimeSpent,
					Meaning: "the time stopped by the pod's limit too, where that is the finding",
				},
				{
					Name: "used_cores", Kind: report.Share,
					Meaning: "the average use of the app's container or limited cgroup; failing that, of its process and children",
				},
				{Name: "limit_cores", Kind: report.Level, Noise: report.Exact, Meaning: "its limit"},
				{Name: "run_queue_ms", Kind: report.TimeSpent, Meaning: "the time that its threads, in sum, waited for a CPU"},
			},
		},
		Evaluate: vitals.OfProcess("whether %s is throttled", func(s *record.Snapshot, v *record.Vitals) report.Result {
			return judgeThrottling(s, v, pod.Of(s))
		}),
	}
}

func contentionRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppCPUContention, Title: "Waiting for a busy node", Subject: "app",
			Cause: report.CauseCPUContention, Topic: "busy node", Picture: display.NodeLoad,
			Sensor: record.SensorApp, Panel: display.App, Window: vitals.SecondsWatched,
			Doc: "A busy node shares its CPUs out by the containers' requests, " +
				"so an app with a small one waits though it is far below its limit.\n\n" +
				"The time that its threads are ready and not running is set beside its throttling, " +
				"and beside the load on the CPUs that it may use.",
			Verdicts: fmt.Sprintf("%s The app's CPUs must be %s busy. "+
				"An app that listens on no socket must wait for %s of a thread, and %d times as long as it runs. Info from %s of a thread.",
				budget.Verdict, phrase.Percent(busyNode), phrase.Percent(usage.MostOfAThread),
				starvedJob, phrase.Percent(usage.NotableWait)),
			Figures: []report.FigureDoc{
				{
					Name: "waiting", Kind: report.Share, Worse: report.Higher,
					Meaning: "the mean number of threads that were ready and not running",
				},
				{Name: "node_busy", Kind: report.Share, Noise: report.Incidental, Meaning: "the load on the CPUs that the app may use"},
			},
		},
		Evaluate: usage.CheckRate(pod, "whether %s waits for a busy node", judgeContention),
	}
}

func ownCPURow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppOwnCPU, Title: "The app's own computing", Subject: "app",
			Cause: report.CauseOwnCPU, Topic: "heavy computing",
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "A request can be slow with all the CPU that it asks for: a hash, a regular expression, a large JSON document. " +
				"The time that the app's threads and child processes ran is set beside the requests that were in progress then. " +
				"What they compute when there is no request is background work, and is left out.",
			Verdicts: budget.Verdict + " Where requests queue behind one busy thread, " + id.AppThreads + " tells it.",
			Figures: []report.FigureDoc{
				{Name: "cpu_per_request_ms", Kind: report.Time, Meaning: "all of the container's CPU time, over its requests"},
			},
		},
		Evaluate: usage.CheckRate(pod, "how much %s computes", judgeOwnCPU),
	}
}

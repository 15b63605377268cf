// Package locks judges what holds up the app's threads: locks, sleeps, a full log pipe, or one busy thread.
package locks

import (
	"fmt"

	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// Rows lists this package's checks.
func Rows(pod *budget.Pod) []catalog.Row {
	return []catalog.Row{threadsRow(pod), sleepRow(pod), databaseRow(pod)}
}

func threadsRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppThreads, Title: "What the threads wait for", Subject: "app",
			Cause: report.CauseLock, Topic: "locks in the app", Picture: display.Threads, Demo: "log-pipe",
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "The threads of the app's container are sampled up to 20 times a second, from stat, schedstat and wchan. " +
				"That shows which run, and which wait " +
				"for a CPU, a disk, a full pipe, a file lock or each other. What they sleep on needs the app's UID and GID.\n\n" +
				"Idle pools wait in a futex just as deadlocked threads do, so the threads are judged together with the requests. " +
				"Go parks goroutines and not threads, so its deadlocks show in the requests alone.",
			Verdicts: fmt.Sprintf("Of a full pipe, a lock, and one thread that is %s busy while requests queue, the largest is judged. %s "+
				"Time on a lock goes to whatever its holder does, and stays a lock only if that gets nowhere. "+
				"A warning too when a write to the app's output blocks for %s. "+
				"Unknown when slow requests are not placed and the waits cannot be read.",
				phrase.Percent(waits.Saturated), budget.Verdict, human.Millis(blockedPipeMS)),
			Figures: []report.FigureDoc{
				{Name: "threads", Kind: report.Level, Meaning: "the most threads at once"},
				{Name: "running", Kind: report.Share, Meaning: "the mean number on a CPU"},
				{Name: "waiting_for_cpu", Kind: report.Share, Meaning: "the mean number that were ready and not running"},
				{Name: "in_disk", Kind: report.Share, Worse: report.Higher, Meaning: "the mean number in uninterruptible sleep"},
				{Name: "in_pipe_write", Kind: report.Share, Worse: report.Higher, Meaning: "the mean number writing to a full pipe"},
			},
		},
		Evaluate: usage.CheckRate(pod, "what %s's threads do", judgeThreads),
	}
}

func sleepRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppSleep, Title: "Sleeps inside a request", Subject: "app", Cause: report.CauseSleep, Topic: "sleeps",
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "A back-off, a rate limiter or a polling loop holds a request while its thread sleeps. " +
				"Threads that sleep all the time, or when there is no request, are timers and are left out.\n\n" +
				"The kernel shows a sleep only where the runtime asks it for one, as C, PHP and Python from 3.11 do. " +
				"For others it takes their stacks.",
			Verdicts: budget.Verdict + " Where requests queue for workers that all sleep, " + id.AppRequests + " tells it.",
			Figures: []report.FigureDoc{
				{Name: "sleeping", Kind: report.Share, Meaning: "the mean number of threads in a timed sleep"},
			},
		},
		Evaluate: usage.CheckRate(pod, "whether %s sleeps", judgeSleep),
	}
}

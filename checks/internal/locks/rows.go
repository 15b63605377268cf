// Package locks judges what holds up the app's threads: locks, a full log pipe, or one busy thread.
package locks

import (
	"fmt"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// Rows lists this package's checks.
func Rows() []catalog.Row {
	return []catalog.Row{threadsRow(), databaseRow()}
}

func threadsRow() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppThreads, Title: "What the threads wait for", Subject: "app",
			Cause: report.CauseLock, Topic: "locks in the app", Picture: display.Threads, Demo: "log-pipe",
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "The threads of the app's container are sampled up to 20 times a second, from stat, schedstat and wchan. That shows which run, and which wait " +
				"for a CPU, a disk, a full pipe, a file lock or each other. What they sleep on needs the app's UID and GID.\n\n" +
				"Idle pools wait in a futex just as deadlocked threads do, so the threads are judged together with the requests. " +
				"Go parks goroutines and not threads, so its deadlocks show in the requests alone.",
			Verdicts: fmt.Sprintf("A warning when a write to the app's output blocks for %s. Otherwise only when requests suffer: for %s of a thread at "+
				"a full pipe or a file lock; for one thread that is %s busy; or for threads that wait for each other. "+
				"Critical when %s is. Unknown when requests suffer and the waits cannot be read.",
				human.Millis(blockedPipeMS), phrase.Percent(heldThread), phrase.Percent(waits.Saturated), id.AppRequests),
			Figures: []report.FigureDoc{
				{Name: "threads", Kind: report.Level, Meaning: "the most threads at once"},
				{Name: "running", Kind: report.Share, Meaning: "the mean number on a CPU"},
				{Name: "waiting_for_cpu", Kind: report.Share, Meaning: "the mean number that were ready and not running"},
				{Name: "in_disk", Kind: report.Share, Worse: report.Higher, Meaning: "the mean number in uninterruptible sleep"},
				{Name: "in_pipe_write", Kind: report.Share, Worse: report.Higher, Meaning: "the mean number writing to a full pipe"},
			},
		},
		Evaluate: vitals.WithWaits(vitals.OfProcess("what %s's threads do", func(s *record.Snapshot, v *record.Vitals) report.Result {
			return vitals.BriefSample(s, judgeThreads(s, v))
		})),
	}
}

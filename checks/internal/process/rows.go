// Package process judges the app's zombies, and its limits on open files and on processes.
package process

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
	"podtriage/internal/human"
	"podtriage/internal/method"
	"podtriage/probes/record"
)

// Rows lists this package's checks.
func Rows(pod *budget.Pod) []catalog.Row {
	return []catalog.Row{zombiesCheck(), fileLimitCheck(), tasksRow(pod)}
}

func zombiesCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppZombies, Title: "Zombie processes", Subject: "app",
			Cause: report.CauseZombies, Topic: "zombies",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.Zombies, Demo: "app", Window: vitals.SecondsWatched,
			Doc: fmt.Sprintf("A process that has exited keeps its ID until its parent reaps it. "+
				"Orphans go to process 1, and most apps never reap those: "+
				"each exec probe that times out can leave one, until the pod cannot fork.\n\n"+
				"A zombie is counted once it has lasted %s. In a pod all processes in sight count; elsewhere, the app's descendants.",
				phrase.Duration(method.SettleTime)),
			Verdicts: fmt.Sprintf("Critical from %s. A warning from %d, or when %d are added during the watch. Info for fewer.",
				human.Count(hordeOfZombies), manyZombies, leakingZombies),
			Figures: []report.FigureDoc{
				{Name: "zombies", Kind: report.Level, Worse: report.Higher, Meaning: "at the end of the watch"},
				{Name: "new_zombies", Kind: report.Count, Worse: report.Higher, Meaning: "of those, the ones added during it"},
			},
		},
		Evaluate: vitals.OfProcess("%s's zombies", judgeZombies),
	}
}

func fileLimitCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppFileLimit, Title: "Open files", Subject: "app",
			Cause: report.CauseFileLimit, Topic: "open files",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.Files,
			Doc: "At its limit of open files a process can neither accept nor connect. " +
				"Of the app's processes, the one nearest to its soft limit is shown.\n\n" +
				"A limit in the hundreds of millions has its own cost: " +
				"a program that closes every possible descriptor before it starts a child, " +
				"or sizes a table by the limit, takes minutes or gigabytes.",
			Verdicts: fmt.Sprintf("Critical at %s of the limit, a warning at %s. Info for a limit above %s.",
				phrase.Percent(filesCriticalShare), phrase.Percent(filesWarnShare), human.Count(hugeFileLimit-1)),
			Figures: []report.FigureDoc{
				{Name: "open_files", Kind: report.Level, Worse: report.Higher, Meaning: "the files open at the end of the watch"},
				{Name: "limit", Kind: report.Level, Noise: report.Exact, Meaning: "the soft limit"},
			},
		},
		Evaluate: vitals.OfProcess("%s's open files", judgeFiles),
	}
}

func tasksRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppProcessLimit, Title: "The limit on processes and threads", Subject: "app",
			Cause: report.CauseProcessLimit, Topic: "process limit", Picture: display.Tasks,
			Sensor: record.SensorApp, Panel: display.App, Window: vitals.SecondsWatched,
			Doc: "At this limit an app can start no thread and no child, and its exec probes fail. " +
				"The cgroup's pids.max and the app's RLIMIT_NPROC are read, and the one that leaves less room is shown.\n\n" +
				"A container cannot see the limit of its pod. It does see the starts that this refuses, " +
				"except on cgroup v2 since Linux 6.11.",
			Verdicts: fmt.Sprintf("Critical for a start that is refused during the watch, or at the limit. "+
				"A warning at %s of it. Info for earlier refusals.", phrase.Percent(tightTasks)),
			Figures: []report.FigureDoc{
				{Name: "tasks", Kind: report.Level, Worse: report.Higher, Meaning: "the most processes and threads seen"},
				{Name: "limit", Kind: report.Level, Noise: report.Exact, Meaning: "their limit, or 0"},
				{
					Name: "refused", Kind: report.Count, Worse: report.Higher,
					Meaning: "starts that a cgroup's limit refused during the watch",
				},
			},
		},
		Evaluate: usage.Check(pod, "%s's limit on processes", judgeTasks),
	}
}

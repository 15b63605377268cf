// Package disk judges how slow and how full the app's volumes are.
package disk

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
	"podtriage/probes/record"
)

// Rows lists this package's checks.
func Rows(pod *budget.Pod) []catalog.Row {
	return []catalog.Row{diskWaitRow(pod), diskSpaceRow(pod)}
}

func diskWaitRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppDiskWait, Title: "Waiting for a disk", Subject: "the mount point, or app",
			Cause: report.CauseDiskSlow, Topic: "disk", Picture: display.DiskWait, Discovers: true,
			Sensor: record.SensorApp, Panel: display.App, Window: vitals.SecondsWatched,
			Doc: "A thread that waits for a disk is in uninterruptible sleep. " +
				"Those are sampled, and on cgroup v2 io.pressure is read too.\n\n" +
				"The kernel does not say which file a thread waits for. " +
				"The volume is picked by the app's open files, its device's own wait, " +
				"and the app's reads and writes on it. That needs the app's UID and GID.",
			Verdicts: fmt.Sprintf("%s A warning too when %s of a thread waits in an app that listens on no socket, "+
				"and for a mount with open files that does not answer for %s; critical if threads wait meanwhile. "+
				"Info from %s of a thread.",
				budget.Verdict, phrase.Percent(usage.MostOfAThread), phrase.Millis(hungMS), phrase.Percent(diskHeld)),
			Figures: []report.FigureDoc{
				{Name: "waiting", Kind: report.Share, Worse: report.Higher, Meaning: "the mean number of threads that waited for a disk"},
			},
		},
		Evaluate: usage.CheckRate(pod, "whether %s waits for a disk", judgeDiskWait),
	}
}

func diskSpaceRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppDiskSpace, Title: "Room on the volumes", Subject: "the mount point, or app",
			Cause: report.CauseDiskFull, Topic: "disk", Picture: display.DiskSpace, Discovers: true,
			Sensor: record.SensorApp, Panel: display.App, Window: vitals.SecondsWatched,
			Doc: "The bytes and inodes left on each mount that the app can write to. That needs the app's UID and GID.\n\n" +
				"A full mount is a fault only if the app writes there. An app whose writes fail may hold no file open, " +
				"so the times of the files nearest the top count too.",
			Verdicts: fmt.Sprintf("Critical when a volume is written to and has at most %s left, and at most %s or %d inodes. "+
				"A warning at %s, and %s or %s inodes. "+
				"A warning too for a full one that was last written to over %d s after the app's start. "+
				"Info for one that is not written to.",
				phrase.Percent(fullShare), human.Bytes(fullBytes), fullInodes, phrase.Percent(tightShare),
				human.Bytes(tightBytes), human.Count(tightInodes), setUpS),
			Figures: []report.FigureDoc{
				{Name: "free_bytes", Kind: report.Level, Worse: report.Lower, Meaning: "what the app may still use"},
				{Name: "free_inodes", Kind: report.Level, Worse: report.Lower, Meaning: "the files that it may still create"},
				{Name: "size_bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "the size of the file system"},
			},
		},
		Evaluate: usage.Check(pod, "how full %s's volumes are", judgeFreeSpace),
	}
}

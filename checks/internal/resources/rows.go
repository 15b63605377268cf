package resources

import (
	"fmt"

	"podtriage/checks/internal/family"
	"podtriage/checks/internal/vitals"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// The IDs of this family's checks.
const (
	IDDiskWait      = "app.disk-wait"
	IDDiskSpace     = "app.disk-space"
	IDPaging        = "app.paging"
	IDCPUContention = "app.cpu-contention"
	IDGC            = "app.gc"
	IDProcessLimit  = "app.process-limit"
)

// Rows lists this family's checks.
func Rows() []family.Row {
	rows := []family.Row{gcRow(), pagingRow(), contentionRow(), diskWaitRow(), diskSpaceRow(), tasksRow()}
	for i := range rows {
		rows[i].Sensor, rows[i].Panel, rows[i].Window = record.SensorApp, display.App, vitals.SecondsWatched
	}
	return rows
}

func diskWaitRow() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDDiskWait, Title: "Waiting for a disk", Subject: "the mount point, or app",
			Cause: report.CauseDiskSlow, Topic: "disk", Picture: display.DiskWait, Discovers: true,
			Doc: "A thread that waits for a disk is in uninterruptible sleep. Those are sampled, and on cgroup v2 io.pressure is read too.\n\n" +
				"The kernel does not say which file a thread waits for. The volume is picked by the app's open files, its device's own wait, " +
				"and the app's reads and writes on it. That needs the app's UID and GID.",
			Verdicts: fmt.Sprintf("A warning when %s of a thread waits while requests suffer or take %s, mostly in that wait; or %s in an app that listens on no socket; info otherwise. "+
				"Also a warning for a mount with open files that does not answer for %s. Critical when the requests are, or threads wait while a mount hangs.",
				family.Percent(diskHeld), family.Millis(feltMS), family.Percent(mostOfAThread), family.Millis(hungMS)),
			Figures: []report.FigureDoc{
				{Name: "waiting", Kind: report.Share, Worse: report.Higher, Meaning: "the mean number of threads that waited for a disk"},
			},
		},
		Evaluate: ofRate("whether the app waits for a disk", judgeDiskWait),
	}
}

func diskSpaceRow() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDDiskSpace, Title: "Room on the volumes", Subject: "the mount point, or app",
			Cause: report.CauseDiskFull, Topic: "disk", Picture: display.DiskSpace, Discovers: true,
			Doc: "The bytes and inodes left on each mount that the app can write to. That needs the app's UID and GID.\n\n" +
				"A full mount is a fault only if the app writes there. An app whose writes fail may hold no file open, " +
				"so the times of the files nearest the top count too.",
			Verdicts: fmt.Sprintf("Critical when a volume is written to and has at most %s left, and at most %s or %d inodes. A warning at %s, and %s or %s inodes. "+
				"A warning too for a full one that was last written to over %d s after the app's start. Info for one that is not written to.",
				family.Percent(fullShare), human.Bytes(fullBytes), fullInodes, family.Percent(tightShare), human.Bytes(tightBytes), human.Count(tightInodes), setUpS),
			Figures: []report.FigureDoc{
				{Name: "free_bytes", Kind: report.Level, Worse: report.Lower, Meaning: "what the app may still use"},
				{Name: "free_inodes", Kind: report.Level, Worse: report.Lower, Meaning: "the files that it may still create"},
				{Name: "size_bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "the size of the file system"},
			},
		},
		Evaluate: ofResources("how full the app's volumes are", judgeRoom),
	}
}

func pagingRow() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDPaging, Title: "Thrashing", Subject: "app",
			Cause: report.CauseMemoryThrash, Topic: "memory limit", Picture: display.Paging,
			Doc: "The cache of an app's files counts towards its memory limit. If they do not fit, the kernel evicts pages that the app needs again at once. " +
				"Its memory looks nearly free, and it waits for the disk. A cache that is merely full is healthy.\n\n" +
				"Refaults and major faults are read from the app's cgroup, and on v2 memory.pressure and the events of memory.high.",
			Verdicts: fmt.Sprintf("A warning when the app rereads %s a second or meets memory.high, and is stalled for %s of the time; critical at %s, or when the requests are. "+
				"On cgroup v1, %s of a thread in disk waits stands in for the stall, if requests suffer, it listens on no socket, or it rereads %s a second. "+
				"Also a warning at %s a second while requests suffer, and at any rate when it is at its limit and waits for a disk whose work is mostly such pages. "+
				"Info for rereading with no wait.",
				human.Bytes(rereadRate), family.Percent(stalledShare), family.Percent(criticalStall), family.Percent(waitingForPages),
				human.Bytes(heavyRereadRate/2), human.Bytes(heavyRereadRate)),
			Figures: []report.FigureDoc{
				{Name: "refault_bytes", Kind: report.Count, Worse: report.Higher, Meaning: "read again soon after their eviction"},
				{Name: "major_faults", Kind: report.Count, Meaning: "page faults that waited for a disk"},
				{Name: "stalled", Kind: report.Share, Worse: report.Higher, Meaning: "the share of the watch in which some thread waited for memory"},
			},
		},
		Evaluate: ofRate("whether the app rereads its pages", judgePaging),
	}
}

func contentionRow() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDCPUContention, Title: "Waiting for a busy node", Subject: "app",
			Cause: report.CauseCPUContention, Topic: "busy node", Picture: display.NodeLoad,
			Doc: "A busy node shares its CPUs out by the containers' requests, so an app with a small one waits though it is far below its limit.\n\n" +
				"The time that its threads are ready and not running is set beside its throttling, and beside the load on the CPUs that it may use.",
			Verdicts: fmt.Sprintf("A warning when requests suffer, at least %s of a thread waits, that is most of what the workers do, the app is not throttled, "+
				"and its CPUs are %s busy, mostly with the work of others. An app that listens on no socket must wait %d times as long as it runs. "+
				"Critical when the requests are. Info from %s of a thread.",
				family.Percent(mostOfAThread), family.Percent(busyNode), starvedJob, family.Percent(notableWait)),
			Figures: []report.FigureDoc{
				{Name: "waiting", Kind: report.Share, Worse: report.Higher, Meaning: "the mean number of threads that were ready and not running"},
				{Name: "node_busy", Kind: report.Share, Noise: report.Incidental, Meaning: "the load on the CPUs that the app may use"},
			},
		},
		Evaluate: ofRate("whether the app waits for a busy node", judgeContention),
	}
}

func gcRow() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDGC, Title: "Garbage collection", Subject: "the runtime, or app",
			Cause: report.CauseGC, Topic: "garbage collection", Picture: display.GC, Discovers: true,
			Doc: "With a nearly full heap, each collection frees little and the next follows at once. From outside, that looks like a lack of CPU.\n\n" +
				"A JVM's own counters are read from its hsperfdata file. Without it, the collector's threads tell. " +
				"For Go, Node.js and .NET there are only thread names and the heap's settings, so the cause is no more than possible.",
			Verdicts: fmt.Sprintf("A warning when a JVM is paused for %s of the time, critical at %s, info at %s. "+
				"Where requests suffer, the app is throttled or it listens on no socket, also a warning when collector threads are busy for %s of the time and take %s of its CPU, "+
				"or when a busy app holds %s of its heap limit. An app that mostly waits for a busy node needs %s of its CPU in collector threads.",
				family.Percent(pausedShare), family.Percent(criticalPause), family.Percent(notablePause), family.Percent(collecting),
				family.Percent(collectorsShare), family.Percent(fullHeap), family.Percent(starvedCollectorsShare)),
			Figures: []report.FigureDoc{
				{Name: "paused", Kind: report.Share, Worse: report.Higher, Meaning: "the share of the watch in which the JVM was stopped"},
				{Name: "collector_cores", Kind: report.Share, Worse: report.Higher, Meaning: "the CPU of the collector's threads"},
				{Name: "heap_limit_bytes", Kind: report.Level, Noise: report.Exact, Meaning: "the limit that the runtime's settings give its heap"},
			},
		},
		Evaluate: ofRate("whether the app collects garbage", judgeGC),
	}
}

func tasksRow() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDProcessLimit, Title: "The limit on processes and threads", Subject: "app",
			Cause: report.CauseProcessLimit, Topic: "process limit", Picture: display.Tasks,
			Doc: "At this limit an app can start no thread and no child, and its exec probes fail. " +
				"The cgroup's pids.max and the app's RLIMIT_NPROC are read, and the one that leaves less room is shown.\n\n" +
				"A container cannot see the limit of its pod. It does see the starts that this refuses, except on cgroup v2 since Linux 6.11.",
			Verdicts: fmt.Sprintf("Critical for a start that is refused during the watch, or at the limit. A warning at %s of it. Info for earlier refusals.", family.Percent(tightTasks)),
			Figures: []report.FigureDoc{
				{Name: "tasks", Kind: report.Level, Worse: report.Higher, Meaning: "the most processes and threads seen"},
				{Name: "limit", Kind: report.Level, Noise: report.Exact, Meaning: "their limit, or 0"},
				{Name: "refused", Kind: report.Count, Worse: report.Higher, Meaning: "starts that a cgroup's limit refused during the watch"},
			},
		},
		Evaluate: ofResources("the app's limit on processes", judgeTasks),
	}
}

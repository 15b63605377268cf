// Package memory judges the app's memory limit, its page cache and its garbage collector.
package memory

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
	return []catalog.Row{memoryCheck(), gcRow(pod), pagingRow(pod)}
}

func memoryCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppMemory, Title: "Memory and OOM kills", Subject: "app",
			Cause: report.CauseOOMKill, Topic: "memory limit",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.Memory, Window: vitals.SecondsWatched,
			Doc: "At its memory limit a container first loses its file cache, which slows it, and then a process to the OOM killer. " +
				"On cgroup v1 a killed worker leaves the container running, so Kubernetes may show nothing. " +
				"On v2 the kubelet by default has the whole " +
				"container killed, and the count starts again with the next one: " +
				"such a kill shows only as OOMKilled in kubectl describe pod.\n\n" +
				"The figures are those of the app's own cgroup, and need its UID and GID. Cache is not held against the limit.",
			Verdicts: fmt.Sprintf("Critical for an OOM kill during the watch. "+
				"A warning when memory that cannot be reclaimed is at %s of the limit. Info for earlier kills. "+
				"Unknown when the pod has a limit of its own that other containers can use up.",
				phrase.Percent(memoryTightShare)),
			Figures: []report.FigureDoc{
				{Name: "working_set_bytes", Kind: report.Level, Meaning: "the working set at its fullest, as kubectl top counts it"},
				{Name: "limit_bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "the limit, or 0"},
				{Name: "oom_kills", Kind: report.Count, Worse: report.Higher, Meaning: "processes killed during the watch"},
				{Name: "lifetime_oom_kills", Kind: report.Level, Meaning: "processes killed since the container started"},
			},
		},
		Evaluate: vitals.OfProcess("%s's memory", judgeMemory),
	}
}

func gcRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppGC, Title: "Garbage collection", Subject: "the runtime, or app",
			Cause: report.CauseGC, Topic: "garbage collection", Picture: display.GC, Discovers: true,
			Sensor: record.SensorApp, Panel: display.App, Window: vitals.SecondsWatched,
			Doc: "With a nearly full heap, each collection frees little and the next follows at once. " +
				"From outside, that looks like a lack of CPU.\n\n" +
				"A JVM's own counters are read from its hsperfdata file. Without it, the collector's threads tell. " +
				"For Go, Node.js and .NET there are only thread names and the heap's settings, so the cause is no more than possible.",
			Verdicts: fmt.Sprintf("A warning when a JVM is paused for %s of the time, critical at %s, info at %s. "+
				"Where requests suffer, the app is throttled or it listens on no socket, "+
				"also a warning when collector threads are busy for %s of the time and take %s of its CPU, "+
				"or when a busy app holds %s of its heap limit. "+
				"An app that mostly waits for a busy node needs %s of its CPU in collector threads.",
				phrase.Percent(pausedShare), phrase.Percent(criticalPause), phrase.Percent(notablePause), phrase.Percent(collecting),
				phrase.Percent(collectorsShare), phrase.Percent(fullHeap), phrase.Percent(starvedCollectorsShare)),
			Figures: []report.FigureDoc{
				{Name: "paused", Kind: report.Share, Worse: report.Higher, Meaning: "the share of the watch in which the JVM was stopped"},
				{Name: "collector_cores", Kind: report.Share, Worse: report.Higher, Meaning: "the CPU of the collector's threads"},
				{
					Name: "heap_limit_bytes", Kind: report.Level, Noise: report.Exact,
					Meaning: "the limit that the runtime's settings give its heap",
				},
			},
		},
		Evaluate: usage.CheckRate(pod, "whether %s collects garbage", judgeGC),
	}
}

func pagingRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppPaging, Title: "Thrashing", Subject: "app",
			Cause: report.CauseMemoryThrash, Topic: "memory limit", Picture: display.Paging,
			Sensor: record.SensorApp, Panel: display.App, Window: vitals.SecondsWatched,
			Doc: "The cache of an app's files counts towards its memory limit. " +
				"If they do not fit, the kernel evicts pages that the app needs again at once. " +
				"Its memory looks nearly free, and it waits for the disk. A cache that is merely full is healthy.\n\n" +
				"Refaults and major faults are read from the app's cgroup, and on v2 memory.pressure and the events of memory.high.",
			Verdicts: fmt.Sprintf("A warning when the app rereads %s a second or meets memory.high, "+
				"and is stalled for %s of the time; critical at %s, or when the requests are. "+
				"On cgroup v1, %s of a thread in disk waits stands in for the stall, if requests suffer, "+
				"it listens on no socket, or it rereads %s a second. "+
				"Also a warning at %s a second while requests suffer, "+
				"and at any rate when it is at its limit and waits for a disk whose work is mostly such pages. "+
				"Info for rereading with no wait.",
				human.Bytes(rereadRate), phrase.Percent(stalledShare), phrase.Percent(criticalStall), phrase.Percent(waitingForPages),
				human.Bytes(heavyRereadRate/2), human.Bytes(heavyRereadRate)),
			Figures: []report.FigureDoc{
				{Name: "refault_bytes", Kind: report.Count, Worse: report.Higher, Meaning: "read again soon after their eviction"},
				{Name: "major_faults", Kind: report.Count, Meaning: "page faults that waited for a disk"},
				{
					Name: "stalled", Kind: report.Share, Worse: report.Higher,
					Meaning: "the share of the watch in which some thread waited for memory",
				},
			},
		},
		Evaluate: usage.CheckRate(pod, "whether %s rereads its pages", judgePaging),
	}
}

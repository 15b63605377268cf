package memory

import (
	"cmp"
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// A tuned JVM is paused for a few percent of its time. At criticalPause it mostly stands still.
	notablePause, pausedShare, criticalPause = 0.1, 0.25, 0.6
	// collecting is the share of a thread's time that collectors must run or want to, and
	// collectorsShare their part of the app's CPU.
	collecting, collectorsShare = 0.3, 0.5
	// starvedCollectorsShare is that part on a busy node, which stretches the pauses of any heap.
	starvedCollectorsShare = 0.75
	// A heap that fills fullHeap of its limit makes the runtime collect again and again.
	fullHeap = 0.85
	// dotNetPercent of the memory limit is the heap that .NET allows itself in a container.
	dotNetPercent = 75
	// busyApp is the share of a thread's time without which a full heap costs nothing.
	busyApp = 0.5
)

// A collector is what is known of one runtime's garbage collection.
type collector struct {
	name string
	fix  string
}

var collectors = map[record.Runtime]collector{
	record.RuntimeJVM: {
		"The JVM",
		"Give it a larger heap (-Xmx or -XX:MaxRAMPercentage) within the memory limit. If that fills too, it leaks: " +
			"jcmd PID GC.class_histogram shows what it keeps.",
	},
	record.RuntimeGo: {
		"The Go runtime",
		"GODEBUG=gctrace=1 or a CPU profile confirms it. Then raise GOMEMLIMIT and the memory limit, or find the leak in a heap profile.",
	},
	record.RuntimeNode: {
		"Node.js",
		"--trace-gc confirms it. Then raise --max-old-space-size within the memory limit, or find the leak in a heap snapshot.",
	},
	record.RuntimeDotNet: {
		".NET",
		"dotnet-counters confirms it. Then raise the memory limit or DOTNET_GCHeapHardLimit, or find the leak with dotnet-gcdump.",
	},
}

func judgeGC(c usage.App) report.Result {
	runtime := c.Threads().Runtime
	gc, known := collectors[runtime]
	switch {
	case runtime == "" && !c.Snapshot.App.Readable:
		return report.Result{
			Status: report.Unknown, Summary: "Cannot see whether " + c.Snapshot.Owner.Name() + " collects garbage",
			Fix: advice.AccessFix(c.Snapshot),
		}
	case !known:
		return report.Result{Status: report.Skipped, Summary: c.Snapshot.Owner.Title() + " runs on no JVM, Go, Node.js or .NET"}
	}
	result := report.Result{
		Subject: string(runtime), Status: report.OK, Figures: report.Figures{},
		Summary: gc.name + " shows no sign of heavy garbage collection",
	}
	paused := notePauses(c, &result)
	collectorsBusy, share := noteCollectorThreads(c, &result)
	dominates := collectorsBusy && share >= collectorsShare
	heapIsFull := noteHeap(c, runtime, &result)
	// A concurrent collector may have CPUs to spare, and a full heap may be at rest.
	blame := c.Budget.Blame("", report.ShareGC)
	computing := c.Budget.Blame("", report.ShareGC, report.ShareCPU, report.ShareThrottled)
	hurts := computing.Finding || c.Throttled() || c.Budget.NoListener
	result.Share = blame.Share
	busy := c.States.Running+c.States.WaitingForCPU >= busyApp
	starved := !c.Throttled() && c.States.WaitingForCPU >= max(usage.NotableWait, 2*c.States.Running)
	switch {
	case starved && share < starvedCollectorsShare && blame.Share < budget.Most:
		if paused >= notablePause {
			result.Status = report.Info
			result.Summary += ", mostly as it waits for a CPU"
		}
		return result
	case paused >= pausedShare:
		result.Status = c.Alarm()
		result.Summary = fmt.Sprintf("The JVM is stopped for garbage collection %s of the time", human.Percent(paused))
		if paused >= criticalPause {
			result.Status = report.Critical
		}
	case (blame.Finding || dominates && hurts) && runtime == record.RuntimeJVM:
		result.Status, result.Confidence = c.Alarm(), report.Likely
		result.Summary = "The JVM spends " + human.Percent(share) + " of its CPU time collecting garbage"
	case blame.Finding, dominates && hurts, heapIsFull && busy && hurts:
		result.Status, result.Confidence = report.Warning, report.Possible
		result.Summary = gc.name + " may be spending its time collecting garbage"
		if heapIsFull {
			result.Summary += ": its heap is at its limit"
		}
	case dominates, paused >= notablePause:
		result.Status, result.Notable = report.Info, true
		result.Summary = gc.name + " collects much garbage, but no request is seen to suffer from it"
	default:
		return result
	}
	blame.Weigh(&result)
	result.Fix = gc.fix
	return result
}

// notePauses gives the share of the time that a JVM says it was stopped.
func notePauses(c usage.App, result *report.Result) float64 {
	if !countsPauses(c) {
		return 0
	}
	jvm := c.Heap.JVM
	paused := pausedPart(c)
	result.Figures["paused"] = paused
	result.Summary = fmt.Sprintf("The JVM was stopped for garbage collection %s of the time", human.Percent(paused))
	line := fmt.Sprintf("By its own counters, %s took %s of %s, and %s of them were full collections.",
		human.Plural(jvm.Collections, "pause"), human.Millis(jvm.PausedMS), human.Millis(jvm.WatchedMS), human.Count(jvm.FullCollections))
	if jvm.OldLimitBytes > 0 {
		line += fmt.Sprintf(" The old generation holds %s of %s.", human.Bytes(jvm.OldBytes), human.Bytes(jvm.OldLimitBytes))
	}
	result.Evidence = append(result.Evidence, line)
	return paused
}

// noteCollectorThreads reports whether they are busy, and gives their part of the app's CPU.
func noteCollectorThreads(c usage.App, result *report.Result) (busy bool, share float64) {
	var running, waiting float64
	var names []string
	for _, g := range c.Threads().Groups {
		states := c.StatesOf(g)
		if states.Running > 0 && c.Collects(g) {
			running += states.Running
			waiting += states.WaitingForCPU
			names = append(names, g.Name)
		}
	}
	if len(names) == 0 {
		return false, 0
	}
	share = min(running/max(c.States.Running, running), 1)
	result.Figures["collector_cores"] = running
	result.Evidence = append(result.Evidence, fmt.Sprintf("Its collector threads (%s) used %s %s: %s of %s's CPU time.",
		phrase.ListSome(names, len(names)), phrase.Millicores(running), c.When(), human.Percent(share), c.Snapshot.Owner.Name()))
	return running+waiting >= collecting, share
}

// noteHeap compares the runtime's settings with the container's limits, and reports whether the heap looks full.
func noteHeap(c usage.App, runtime record.Runtime, result *report.Result) bool {
	if c.Heap == nil {
		return false
	}
	settings := map[record.SettingKind]record.Setting{}
	for _, setting := range c.Heap.Settings {
		if setting.Runtime == runtime {
			settings[setting.Kind] = setting
		}
	}
	heap, percent, memory := settings[record.HeapLimit], settings[record.HeapPercent], c.MemoryLimit()
	if runtime == record.RuntimeDotNet {
		percent = cmp.Or(percent, record.Setting{Name: "its default", Value: dotNetPercent})
	}
	heap = cmp.Or(heap, record.Setting{Name: percent.Name, Value: memory / 100 * min(percent.Value, 100)})
	if heap.Value > 0 {
		result.Figures["heap_limit_bytes"] = float64(heap.Value)
		line := fmt.Sprintf("The heap may grow to %s (%s), and the process holds %s in all",
			human.Bytes(heap.Value), heap.Name, human.Bytes(c.Heap.AnonymousBytes))
		if memory > 0 && heap.Value >= memory {
			line += ". The memory limit of " + human.Bytes(memory) + " comes first, so it may be killed before it collects"
		}
		result.Evidence = append(result.Evidence, line+".")
	}
	if threads := settings[record.Processors]; c.CPU.LimitCores > 0 && float64(threads.Value) > 2*max(c.CPU.LimitCores, 1) {
		result.Evidence = append(result.Evidence,
			fmt.Sprintf("%s is %d under a CPU limit of %s, so one collection can use up a whole period.",
				threads.Name, threads.Value, phrase.Millicores(c.CPU.LimitCores)))
	}
	// A JVM keeps the heap that it has once used, and with GOGC=off Go is meant to fill its own.
	fullByDesign := runtime == record.RuntimeJVM || settings[record.HeapGrowth].Value < 0
	return !fullByDesign && heap.Value > 0 && float64(c.Heap.AnonymousBytes) >= fullHeap*float64(heap.Value)
}

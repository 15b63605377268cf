package checks

import (
	"fmt"

	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// memoryTightShare of the limit, in memory that cannot be reclaimed, leaves no room for a spike.
	memoryTightShare = 0.9

	// leakingZombies is new ones in one watch that are no chance; manyZombies, a leak of the past;
	// hordeOfZombies, a fourth of the smallest PID limit in common use.
	leakingZombies, manyZombies, hordeOfZombies = 3, 50, 1000

	filesWarnShare, filesCriticalShare = 0.8, 0.95
	// hugeFileLimit is above the 1,048,576 that most runtimes set. LimitNOFILE=infinity gives a billion.
	hugeFileLimit = 1<<20 + 1
)

func memoryCheck() Check {
	return Check{
		ID: "app.memory", Title: "Memory and OOM kills", Subject: "app",
		Doc: "At its memory limit a container first loses its file cache, which slows it, and then a process to the OOM killer. " +
			"On cgroup v1 a killed worker leaves the container running, so Kubernetes may show nothing. On v2 the kubelet by default has the whole " +
			"container killed, and the count starts again with the next one: such a kill shows only as OOMKilled in kubectl describe pod.\n\n" +
			"The figures are those of the app's own cgroup, and need its UID and GID. Cache is not held against the limit.",
		Verdicts: "Critical for an OOM kill during the watch. A warning when memory that cannot be reclaimed is at 90% of the limit. Info for earlier kills.",
		Figures: []FigureDoc{
			{"working_set_bytes", "the working set at its fullest, as kubectl top counts it"},
			{"limit_bytes", "the limit, or 0"},
			{"oom_kills", "processes killed during the watch"},
			{"lifetime_oom_kills", "processes killed since the container started"},
		},
		evaluate: ofProcess("the app's memory", judgeMemory),
	}
}

func judgeMemory(s *record.Snapshot, v *record.Vitals) Result {
	m := v.Memory
	if m == nil {
		why, how := cgroupAdvice(s, v)
		return Result{Status: Unknown, Summary: "Cannot see the app's memory limit and OOM kills", Evidence: []string{why}, Fix: how}
	}
	use := "The app's cgroup uses " + human.Bytes(m.WorkingSetBytes) + " and has no memory limit of its own"
	if m.LimitBytes > 0 {
		use = fmt.Sprintf("The app uses %s of its %s memory limit (%s)", human.Bytes(m.WorkingSetBytes), human.Bytes(m.LimitBytes),
			human.Percent(float64(m.WorkingSetBytes)/float64(m.LimitBytes)))
	}
	result := Result{Status: OK, Summary: use, Figures: Figures{
		"working_set_bytes": float64(m.WorkingSetBytes), "limit_bytes": float64(m.LimitBytes),
		"oom_kills": float64(m.OOMKills), "lifetime_oom_kills": float64(m.LifetimeOOMKills),
	}}
	const fix = "Raise resources.limits.memory, or cap the app's heap below it (-XX:MaxRAMPercentage, GOMEMLIMIT, --max-old-space-size)."
	switch {
	case m.OOMKills > 0:
		result.Status, result.Fix, result.Evidence = Critical, fix, []string{use + "."}
		result.Summary = fmt.Sprintf("The OOM killer ended %s in the app's cgroup in %s", human.Plural(m.OOMKills, "process"), vitalsWatched(s))
	case m.LimitBytes > 0 && float64(m.WorkingSetBytes-m.ReclaimableBytes) >= memoryTightShare*float64(m.LimitBytes):
		result.Status, result.Fix = Warning, fix
	case m.LifetimeOOMKills > 0:
		result.Status, result.Fix, result.Evidence = Info, fix, []string{use + "."}
		result.Summary = "The OOM killer ended " + human.Plural(m.LifetimeOOMKills, "process") + " in the app's cgroup before this watch"
	}
	if m.ReclaimableBytes > 0 {
		result.Evidence = append(result.Evidence, human.Bytes(m.ReclaimableBytes)+" of that is cache, which the kernel can take back.")
	}
	if m.GrowthBytes >= 1<<20 {
		result.Evidence = append(result.Evidence, fmt.Sprintf("It grew by %s in %s.", human.Bytes(m.GrowthBytes), vitalsWatched(s)))
	}
	if m.LifetimeOOMKills > 0 && result.Status != Info {
		result.Evidence = append(result.Evidence, "Since the container started: "+human.Plural(m.LifetimeOOMKills, "OOM kill")+".")
	}
	return result
}

func zombiesCheck() Check {
	return Check{
		ID: "app.zombies", Title: "Zombie processes", Subject: "app",
		Doc: "A process that has exited keeps its ID until its parent reaps it. Orphans go to process 1, and most apps never reap those: " +
			"each exec probe that times out can leave one, until the pod cannot fork.\n\n" +
			"A zombie is counted once it has lasted 400 ms. In a pod all processes in sight count; elsewhere, the app's descendants.",
		Verdicts: "Critical from 1,000. A warning from 50, or when 3 are added during the watch. Info for fewer.",
		Figures:  []FigureDoc{{"zombies", "at the end of the watch"}, {"new_zombies", "of those, the ones added during it"}},
		evaluate: ofProcess("the app's zombies", judgeZombies),
	}
}

func judgeZombies(s *record.Snapshot, v *record.Vitals) Result {
	z := v.Zombies
	if z == nil {
		return unreadProcess(s, v, "Cannot list the app's processes")
	}
	result := Result{
		Status: OK, Summary: "No zombies among " + human.Plural(z.Processes, "process"),
		Figures: Figures{"zombies": float64(z.Count), "new_zombies": float64(z.New)},
	}
	switch {
	case z.Count == 0:
		return result
	case z.Count >= hordeOfZombies:
		result.Status = Critical
	case z.Count >= manyZombies || z.New >= leakingZombies:
		result.Status = Warning
	default:
		result.Status = Info
	}
	result.Summary = human.Plural(z.Count, "zombie process") + ", none of them new in " + vitalsWatched(s)
	if z.New > 0 {
		result.Summary = fmt.Sprintf("%s, %s more than %s ago", human.Plural(z.Count, "zombie process"), human.Count(z.New), vitalsWatched(s))
	}
	result.Evidence = []string{fmt.Sprintf("The commonest is %s, which %s (process %d) does not reap.", z.Name, z.ParentName, z.ParentPID)}
	result.Fix = fmt.Sprintf("Make %s wait for the children that it starts.", z.ParentName)
	if z.ParentPID == 1 {
		result.Fix = "Process 1 inherits every orphan, such as the child of an exec probe that timed out. " +
			"Start the app under an init such as tini, or let the pod's pause process reap:\n  spec:\n    shareProcessNamespace: true"
	}
	return result
}

func fileLimitCheck() Check {
	return Check{
		ID: "app.file-limit", Title: "Open files", Subject: "app",
		Doc: "At its limit of open files a process can neither accept nor connect. Of the app's processes, the one nearest to its soft limit is shown.\n\n" +
			"A limit in the hundreds of millions has its own cost: a program that closes every possible descriptor before it starts a child, " +
			"or sizes a table by the limit, takes minutes or gigabytes.",
		Verdicts: "Critical at 95% of the limit, a warning at 80%. Info for a limit above 1,048,576.",
		Figures:  []FigureDoc{{"open_files", "the files open at the end of the watch"}, {"limit", "the soft limit"}},
		evaluate: ofProcess("the app's open files", judgeFiles),
	}
}

func judgeFiles(s *record.Snapshot, v *record.Vitals) Result {
	f := v.Files
	if f == nil {
		return unreadProcess(s, v, "Cannot count the app's open files")
	}
	share := float64(f.Open) / float64(max(f.Limit, 1))
	open, figures := human.Count(f.Open), Figures{"open_files": float64(f.Open), "limit": float64(f.Limit)}
	if f.AtMost {
		open = "at most " + open
		delete(figures, "open_files")
	}
	result := Result{Status: OK, Figures: figures, Summary: fmt.Sprintf("%s (process %d) has %s of its %s files open", f.Name, f.PID, open, human.Count(f.Limit))}
	if f.Growth > 0 {
		result.Evidence = []string{fmt.Sprintf("That is %s more than %s ago.", human.Count(f.Growth), vitalsWatched(s))}
	}
	switch {
	case share >= filesWarnShare && f.AtMost:
		result.Status, result.Fix = Unknown, accessFix(s)
	case share >= filesWarnShare:
		result.Status = Warning
		result.Fix = "If the number only grows, the app leaks files or sockets. If it needs so many, " + raiseFileLimit(f)
		if share >= filesCriticalShare {
			result.Status = Critical
		}
	case f.Limit >= hugeFileLimit:
		result.Status = Info
		result.Evidence = append(result.Evidence, "So huge a limit slows programs that close every possible descriptor, and swells those that size a table by it.")
		result.Fix = "If the app is slow to start children, or large from the start, lower it in the entrypoint:\n  ulimit -n 65536"
	}
	return result
}

func raiseFileLimit(f *record.FileVitals) string {
	if f.Limit == f.HardLimit {
		return "raise the hard limit, which it has reached too, where that is set: by a ulimit in its entrypoint, by the app itself, " +
			"or by LimitNOFILE of the service that starts it (for a pod, the node's container runtime)."
	}
	return "raise the soft limit in its entrypoint:\n  ulimit -n \"$(ulimit -Hn)\""
}

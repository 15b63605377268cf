package process

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (

	// leakingZombies is too many new ones in one sample to be chance. manyZombies shows an earlier leak.
	// hordeOfZombies is a fourth of the smallest PID limit in common use.
	leakingZombies, manyZombies, hordeOfZombies = 3, 50, 1000

	filesWarnShare, filesCriticalShare = 0.8, 0.95
	// hugeFileLimit is above the 1,048,576 that most runtimes set. LimitNOFILE=infinity gives a billion.
	hugeFileLimit = 1<<20 + 1
)

func judgeZombies(s *record.Snapshot, v *record.Vitals) report.Result {
	z := v.Zombies
	if z == nil {
		return vitals.UnreadProcess(s, v, "Cannot list "+s.Owner.Name()+"'s processes")
	}
	result := report.Result{
		Status: report.OK, Summary: "No zombies among " + human.Plural(z.Processes, "process"),
		Figures: report.Figures{"zombies": float64(z.Count), "new_zombies": float64(z.New)},
	}
	switch {
	case z.Count == 0:
		return result
	case z.Count >= hordeOfZombies:
		result.Status = report.Critical
	case z.Count >= manyZombies || z.New >= leakingZombies:
		result.Status = report.Warning
	default:
		result.Status = report.Info
	}
	result.Summary = human.Plural(z.Count, "zombie process") + ", none of them new in " + vitals.SampledFor(s)
	if z.New > 0 {
		result.Summary = fmt.Sprintf("%s, %s more than %s ago",
			human.Plural(z.Count, "zombie process"), human.Count(z.New), vitals.SampledFor(s))
	}
	result.Evidence = []string{fmt.Sprintf("The commonest is %s, which %s (process %d) does not reap.", z.Name, z.ParentName, z.ParentPID)}
	result.Fix = fmt.Sprintf("Make %s wait for the children that it starts.", z.ParentName)
	if z.ParentPID == 1 {
		result.Fix = "Process 1 inherits every orphan, such as the child of an exec probe that timed out. " +
			"Start " + s.Owner.Name() + " under an init such as tini, or let the pod's pause process reap:" +
			advice.YAML(advice.InPodSpec("Pod", advice.Bool("shareProcessNamespace", true)))
	}
	return result
}

func judgeFiles(s *record.Snapshot, v *record.Vitals) report.Result {
	f := v.Files
	if f == nil {
		return vitals.UnreadProcess(s, v, "Cannot count "+s.Owner.Name()+"'s open files")
	}
	share := float64(f.Open) / float64(max(f.Limit, 1))
	open := human.Count(f.Open)
	figures := report.Figures{"open_files": float64(f.Open), "limit": float64(f.Limit)}
	if f.AtMost {
		open = "at most " + open
		delete(figures, "open_files")
	}
	result := report.Result{
		Status: report.OK, Figures: figures,
		Summary: fmt.Sprintf("%s (process %d) has %s of its %s files open", f.Name, f.PID, open, human.Count(f.Limit)),
	}
	if f.Growth > 0 {
		result.Evidence = []string{fmt.Sprintf("That is %s more than %s ago.", human.Count(f.Growth), vitals.SampledFor(s))}
	}
	switch {
	case share >= filesWarnShare && f.AtMost:
		result.Status = report.Unknown
		result.Fix = advice.AccessFix(s)
	case share >= filesWarnShare:
		result.Status = report.Warning
		result.Fix = "If the number only grows, " + s.Owner.Name() + " leaks files or sockets. If it needs so many, " +
			raiseFileLimit(s.Owner, f)
		if share >= filesCriticalShare {
			result.Status = report.Critical
		}
	case f.Limit >= hugeFileLimit:
		result.Status = report.Info
		result.Evidence = append(result.Evidence,
			"So huge a limit slows programs that close every possible descriptor, and swells those that size a table by it.")
		result.Fix = "If " + s.Owner.Name() + " is slow to start children, or large from the start, lower it in the entrypoint:" +
			advice.Literal("ulimit -n 65536")
	}
	return result
}

func raiseFileLimit(owner record.Owner, f *record.FileVitals) string {
	if f.Limit == f.HardLimit {
		return "raise the hard limit, which it has reached too, where that is set: by a ulimit in its entrypoint, by " +
			owner.Name() + " itself, " +
			"or by LimitNOFILE of the service that starts it (for a pod, the node's container runtime)."
	}
	return "raise the soft limit in its entrypoint:" + advice.Literal(`ulimit -n "$(ulimit -Hn)"`)
}

package diagnose

import (
	"slices"

	"podtriage/checks/report"
)

// fillsTasks is true when zombies are a real part of the processes that meet the limit.
func fillsTasks(zombies, limit *fault) bool {
	return sameContainer(zombies, limit) && zombies.figure("zombies") >= leakShare*limit.figure("tasks")
}

// waitsForPages leaves out a mount that hangs, which no lack of memory explains.
func waitsForPages(thrash, disk *fault) bool {
	if resources := disk.run.vitals().Resources; resources != nil {
		for _, v := range resources.Volumes {
			if v.Mount == disk.lead().Subject && v.Room == nil && v.UnansweredMS > 0 {
				return false
			}
		}
	}
	return sameContainer(thrash, disk)
}

func isContention(f *fault) bool { return f.rule.cause == report.CauseCPUContention }

// afterFaultsOfTheApp moves a busy node behind the firm faults that the app itself is seen to have.
// Many nodes are busy, and an app with another fault waits for their CPUs too.
func afterFaultsOfTheApp(roots []*fault) []*fault {
	at := slices.IndexFunc(roots, isContention)
	if at < 0 {
		return roots
	}
	for next := at + 1; next < len(roots); next++ {
		if other := roots[next]; !other.doubtful() && other.rule.symptom == noSymptom && other.hurtsNow() {
			roots = slices.Insert(slices.Delete(roots, next, next+1), at, other)
			at++
		}
	}
	return roots
}

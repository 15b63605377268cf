package exec

import (
	"cmp"
	"os"
	"slices"

	"podtriage/probes/internal/kernel/cgroup"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/run"
)

// memoryForChild is what a shell and its pipeline may need: bash holds several copies of each variable.
func memoryForChild(environmentBytes int) int64 {
	const base, perByte = 8 << 20, 12
	return base + perByte*int64(environmentBytes)
}

// freeMemory is the smallest headroom under any memory limit that we can find. Our children count against the pod's
// limit, and the kernel may OOM-kill the app to make room for them.
func freeMemory(in *run.Inputs) (free int64, known bool) {
	var rooms []int64
	ours := memoryOf(cgroup.Self())
	if ours.LimitBytes > 0 {
		rooms = append(rooms, ours.LimitBytes-ours.Pinned())
	}
	if app := in.App; in.Place.InPod && app != nil && !app.SameContainer {
		var apps cgroup.Memory
		if app.PID != 0 && !cgroup.SameCPUGroup(app.PID, os.Getpid()) {
			apps = memoryOf(cgroup.Of(app.PID))
		}
		// On cgroup v2 a container cannot see the pod's limit, but that is at least the app's.
		if limit := cmp.Or(ours.HiddenLimitBytes, podMemoryLimit(in), apps.LimitBytes); limit > 0 {
			used := apps.Pinned()
			if used == 0 {
				used = othersResident(in)
			}
			rooms = append(rooms, limit-used-ours.Pinned())
		}
	}
	if len(rooms) == 0 {
		return 0, false
	}
	return max(slices.Min(rooms), 0), true
}

// memoryOf gives zeros for a group that cannot be read.
func memoryOf(group *cgroup.Group, err error) cgroup.Memory {
	if err != nil {
		return cgroup.Memory{}
	}
	memory, _ := group.Memory()
	return memory
}

// podMemoryLimit is 0 unless every container has a limit.
func podMemoryLimit(in *run.Inputs) (total int64) {
	if in.Pod == nil {
		return 0
	}
	for _, container := range in.Pod.Spec.Containers {
		limit := container.Resources.Limits.Memory.Value()
		total += limit
		if limit == 0 {
			return 0
		}
	}
	return total
}

// othersResident estimates the app's memory from RSS, for when its cgroup cannot be read. Shared pages count twice,
// which errs on the safe side.
func othersResident(in *run.Inputs) (total int64) {
	stats, _ := procfs.Default.Stats()
	if in.Place.HostPID { // count only the app's family, not the node's other processes
		app, err := procfs.Default.Process(in.App.PID).Stat()
		if err != nil {
			return 0
		}
		stats = procfs.FamilyOf(app, stats)
	}
	for _, stat := range stats {
		if stat.PID != os.Getpid() {
			total += stat.RSSBytes
		}
	}
	return total
}

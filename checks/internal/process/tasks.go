package process

import (
	"fmt"

	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/report"
	"podtriage/internal/human"
)

// tightTasks of the limit leaves little room for a burst of threads or a probe's processes.
const tightTasks = 0.9

func judgeTasks(c usage.App) []report.Result {
	t := c.Tasks
	if t == nil {
		return []report.Result{c.UnseenCgroup("Cannot see " + c.Snapshot.Owner.Name() + "'s limit on processes and threads")}
	}
	use := c.Snapshot.Owner.Title() + " has " + human.Plural(t.Count, "thread") + " in all its processes, and no limit on them is in sight"
	limit, fix := "the pod's limit", "Bound "+c.Snapshot.Owner.Name()+"'s thread pools and reap its children. "+
		"If it needs so many, raise podPidsLimit in the kubelet's configuration."
	if t.OfUser && t.Refused == 0 {
		limit, fix = "RLIMIT_NPROC", "Bound "+c.Snapshot.Owner.Name()+"'s thread pools and reap its children, or raise ulimit -u. "+
			"That limit counts all that its UID runs on the node."
	} else if t.Limit > 0 && !t.OfUser {
		limit, fix = "pids.max", "Bound "+c.Snapshot.Owner.Name()+"'s thread pools and reap its children. "+
			"If it needs so many, raise the limit: the kubelet's podPidsLimit, or the runtime's pids_limit."
	}
	if t.Limit > 0 && (!t.OfUser || t.Refused == 0) {
		use = fmt.Sprintf("%s has %s of the %s processes and threads that %s allows",
			c.Snapshot.Owner.Title(), human.Count(t.Count), human.Count(t.Limit), limit)
	}
	result := report.Result{
		Status: report.OK, Summary: use, Figures: report.Figures{
			"tasks": float64(t.Count), "limit": float64(t.Limit), "refused": float64(t.Refused),
		},
	}
	switch {
	case t.Refused > 0:
		result.Status, result.Fix = report.Critical, fix
		result.Summary = fmt.Sprintf("%s cannot start processes or threads: %s refused %s in %s",
			c.Snapshot.Owner.Title(), limit, human.Count(t.Refused), c.Watched())
		result.Evidence = []string{use + "."}
	case t.Limit > 0 && t.Count >= t.Limit:
		result.Status, result.Fix = report.Critical, fix
		result.Summary, result.Evidence = c.Snapshot.Owner.Title()+" can start no more processes or threads", []string{use + "."}
	case t.Limit > 0 && float64(t.Count) >= tightTasks*float64(t.Limit):
		result.Status, result.Fix = report.Warning, fix
	case t.LifetimeRefused > 0:
		result.Status, result.Notable, result.Fix = report.Info, true, fix
		result.Summary = "A limit refused " + c.Snapshot.Owner.Name() + " " +
			human.Plural(t.LifetimeRefused, "start") + " of a process or thread before this watch"
		result.Evidence = []string{use + "."}
	case !t.Cgroup && c.Paging == nil:
		result = c.UnseenCgroup("Cannot see " + c.Snapshot.Owner.Name() + "'s limit on processes and threads")
	}
	return []report.Result{result}
}

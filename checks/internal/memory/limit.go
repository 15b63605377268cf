package memory

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// memoryTightShare of the limit, in memory that cannot be reclaimed, leaves no room for a spike.
	memoryTightShare = 0.9
)

func judgeMemory(s *record.Snapshot, v *record.Vitals) report.Result {
	m := v.Memory
	if m == nil {
		why, how := vitals.CgroupAdvice(s, v)
		return report.Result{
			Status: report.Unknown, Summary: "Cannot see " + s.Owner.Name() + "'s memory limit and OOM kills",
			Evidence: []string{why}, Fix: how,
		}
	}
	use := s.Owner.Title() + "'s cgroup uses " + human.Bytes(m.WorkingSetBytes) + " and has no memory limit of its own"
	who, sharedLimit := memoryOwner(s.Owner, v)
	if m.LimitBytes > 0 {
		use = fmt.Sprintf("%s uses %s of its %s memory limit (%s)", who, human.Bytes(m.WorkingSetBytes), human.Bytes(m.LimitBytes),
			human.Percent(float64(m.WorkingSetBytes)/float64(m.LimitBytes)))
	}
	result := report.Result{Status: report.OK, Summary: use, Figures: report.Figures{
		"working_set_bytes": float64(m.WorkingSetBytes), "limit_bytes": float64(m.LimitBytes),
		"oom_kills": float64(m.OOMKills), "lifetime_oom_kills": float64(m.LifetimeOOMKills),
	}}
	fix := "Raise resources.limits.memory, or cap " + s.Owner.Name() +
		"'s heap below it (-XX:MaxRAMPercentage, GOMEMLIMIT, --max-old-space-size)."
	switch {
	case m.OOMKills > 0:
		result.Status = report.Critical
		result.Fix = fix
		result.Evidence = []string{use + "."}
		result.Summary = fmt.Sprintf("The OOM killer ended %s in %s's cgroup in %s",
			human.Plural(m.OOMKills, "process"), s.Owner.Name(), vitals.SampledFor(s))
	case m.LimitBytes > 0 && float64(m.WorkingSetBytes-m.ReclaimableBytes) >= memoryTightShare*float64(m.LimitBytes):
		result.Status, result.Fix = report.Warning, fix
		result.Cause = report.CauseMemoryLimit
	case sharedLimit > 0 && m.LifetimeOOMKills == 0:
		result.Status = report.Unknown
		result.Summary = fmt.Sprintf("%s uses %s, but shares the pod's memory limit of %s with containers whose use it cannot see",
			s.Owner.Title(),
			human.Bytes(m.WorkingSetBytes), human.Bytes(sharedLimit))
		result.Fix = advice.Step(s, "Add up what all of them use", advice.ContainerUsage())
	case m.LifetimeOOMKills > 0:
		result.Status, result.Notable = report.Info, true
		result.Fix = fix
		result.Evidence = []string{use + "."}
		result.Summary = "The OOM killer ended " + human.Plural(m.LifetimeOOMKills, "process") +
			" in " + s.Owner.Name() + "'s cgroup before this watch"
	}
	if m.ReclaimableBytes > 0 {
		result.Evidence = append(result.Evidence, human.Bytes(m.ReclaimableBytes)+" of that is cache, which the kernel can take back.")
	}
	if m.GrowthBytes >= 1<<20 {
		result.Evidence = append(result.Evidence, fmt.Sprintf("It grew by %s in %s.", human.Bytes(m.GrowthBytes), vitals.SampledFor(s)))
	}
	if m.LifetimeOOMKills > 0 && result.Status != report.Info {
		result.Evidence = append(result.Evidence, "Since the container started: "+human.Plural(m.LifetimeOOMKills, "OOM kill")+".")
	}
	return result
}

// memoryOwner names whose memory was measured. sharedLimit is a limit of the whole pod, if these figures are too partial to
// judge it.
func memoryOwner(owner record.Owner, v *record.Vitals) (who string, sharedLimit int64) {
	r := v.Resources
	switch {
	case r != nil && r.Paging != nil && r.Paging.OfPod:
		return "The pod", 0
	case r != nil && r.Spec != nil:
		return owner.Title(), r.Spec.PodMemoryBytes
	}
	return owner.Title(), 0
}

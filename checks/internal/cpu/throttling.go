package cpu

import (
	"fmt"
	"math"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// A share of periods says little when there are few, so each level also needs a rate: an idle
	// app that wakes twice and is stopped once is not throttled half of the time.
	throttledWarnShare, throttledWarnPerSecond         = 0.25, 1.0
	throttledCriticalShare, throttledCriticalPerSecond = 0.5, 5.0
	throttledInfoShare                                 = 0.05
	// minThrottledPeriods keeps one burst in a short sample from being an alarm.
	minThrottledPeriods = 5
	// An app is starved when it waits for a CPU for starvedShare of the sample, and for half as long as it ran. At
	// stoppedShare it hardly runs.
	starvedShare, stoppedShare = 0.25, 0.75
	// An app that uses busyShare of its limit is throttled by its own doing, whatever we add; one
	// under idleShare would not be without us.
	busyShare, idleShare = 0.5, 0.1
	// minorShare of the limit, used by us, leaves the app most of each period.
	minorShare = 0.3
)

func judgeThrottling(s *record.Snapshot, v *record.Vitals, b *budget.Budget) report.Result {
	cpu := v.CPU
	if cpu == nil || cpu.Cgroup == 0 && cpu.RunQueueMS == nil {
		why, how := vitals.CgroupAdvice(s, v)
		return report.Result{
			Status: report.Unknown, Summary: "Cannot see whether " + s.Owner.Name() + " is throttled", Fix: how,
			Evidence: []string{why, "The run queue cannot stand in: the kernel keeps no account of it, or " +
				s.Owner.Name() + "'s work is done by short-lived processes."},
		}
	}
	var result report.Result
	if cpu.Cgroup == 0 {
		result = judgeRunQueue(s, v, b.Blame("", report.ShareCPUWait))
	} else {
		result = judgeCgroupCPU(s, v, b.Blame("", report.ShareThrottled))
	}
	result.Figures["used_cores"] = cpu.UsedCores
	if cpu.RunQueueMS != nil {
		result.Figures["run_queue_ms"] = *cpu.RunQueueMS
	}
	return vitals.BriefSample(s, result)
}

func judgeCgroupCPU(s *record.Snapshot, v *record.Vitals, blame budget.Blame) report.Result {
	cpu := v.CPU
	share := float64(cpu.ThrottledPeriods) / float64(max(cpu.Periods, 1))
	result := report.Result{
		Status: throttledStatus(cpu, share, v.WatchedMS),
		Summary: fmt.Sprintf("%s was throttled in %s of %s (%s) at its CPU limit of %s", s.Owner.Title(),
			human.Count(cpu.ThrottledPeriods), human.Plural(cpu.Periods, "period"), human.Percent(share),
			phrase.Millicores(cpu.LimitCores)),
		Evidence: cgroupCPUEvidence(s, cpu),
		Figures: report.Figures{
			"periods": float64(cpu.Periods), "throttled_periods": float64(cpu.ThrottledPeriods),
			"throttled_ms": cpu.ThrottledMS, "limit_cores": cpu.LimitCores,
		},
	}
	byPod := podLimitStatus(cpu, v.WatchedMS)
	podsLimit := !result.Status.AtLeast(byPod) || blame.Finding && vitals.PodHeldBack(cpu) > 2*cpu.ThrottledMS
	blame.Weigh(&result)
	alarm := result.Status.AtLeast(report.Warning)
	switch {
	case cpu.Shared && cpu.ThrottledPeriods > 0 && cpu.UsedCores < idleShare*cpu.LimitCores:
		result.Status = report.OK
		result.Summary = s.Owner.Title() + " is all but idle; the throttling in its cgroup is podtriage's own"
		result.Figures["throttled_periods"] = 0
		result.Figures["throttled_ms"] = 0
	case cpu.Shared && alarm && cpu.UsedCores < busyShare*cpu.LimitCores && cpu.UsedCores < 5*cpu.OwnCores:
		result.Status = report.Unknown
		result.Summary = s.Owner.Title() + "'s cgroup was throttled, but podtriage runs in it too and may be the cause"
		result.Fix = advice.Step(s, "Watch with nothing else running", advice.Here.Run("app"))
	case podsLimit:
		result.Evidence = slices.Insert(result.Evidence, 0, fmt.Sprintf(
			"Its own counters show only %s of %s throttled: the pod's limit, which podtriage shares, mostly ran out first.",
			human.Count(cpu.ThrottledPeriods), human.Plural(cpu.Periods, "period")))
		result.Status, result.Fix = waits.Worse(result.Status, byPod), throttlingFix(s, v)
		result.Summary = fmt.Sprintf("%s is throttled: in %s the pod's CPU limit held it back for %s, summed over CPUs", s.Owner.Title(),
			vitals.SampledFor(s), human.Millis(vitals.PodHeldBack(cpu)))
		result.Figures["held_back_ms"] = vitals.PodHeldBack(cpu)
	case alarm:
		result.Fix = throttlingFix(s, v)
	case cpu.LimitCores == 0 && cpu.UsedByCgroup:
		result.Summary = s.Owner.Title() + " has no CPU limit of its own, and its container used " + phrase.Millicores(cpu.UsedCores)
	case cpu.LimitCores == 0:
		result.Summary = s.Owner.Title() + " has no CPU limit of its own, and its process and children used " +
			phrase.Millicores(cpu.UsedCores)
	case cpu.ThrottledPeriods == 0:
		result.Summary = fmt.Sprintf("%s was not throttled in %s; it used %s of its %s", s.Owner.Title(),
			vitals.SampledFor(s), phrase.Millicores(cpu.UsedCores), phrase.Millicores(cpu.LimitCores))
	}
	return result
}

func throttledStatus(cpu *record.CPUVitals, share, sampledMS float64) report.Status {
	perSecond := float64(cpu.ThrottledPeriods) / max(sampledMS/1000, 1)
	enough := cpu.ThrottledPeriods >= minThrottledPeriods
	switch {
	case enough && share >= throttledCriticalShare && perSecond >= throttledCriticalPerSecond:
		return report.Critical
	case enough && share >= throttledWarnShare && perSecond >= throttledWarnPerSecond:
		return report.Warning
	case enough && share >= throttledInfoShare:
		return report.Info
	}
	return report.OK
}

// podLimitStatus judges the pod's limit. It is often the same as the app's, and with podtriage inside
// it runs out a moment sooner, so that the app's own counters miss most of its throttling.
func podLimitStatus(cpu *record.CPUVitals, sampledMS float64) report.Status {
	heldBack := vitals.PodHeldBack(cpu)
	appsDoing := cpu.UsedCores >= cpu.OwnCores &&
		(cpu.UsedCores >= busyShare*cpu.LimitCores || cpu.OwnCores <= minorShare*cpu.LimitCores)
	switch {
	case !appsDoing || !isStarved(cpu, heldBack, sampledMS) || heldBack < 2*cpu.ThrottledMS:
		return report.Skipped
	case heldBack >= stoppedShare*sampledMS && cpu.LimitCores > 0 && cpu.UsedCores >= busyShare*cpu.LimitCores:
		return report.Critical
	}
	return report.Warning
}

func isStarved(cpu *record.CPUVitals, waitedMS, sampledMS float64) bool {
	return sampledMS >= vitals.MinSampledMS && waitedMS >= starvedShare*sampledMS && waitedMS >= cpu.UsedCores*sampledMS/2
}

func cgroupCPUEvidence(s *record.Snapshot, cpu *record.CPUVitals) []string {
	var evidence []string
	if cpu.ThrottledPeriods > 0 {
		evidence = append(evidence, fmt.Sprintf("In %s it used %s on average and was stopped for %s, summed over CPUs.",
			vitals.SampledFor(s), phrase.Millicores(cpu.UsedCores), human.Millis(cpu.ThrottledMS)))
	}
	if cpu.LifetimePeriods > 0 {
		evidence = append(evidence, fmt.Sprintf("Since the container started: %s of %s throttled (%s).",
			human.Count(cpu.LifetimeThrottledPeriods),
			human.Plural(cpu.LifetimePeriods, "period"), human.Percent(float64(cpu.LifetimeThrottledPeriods)/float64(cpu.LifetimePeriods))))
	}
	if cpu.Shared && cpu.LimitCores > 0 {
		evidence = append(evidence, "podtriage runs in the same cgroup and used "+phrase.Millicores(cpu.OwnCores)+
			", which is left out of "+s.Owner.Name()+"'s use.")
	}
	return evidence
}

func throttlingFix(s *record.Snapshot, v *record.Vitals) string {
	cpu, whose := v.CPU, "the container's CPU limit"
	if s.App != nil && s.App.Container != "" {
		whose = "the CPU limit of container " + s.App.Container
	}
	if cpu.LimitCores == 0 {
		return "Raise the pod's resources.limits.cpu, or remove it and keep the request."
	}
	fix := "Raise " + whose + " from " + phrase.Millicores(cpu.LimitCores) + ", or remove it and keep the request. Start with:" +
		advice.YAML(advice.Object("resources", advice.Object("limits", advice.Keyword("cpu", suggestedLimit(cpu, v.WatchedMS)))).Inline())
	if cpu.UsedCores < busyShare*cpu.LimitCores {
		fix += "\nThe average is well under the limit, so " + s.Owner.Name() + " works in bursts: also size its threads to the limit " +
			"(GOMAXPROCS, -XX:ActiveProcessorCount, worker counts), and look at its exec probes, which spend the same quota."
	}
	return fix
}

// suggestedLimit covers the CPU that was used and the time that it was stopped for, and at least doubles the limit.
func suggestedLimit(cpu *record.CPUVitals, watchedMS float64) string {
	const stepMillicores = 50
	wantedCores := max(cpu.UsedCores+cpu.ThrottledMS/max(watchedMS, 1), 2*cpu.LimitCores)
	return fmt.Sprintf("%.0fm", math.Ceil(math.Round(wantedCores*1000)/stepMillicores)*stepMillicores)
}

func judgeRunQueue(s *record.Snapshot, v *record.Vitals, blame budget.Blame) report.Result {
	cpu, waited := v.CPU, *v.CPU.RunQueueMS
	why, how := vitals.CgroupAdvice(s, v)
	result := report.Result{
		Status: report.OK, Figures: report.Figures{},
		Summary: fmt.Sprintf("By run-queue wait, %s is not short of CPU: it waited %s in %s",
			s.Owner.Name(), human.Millis(waited), vitals.SampledFor(s)),
		Evidence: []string{
			why + " The run-queue wait stands in for its counters, and includes any throttling.",
			fmt.Sprintf("%s's process and children used %s, which leaves out any exec probes, and podtriage %s.",
				s.Owner.Title(), phrase.Millicores(cpu.UsedCores), phrase.Millicores(cpu.OwnCores)),
		},
	}
	if waited < throttledInfoShare*v.WatchedMS && !blame.Finding {
		return result
	}
	result.Status, result.Fix = report.Info, how
	result.Summary = fmt.Sprintf("In %s %s's threads waited %s in all for a CPU (run-queue wait)",
		vitals.SampledFor(s), s.Owner.Name(), human.Millis(waited))
	if !isStarved(cpu, waited, v.WatchedMS) && !blame.Finding {
		return result
	}
	if cpu.UsedCores < cpu.OwnCores {
		result.Status = report.Unknown
		result.Summary += ", but podtriage's own use may be the cause"
		return result
	}
	result.Status, result.Confidence = report.Warning, report.Likely
	blame.Weigh(&result)
	result.Summary += ": it is throttled, or the node is busy"
	result.Fix = "Raise resources.limits.cpu if it is throttled, or the request if the node is busy. The cgroup tells which. " + how
	return result
}

package cpu

import (
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Claims divides the time that the app's threads ran or were ready to, without that of its garbage collector.
func Claims(s *record.Snapshot, d *budget.Demand) []budget.Claim {
	app := usage.Of(s)
	threads, own := d.Slices.Threads, 1-app.CollectorShare()
	throttled := throttledPart(app)
	crowded := (1 - throttled) * neighboursPart(app)
	bottleneck := bottleneckOf(app, d)
	claim := func(kind report.ShareKind, running, waiting float64) budget.Claim {
		held := d.Each(func(i int) float64 {
			return own * (running*threads.Running.At(i) + waiting*threads.WaitingForCPU.At(i))
		})
		return budget.Claim{Kind: kind, Evidence: budget.Working, Held: held, Bottleneck: bottleneck}
	}
	return []budget.Claim{
		// Threads that wait for each other's CPUs wait for the app's own computing.
		claim(report.ShareCPU, 1, 1-throttled-crowded),
		claim(report.ShareThrottled, 0, throttled),
		claim(report.ShareCPUWait, 0, crowded),
		{Kind: report.ShareCPU, Evidence: budget.Suspected, Held: d.InProportion(unsampledCores(app)), Bottleneck: bottleneck},
	}
}

// throttledPart is the fraction of the wait for a CPU that the CPU limit causes. The kernel sums throttled time over CPUs
// and the wait over threads, so with many threads the share of throttled periods is the better guide.
func throttledPart(app usage.App) float64 {
	cpu := app.CPU
	waitedMS := 1000 * app.Seconds * app.Threads().Mean.WaitingForCPU
	byTime := max(cpu.ThrottledMS, vitals.PodHeldBack(cpu)) / max(min(waitedMS, 1000*app.Seconds), 1)
	byPeriods := float64(cpu.ThrottledPeriods) / float64(max(cpu.Periods, 1)) / throttledWarnShare
	return min(max(byTime, byPeriods), 1)
}

// neighboursPart is the fraction of the remaining wait for a CPU that other workloads on the node cause.
func neighboursPart(app usage.App) float64 {
	load := app.Load
	switch {
	case load == nil || app.CPU.Cgroup == 0:
		return 1
	case load.BusyCores < busyNode*float64(load.CPUs):
		return 0
	}
	return max(1-(app.CPU.UsedCores+app.CPU.OwnCores)/load.BusyCores, 0)
}

// bottleneckOf marks the slices in which the app could compute no faster: its threads wait for a
// CPU, or it is held to one for each process.
func bottleneckOf(app usage.App, d *budget.Demand) record.Series {
	threads := d.Slices.Threads
	cpus, oneAtATime := app.UsableCPUs()
	return d.Each(func(i int) float64 {
		running, waiting := threads.Running.At(i), threads.WaitingForCPU.At(i)
		if running+waiting >= waits.Saturated && (waiting >= running || oneAtATime && running+waiting >= waits.Saturated*cpus) {
			return 1
		}
		return 0
	})
}

// unsampledCores is the CPU of threads and child processes that were too short-lived to be sampled, without exec probes.
func unsampledCores(app usage.App) float64 {
	cores := app.CPU.UsedCores - app.Threads().Mean.Running
	if probes := app.Snapshot.ExecProbes; probes != nil && app.CPU.UsedByCgroup {
		for _, schedule := range probes.Schedules {
			for _, run := range schedule.Runs {
				cores -= run.CPUMs / 1000 / app.Seconds
			}
		}
	}
	return max(cores, 0)
}

package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/app/heap"
	"podtriage/probes/internal/kernel/cgroup"
	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// usageTracker follows the CPU, memory and pressure counters of the app's cgroup.
type usageTracker struct {
	group  *cgroup.Group
	shared bool // we are in it too
	own    bool // the kubelet made it for the app's container
	err    error

	firstCPU, lastCPU                      *cpuReading
	firstMemory, lastMemory, fullestMemory *cgroup.Memory
	firstStalls, lastStalls                *stallReading // nil where the kernel does not tell
}

type stallReading struct {
	at              time.Time
	cpu, memory, io time.Duration
}

type cpuReading struct {
	cgroup.CPU
	at  time.Time
	own time.Duration
}

func newUsageTracker(app *record.App) *usageTracker {
	t := &usageTracker{shared: cgroup.SameCPUGroup(app.PID, os.Getpid()), own: app.Container != ""}
	t.group, t.err = cgroup.Of(app.PID)
	return t
}

func (t *usageTracker) read(context.Context) {
	if t.group == nil {
		return
	}
	cpu, cpuErr := t.group.CPU()
	if cpuErr == nil {
		t.lastCPU = &cpuReading{cpu, time.Now(), owncpu.Used()}
		t.firstCPU = cmp.Or(t.firstCPU, t.lastCPU)
	}
	memory, memoryErr := t.group.Memory()
	if memoryErr == nil {
		if t.shared {
			memory.WorkingSetBytes = max(memory.WorkingSetBytes-heap.AnonymousBytes(procfs.Default.Self()), memory.ReclaimableBytes)
		}
		t.firstMemory, t.lastMemory = cmp.Or(t.firstMemory, &memory), &memory
		if t.fullestMemory == nil || memory.Pinned() > t.fullestMemory.Pinned() {
			t.fullestMemory = &memory
		}
	}
	t.err = cmp.Or(cpuErr, memoryErr)
	t.readStalls()
}

func (t *usageTracker) readStalls() {
	cpu, cpuKnown := t.group.Stalled(cgroup.OnCPU)
	memory, memoryKnown := t.group.Stalled(cgroup.OnMemory)
	io, ioKnown := t.group.Stalled(cgroup.OnIO)
	if cpuKnown || memoryKnown || ioKnown {
		t.lastStalls = &stallReading{time.Now(), cpu, memory, io}
		t.firstStalls = cmp.Or(t.firstStalls, t.lastStalls)
	}
}

func (t *usageTracker) stalls() *record.Stalls {
	first, last := t.firstStalls, t.lastStalls
	if first == last {
		return nil
	}
	share := func(stalled time.Duration) float64 { return min(coresOf(stalled, last.at.Sub(first.at)), 1) }
	return &record.Stalls{CPU: share(last.cpu - first.cpu), Memory: share(last.memory - first.memory), IO: share(last.io - first.io)}
}

func (t *usageTracker) paging() *record.Paging {
	first, last := t.firstMemory, t.lastMemory
	if last == nil {
		return nil
	}
	paging := &record.Paging{
		MajorFaults: max(last.MajorFaults-first.MajorFaults, 0), UsedBytes: last.UsedBytes, OfPod: last.OfPod,
		HighBytes: last.HighBytes, HighEvents: max(last.HighEvents-first.HighEvents, 0),
	}
	if last.CountsRefaults {
		paging.RefaultBytes = new(max(last.Refaults-first.Refaults, 0) * int64(os.Getpagesize()))
	}
	return paging
}

// record adds to what the processes' own figures have put in v.CPU.
func (t *usageTracker) record(v *record.Vitals) {
	if t.err != nil {
		v.CgroupError = safetext.Escape(t.err.Error())
		v.CgroupDenied = errors.Is(t.err, os.ErrPermission)
	}
	if first, last := t.firstCPU, t.lastCPU; last != first {
		cpu := cmp.Or(v.CPU, &record.CPUVitals{})
		cpu.Cgroup = t.group.Version()
		cpu.LimitCores = last.Cores()
		cpu.Shared = t.shared
		cpu.LifetimePeriods = last.Periods
		cpu.LifetimeThrottledPeriods = last.ThrottledPeriods
		cpu.Periods = max(last.Periods-first.Periods, 0)
		cpu.ThrottledPeriods = max(last.ThrottledPeriods-first.ThrottledPeriods, 0)
		cpu.ThrottledMS = run.Millis(max(last.Throttled-first.Throttled, 0))
		cpu.HeldBackMS = run.Millis(max(last.HeldBack-first.HeldBack, 0))
		// Any other group without a limit may be a whole host's, and says little about the app.
		cpu.UsedByCgroup = (t.own || last.Quota > 0) && last.Usage > 0
		if cpu.UsedByCgroup {
			used := last.Usage - first.Usage
			own := last.own - first.own
			wall := last.at.Sub(first.at)
			if t.shared {
				used -= own
			}
			cpu.UsedCores, cpu.OwnCores = coresOf(used, wall), coresOf(own, wall)
		}
		v.CPU = cpu
	}
	if first, last, fullest := t.firstMemory, t.lastMemory, t.fullestMemory; last != nil {
		v.Memory = &record.MemoryVitals{
			LimitBytes:       last.LimitBytes, // a hidden one may be the whole node's
			WorkingSetBytes:  fullest.WorkingSetBytes,
			ReclaimableBytes: fullest.ReclaimableBytes,
			GrowthBytes:      last.Pinned() - first.Pinned(),
			OOMKills:         max(last.OOMKills-first.OOMKills, 0),
			LifetimeOOMKills: last.OOMKills,
		}
	}
}

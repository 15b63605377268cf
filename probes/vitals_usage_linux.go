package probes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/cgroup"
	"podtriage/probes/internal/procfs"
)

// usageWatch follows the accounts of the app's cgroup.
type usageWatch struct {
	group  *cgroup.Group
	shared bool // we are in it too
	own    bool // the kubelet made it for the app's container
	err    error

	firstCPU, lastCPU                      *cpuReading
	firstMemory, lastMemory, fullestMemory *cgroup.Memory
}

type cpuReading struct {
	cgroup.CPU
	at  time.Time
	own time.Duration
}

func newUsageWatch(app *App) *usageWatch {
	w := &usageWatch{shared: cgroup.SameCPUGroup(app.PID, os.Getpid()), own: app.Container != ""}
	w.group, w.err = cgroup.Of(app.PID)
	return w
}

func (w *usageWatch) read(context.Context) {
	if w.group == nil {
		return
	}
	cpu, cpuErr := w.group.CPU()
	if cpuErr == nil {
		w.lastCPU = &cpuReading{cpu, time.Now(), cpuClock(unix.CLOCK_PROCESS_CPUTIME_ID)}
		w.firstCPU = cmp.Or(w.firstCPU, w.lastCPU)
	}
	memory, memoryErr := w.group.Memory()
	if memoryErr == nil {
		if w.shared {
			memory.WorkingSetBytes = max(memory.WorkingSetBytes-ownAnonymousBytes(), memory.ReclaimableBytes)
		}
		w.firstMemory, w.lastMemory = cmp.Or(w.firstMemory, &memory), &memory
		if w.fullestMemory == nil || memory.Pinned() > w.fullestMemory.Pinned() {
			w.fullestMemory = &memory
		}
	}
	w.err = cmp.Or(cpuErr, memoryErr)
}

func ownAnonymousBytes() int64 {
	var size, resident, fileBacked int64
	statm, _ := procfs.Default.Self().ReadFile("statm")
	if _, err := fmt.Sscan(string(statm), &size, &resident, &fileBacked); err != nil {
		return 0
	}
	return (resident - fileBacked) * int64(os.Getpagesize())
}

// record adds to what the processes' own figures have put in v.CPU.
func (w *usageWatch) record(v *Vitals) {
	if w.err != nil {
		v.CgroupError, v.CgroupDenied = safetext.Escape(w.err.Error()), errors.Is(w.err, os.ErrPermission)
	}
	if first, last := w.firstCPU, w.lastCPU; last != first {
		cpu := cmp.Or(v.CPU, &CPUVitals{})
		cpu.Cgroup, cpu.LimitCores, cpu.Shared = w.group.Version(), last.Cores(), w.shared
		cpu.LifetimePeriods, cpu.LifetimeThrottledPeriods = last.Periods, last.ThrottledPeriods
		cpu.Periods, cpu.ThrottledPeriods = max(last.Periods-first.Periods, 0), max(last.ThrottledPeriods-first.ThrottledPeriods, 0)
		cpu.ThrottledMS, cpu.HeldBackMS = millis(max(last.Throttled-first.Throttled, 0)), millis(max(last.HeldBack-first.HeldBack, 0))
		// Any other group without a limit may be a whole host's, and says little about the app.
		if cpu.UsedByCgroup = (w.own || last.Quota > 0) && last.Usage > 0; cpu.UsedByCgroup {
			used, own, wall := last.Usage-first.Usage, last.own-first.own, last.at.Sub(first.at)
			if w.shared {
				used -= own
			}
			cpu.UsedCores, cpu.OwnCores = coresOf(used, wall), coresOf(own, wall)
		}
		v.CPU = cpu
	}
	if first, last, fullest := w.firstMemory, w.lastMemory, w.fullestMemory; last != nil {
		v.Memory = &MemoryVitals{
			LimitBytes:       last.LimitBytes, // a hidden one may be the whole node's
			WorkingSetBytes:  fullest.WorkingSetBytes,
			ReclaimableBytes: fullest.ReclaimableBytes,
			GrowthBytes:      last.Pinned() - first.Pinned(),
			OOMKills:         max(last.OOMKills-first.OOMKills, 0),
			LifetimeOOMKills: last.OOMKills,
		}
	}
}

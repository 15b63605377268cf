package app

import (
	"cmp"
	"context"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/internal/manifest"
	"podtriage/probes/internal/app/heap"
	"podtriage/probes/internal/app/volumes"
	"podtriage/probes/internal/kernel/cgroup"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/place"
	"podtriage/probes/record"
)

// resourceTracker follows the app's volumes, heap and tasks, and the node's CPUs.
type resourceTracker struct {
	app       *record.App
	processes *processTracker
	usage     *usageTracker
	volumes   *volumes.Tracker
	heap      heap.Tracker
	spec      *record.Allotted

	first, last *resourceReading
	tasks       *record.Tasks
}

type resourceReading struct {
	at      time.Time
	cpus    map[int]procfs.CPUTime
	allowed unix.CPUSet
	refused int64
}

func newResourceTracker(in *run.Inputs, processes *processTracker, usage *usageTracker) *resourceTracker {
	t := &resourceTracker{app: in.App, processes: processes, usage: usage}
	var mounts []manifest.VolumeMount
	if place.IsThisPod(in.Pod, in.Place) {
		for _, c := range in.Pod.Spec.LongRunning() {
			if c.Name == in.App.Container {
				mounts = c.VolumeMounts
				t.spec = &record.Allotted{
					RequestCores: float64(c.Resources.Requests.CPU.MilliValue()) / 1000, PodMemoryBytes: in.Pod.Spec.SharedMemoryLimit(),
				}
			}
		}
	}
	t.volumes = volumes.New(in.App, mounts)
	return t
}

func (t *resourceTracker) read(ctx context.Context) {
	if t.processes.exited {
		return
	}
	reading := &resourceReading{at: time.Now(), cpus: procfs.Default.CPUTimes()}
	_ = unix.SchedGetaffinity(t.app.PID, &reading.allowed) // with none, the load is not known
	tasks := t.tasksOfUser()
	var traffic map[string]cgroup.IO
	if group := t.usage.group; group != nil {
		traffic = group.IO()
		if account, err := group.Tasks(); err == nil {
			reading.refused = account.Refused
			tasks = tighterOf(tasks, record.Tasks{Count: account.Current, Limit: account.Limit})
			tasks.Cgroup = true
		}
	}
	if t.tasks != nil {
		tasks = tighterOf(*t.tasks, tasks)
	}
	t.tasks = &tasks
	t.first, t.last = cmp.Or(t.first, reading), reading
	t.volumes.Read(ctx, t.processes.family, traffic)
	t.heap.Read(ctx, t.processes.family)
}

// tasksOfUser is a lower bound: RLIMIT_NPROC counts the user's tasks on the whole node.
func (t *resourceTracker) tasksOfUser() record.Tasks {
	tasks := record.Tasks{Count: t.processes.tasks}
	limit, err := procfs.Default.Process(t.app.PID).SoftLimit(procfs.Processes)
	if err == nil && limit < math.MaxInt64 && t.app.UID != 0 { // root is exempt
		tasks.Limit, tasks.OfUser = int64(limit), true
	}
	return tasks
}

// tighterOf gives the task count that is nearer its limit, or a if neither has one.
func tighterOf(a, b record.Tasks) record.Tasks {
	if b.Limit > 0 && (a.Limit == 0 || b.Limit-b.Count <= a.Limit-a.Count) {
		return b
	}
	return a
}

func (t *resourceTracker) record(v *record.Vitals) {
	first, last := t.first, t.last
	if last == nil {
		return
	}
	tasks := *t.tasks
	tasks.Refused, tasks.LifetimeRefused = max(last.refused-first.refused, 0), last.refused
	v.Resources = &record.Resources{
		Volumes: t.volumes.Record(), Paging: t.usage.paging(), Heap: t.heap.Record(), Tasks: &tasks, Spec: t.spec,
	}
	if first == last {
		return
	}
	v.Resources.Load = loadBetween(first, last)
	v.Resources.Stalls = t.usage.stalls()
}

func loadBetween(first, last *resourceReading) *record.NodeLoad {
	load := &record.NodeLoad{NodeCPUs: len(last.cpus)}
	var sum procfs.CPUTime
	for number, cpu := range last.cpus {
		before, known := first.cpus[number]
		if known && last.allowed.IsSet(number) {
			load.CPUs++
			sum.Busy += cpu.Busy - before.Busy
			sum.Stolen += cpu.Stolen - before.Stolen
			sum.Total += cpu.Total - before.Total
		}
	}
	if sum.Total <= 0 { // a sandbox may show only zeros
		return nil
	}
	wall := sum.Total / time.Duration(load.CPUs)
	load.BusyCores, load.StolenCores = coresOf(sum.Busy, wall), coresOf(sum.Stolen, wall)
	return load
}

package pace

import (
	"os"
	"time"

	"podtriage/internal/manifest"
	"podtriage/probes/internal/kernel/cgroup"
	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/record"
)

// What we assume when the app's cgroup cannot be read: a small limit, of which the app uses over half.
const (
	assumedLimitCores = 0.2
	assumedSpareShare = 0.4
)

// ForPod gives the Pacer for a run beside the app, or nil where we share no CPU limit with one.
// The pod may be nil.
func ForPod(place record.Place, app *record.App, pod *manifest.Pod) *Pacer {
	if app == nil {
		return nil
	}
	sameGroup := app.PID != 0 && cgroup.SameCPUGroup(app.PID, os.Getpid())
	limit := assumedLimitCores
	if pod != nil {
		limit = podLimit(pod)
	}
	if !sameGroup && (!place.InPod || limit == 0) {
		return nil
	}
	meter, err := newAppMeter(app.PID, sameGroup)
	switch {
	case err == nil && meter.last.Quota > 0:
		return New(meter.spareCores, owncpu.Used)
	case err == nil || !place.InPod || limit == 0:
		return nil
	}
	return New(func() float64 { return limit * assumedSpareShare }, owncpu.Used)
}

// podLimit is in cores. The kubelet limits a pod only if each of its containers has a limit.
func podLimit(pod *manifest.Pod) (cores float64) {
	for _, container := range pod.Spec.LongRunning() {
		limit := container.Resources.Limits.CPU.MilliValue()
		if limit == 0 {
			return 0
		}
		cores += float64(limit) / 1000
	}
	return cores
}

// appMeter measures how much of its own CPU limit the app leaves unused. We cannot see the pod's limit, but that is the
// sum of its containers', so the pod has at least as much to spare.
type appMeter struct {
	group     *cgroup.Group
	sameGroup bool // we are in the app's cgroup, so its usage includes ours

	last cgroup.CPU
	own  time.Duration
	at   time.Time
}

func newAppMeter(pid int, sameGroup bool) (*appMeter, error) {
	group, err := cgroup.Of(pid)
	if err != nil {
		return nil, err
	}
	cpu, err := group.CPU()
	return &appMeter{group: group, sameGroup: sameGroup, last: cpu, own: owncpu.Used(), at: time.Now()}, err
}

func (m *appMeter) spareCores() float64 {
	cpu, err := m.group.CPU()
	if err != nil || cpu.Usage == 0 || cpu.Quota == 0 {
		return m.last.Cores() * assumedSpareShare
	}
	own, now := owncpu.Used(), time.Now()
	used := cpu.Usage - m.last.Usage
	if m.sameGroup {
		used = max(used-(own-m.own), 0)
	}
	usedCores := float64(used) / float64(now.Sub(m.at))
	m.last, m.own, m.at = cpu, own, now
	return cpu.Cores() - usedCores
}

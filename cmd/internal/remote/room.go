package remote

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"podtriage/internal/manifest"
	"podtriage/probes/record"
)

const (
	// containerBytes is the free memory that each debug container needs. With less, the kernel keeps
	// dropping podtriage's pages and the app's; with 4 MiB or less, the container's start kills the app.
	containerBytes = 16 << 20
	// execBytes is the free memory that makes a kubectl exec in a container safe. It takes about 1 MiB.
	execBytes = 2 << 20
	// warmUp is how long after its start an app may still grow faster than the kubelet samples it.
	warmUp = time.Minute
)

// usage is what one source says of a pod's memory.
type usage struct {
	source record.HeadroomSource
	limit  int64
	// The memory that the kernel cannot reclaim lies between least and most.
	least, most int64
	// knowsCache is true when most leaves out all page cache that can be dropped.
	knowsCache bool
	containers []record.ContainerUse
}

// certainlyFits and mayFit count debug containers.
func (u *usage) certainlyFits() int { return int(max(u.limit-u.most, 0) / containerBytes) }
func (u *usage) mayFit() int        { return int(max(u.limit-u.least, 0) / containerBytes) }

// room is the memory guard's answer for one pod.
type room struct {
	fits int // debug containers at one time
	// blind is true when the pod has a limit, and nothing told how much of it is free.
	blind  bool
	record *record.Headroom // nil if the pod has no limit
}

var unlimitedRoom = room{fits: math.MaxInt}

// roomRequest is a question to the memory guard.
type roomRequest struct {
	pod    *manifest.Pod
	app    string
	wanted int // debug containers
	// readCgroups is the last resort, as it runs a command in the pod. It gives nil if it cannot tell.
	readCgroups func(containers []manifest.Container) *usage
}

// findRoom learns how many debug containers the pod can take without harm to the app.
// With mayExec false it leaves the pod untouched.
func (r *Runner) findRoom(ctx context.Context, target Target, wanted int, mayExec bool) room {
	app, err := appContainer(target.Pod, r.Container)
	if r.Force || err != nil || !target.Runs() || podMemoryLimit(target.Pod) == 0 {
		return unlimitedRoom
	}
	client := r.Client.In(target.Namespace())
	request := roomRequest{pod: target.Pod, app: app.Name, wanted: wanted}
	request.readCgroups = func(containers []manifest.Container) *usage {
		if !mayExec {
			return nil
		}
		return cgroupUsage(ctx, client, target.Pod, containers, request.needed())
	}
	seen := r.kubeletUsage(ctx, target.Pod, request.needed())
	if seen == nil {
		seen = metricsUsage(ctx, client, target.Pod)
	}
	return request.decide(seen)
}

// needed also counts the containers of other runs that go on, which a sample may not show yet.
func (q roomRequest) needed() int { return q.wanted + runningDebugContainers(q.pod) }

// decide starts from what a source outside the pod has told, which is nil if none has.
func (q roomRequest) decide(seen *usage) room {
	if seen == nil {
		return q.decideUnseen()
	}
	settled := seen.certainlyFits() >= q.needed() || seen.mayFit() == seen.certainlyFits()
	if settled && (seen.mayFit() == 0 || !isWarmingUp(q.pod)) {
		return q.answer(seen, seen.certainlyFits())
	}
	if read := q.readCgroups(q.safeToExec(seen)); read != nil && (read.least == read.most || read.certainlyFits() >= q.needed()) {
		return q.answer(read, read.certainlyFits())
	}
	if seen.source == record.FromKubelet && !seen.knowsCache {
		return q.answer(seen, seen.mayFit()) // what is not anonymous memory is nearly always page cache
	}
	return q.answer(seen, seen.certainlyFits())
}

func (q roomRequest) decideUnseen() room {
	unseen := &usage{limit: podMemoryLimit(q.pod)}
	if oomKilledContainer(q.pod) != "" || unseen.limit <= containerBytes {
		return q.answer(unseen, 0)
	}
	read := q.readCgroups(q.appFirst())
	readApp := read != nil && slices.ContainsFunc(read.containers, func(c record.ContainerUse) bool { return c.Name == q.app })
	if readApp || read != nil && read.certainlyFits() >= q.needed() {
		return q.answer(read, read.certainlyFits())
	}
	blind := q.answer(unseen, 1+runningDebugContainers(q.pod))
	blind.blind = true
	return blind
}

func (q roomRequest) answer(seen *usage, fits int) room {
	fits = max(fits-runningDebugContainers(q.pod), 0)
	return room{fits: fits, record: &record.Headroom{
		Entered: fits > 0, Source: seen.source, NeededBytes: containerBytes * int64(1+runningDebugContainers(q.pod)),
		LimitBytes: seen.limit, UsedBytes: seen.least, UncertainBytes: seen.most - seen.least,
		Containers: seen.containers, OOMKilled: quote(oomKilledContainer(q.pod)),
	}}
}

// appFirst gives the running containers. The app usually has the largest limit, so one look is often enough.
func (q roomRequest) appFirst() (containers []manifest.Container) {
	for _, c := range q.pod.Spec.LongRunning() {
		switch {
		case q.pod.StatusOf(c.Name).State.Running == nil:
		case c.Name == q.app:
			containers = slices.Insert(containers, 0, c)
		default:
			containers = append(containers, c)
		}
	}
	return containers
}

// safeToExec leaves out the containers that may be too close to a limit for one more process.
func (q roomRequest) safeToExec(seen *usage) []manifest.Container {
	if seen.source == record.FromKubelet && !seen.knowsCache && seen.certainlyFits() < q.needed() {
		return q.appFirst() // the alternative is to enter the pod, which takes more
	}
	if seen.limit-seen.most < execBytes {
		return nil
	}
	return slices.DeleteFunc(q.appFirst(), func(c manifest.Container) bool {
		return slices.ContainsFunc(seen.containers, func(use record.ContainerUse) bool {
			return use.Name == c.Name && use.LimitBytes > 0 && use.LimitBytes-use.WorkingSetBytes < execBytes
		})
	})
}

// oomKilledContainer counts a bare SIGKILL too, as some OOM kills on cgroup v2 are reported so.
func oomKilledContainer(pod *manifest.Pod) string {
	const killed = 137
	for _, c := range pod.Spec.LongRunning() {
		status := pod.StatusOf(c.Name)
		end := cmp.Or(status.State.Terminated, status.LastState.Terminated)
		if end != nil && (end.Reason == "OOMKilled" || end.ExitCode == killed && c.LivenessProbe == nil && c.StartupProbe == nil) {
			return c.Name
		}
	}
	return ""
}

func runningDebugContainers(pod *manifest.Pod) (count int) {
	for _, c := range pod.Spec.EphemeralContainers {
		if strings.HasPrefix(c.Name, namePrefix) && pod.StatusOf(c.Name).State.Running != nil {
			count++
		}
	}
	return count
}

// lastStart is when the youngest running container started.
func lastStart(pod *manifest.Pod) (last time.Time) {
	for _, c := range pod.Spec.LongRunning() {
		if running := pod.StatusOf(c.Name).State.Running; running != nil && manifest.ParseTime(running.StartedAt).After(last) {
			last = manifest.ParseTime(running.StartedAt)
		}
	}
	return last
}

func isWarmingUp(pod *manifest.Pod) bool { return time.Since(lastStart(pod)) < warmUp }

// startedUp is the time from which a sample of the pod's memory counts. One from the first moments shows an empty pod.
func startedUp(pod *manifest.Pod) time.Time {
	const firstMoments = 3 * time.Second
	start := lastStart(pod)
	from := start.Add(firstMoments)
	for _, condition := range pod.Status.Conditions {
		since := manifest.ParseTime(condition.LastTransitionTime)
		if condition.Type == "Ready" && condition.Status == "True" && since.After(from) && since.Before(start.Add(warmUp)) {
			return since
		}
	}
	return from
}

package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"podtriage/cmd/internal/kubectl"
	"podtriage/internal/manifest"
	"podtriage/probes/record"
)

// podMetrics is a PodMetrics of metrics.k8s.io, which kubectl top shows.
type podMetrics struct {
	Timestamp  time.Time
	Containers []containerMetrics
}

type containerMetrics struct {
	Name  string
	Usage manifest.Limits
}

// metricsUsage touches no pod. It knows only the working set, which counts page cache that is in use.
func metricsUsage(ctx context.Context, client kubectl.Client, pod *manifest.Pod) *usage {
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	out, err := client.Output(ctx, "get",
		"--raw=/apis/metrics.k8s.io/v1beta1/namespaces/"+pod.Metadata.Namespace+"/pods/"+pod.Metadata.Name)
	var metrics podMetrics
	if err != nil || json.Unmarshal([]byte(out), &metrics) != nil || metrics.Timestamp.Before(startedUp(pod)) {
		return nil
	}
	seen := &usage{source: record.FromMetricsAPI, limit: podMemoryLimit(pod)}
	for _, c := range pod.Spec.LongRunning() {
		at := slices.IndexFunc(metrics.Containers, func(sampled containerMetrics) bool { return sampled.Name == c.Name })
		if at < 0 && pod.StatusOf(c.Name).State.Running != nil {
			return nil
		}
		if at >= 0 {
			used := metrics.Containers[at].Usage
			seen.most += used.Memory.Value()
			seen.containers = append(seen.containers, containerUse(pod, c, used.Memory.Value(), used.CPU.MilliValue()))
		}
	}
	return seen
}

// cgroupFiles are those of cgroup v2 and of v1. One cat reads them all, and fails on the two that are missing.
var cgroupFiles = []string{
	"/sys/fs/cgroup/memory.current", "/sys/fs/cgroup/memory.stat",
	"/sys/fs/cgroup/memory/memory.usage_in_bytes", "/sys/fs/cgroup/memory/memory.stat",
}

// sandboxBytes is what the pause container and the runtime hold of the pod's memory, outside any container that can be read.
const sandboxBytes = 1 << 20

// cgroupUsage runs cat in containers, one after another, until it has found room for so many debug
// containers. That takes a quarter of the memory that starting one does. It gives nil if it could read none.
func cgroupUsage(ctx context.Context, client kubectl.Client, pod *manifest.Pod, containers []manifest.Container, needed int) *usage {
	seen := &usage{source: record.FromCgroup, limit: podMemoryLimit(pod), knowsCache: true}
	seen.least = sandboxBytes
	mayHold := map[string]int64{} // by the running containers that have not been read
	for _, c := range pod.Spec.LongRunning() {
		if pod.StatusOf(c.Name).State.Running != nil {
			mayHold[c.Name] = cmp.Or(containerUse(pod, c, 0, 0).LimitBytes, seen.limit)
		}
	}
	for _, c := range containers {
		held, known := readCgroup(ctx, client, pod, c.Name, "")
		if !known {
			continue
		}
		delete(mayHold, c.Name)
		seen.containers = append(seen.containers, containerUse(pod, c, held, 0))
		seen.least += held
		seen.most = seen.least
		for _, limit := range mayHold {
			seen.most += limit
		}
		if seen.certainlyFits() >= needed {
			break
		}
	}
	if len(seen.containers) == 0 {
		return nil
	}
	return seen
}

// readCgroup reads the cgroup that is mounted below root, as a container sees it.
func readCgroup(ctx context.Context, client kubectl.Client, pod *manifest.Pod, container, root string) (held int64, known bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*sourceTimeout)
	defer cancel()
	args := []string{"exec", "pod/" + pod.Metadata.Name, "--container=" + container, "--", "cat"}
	for _, file := range cgroupFiles {
		args = append(args, root+file)
	}
	out, _ := client.Output(ctx, args...)
	return unreclaimableBytes(out)
}

// noRoomError is a pod that turned out to be too full once a debug container was in it.
type noRoomError struct{ room room }

func (*noRoomError) Error() string { return "the pod has too little free memory" }

// checkRoomFromInside is for a pod that was entered blind, as when its image has no cat. The waiting
// container has taken little so far, and may be able to read the app's cgroup before it gets the binary.
func (j *job) checkRoomFromInside(ctx context.Context) error {
	if !j.blind || j.app == "" || j.Pod.Spec.ShareProcessNamespace || j.Pod.Spec.HostPID || len(j.Pod.Spec.LongRunning()) > 1 {
		return nil
	}
	held, known := readCgroup(ctx, j.client, j.Pod, j.name, "/proc/1/root")
	seen := &usage{source: record.FromCgroup, limit: podMemoryLimit(j.Pod), least: held, most: held}
	if !known || seen.certainlyFits() > 0 {
		return nil
	}
	j.stop(ctx)
	seen.containers = []record.ContainerUse{containerUse(j.Pod, j.spec, held, 0)}
	return &noRoomError{roomRequest{pod: j.Pod}.answer(seen, 0)}
}

// unreclaimableBytes reads a cgroup's usage on one line, followed by its memory.stat.
func unreclaimableBytes(files string) (held int64, known bool) {
	first, stat, _ := strings.Cut(files, "\n")
	total, err := strconv.ParseInt(first, 10, 64)
	counters := map[string]int64{}
	for line := range strings.Lines(stat) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		// On cgroup v1 the total_ counters come last, and include the groups below.
		counters[strings.TrimPrefix(name, "total_")], _ = strconv.ParseInt(value, 10, 64)
	}
	if _, complete := counters["active_file"]; err != nil || !complete {
		return 0, false
	}
	return max(total-counters["active_file"]-counters["inactive_file"]-counters["slab_reclaimable"], 0), true
}

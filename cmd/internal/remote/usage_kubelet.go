package remote

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"podtriage/cmd/internal/kubectl"
	"podtriage/internal/manifest"
	"podtriage/probes/record"
)

const (
	// sourceTimeout keeps a kubelet or metrics server that does not answer from holding up the run.
	sourceTimeout = 8 * time.Second
	// samplePeriod is the longest that the kubelet takes from one sample of a cgroup to the next.
	samplePeriod = 20 * time.Second
	// summaryReuse lets the pods of a fleet share one answer of their node.
	summaryReuse = time.Second
	// summaryPatience is how long to ask again. While any container of the node ends, the kubelet may fail or leave pods out,
	// and the sources after it are less safe.
	summaryPatience = 3 * time.Second
)

// statsSummary is the part of the kubelet's /stats/summary that the memory guard reads.
type statsSummary struct{ Pods []podStats }

type podStats struct {
	PodRef     struct{ UID string }
	Memory     memoryStats
	Containers []containerStats
}

type containerStats struct {
	Name   string
	CPU    struct{ UsageNanoCores int64 }
	Memory memoryStats
}

type memoryStats struct {
	Time                      time.Time
	WorkingSetBytes, RSSBytes int64
	AvailableBytes            *int64 // the limit less the working set
}

// nodeSummary is a node's latest answer.
type nodeSummary struct {
	sync.Mutex
	fetched time.Time
	summary *statsSummary // nil if it cannot be had, and empty if the kubelet failed this time
}

func kubeletPath(node, path string) string { return "--raw=/api/v1/nodes/" + node + "/proxy/" + path }

func (r *Runner) summaryOf(ctx context.Context, node string) *statsSummary {
	stored, _ := r.summaries.LoadOrStore(node, new(nodeSummary))
	latest := stored.(*nodeSummary)
	latest.Lock()
	defer latest.Unlock()
	if time.Since(latest.fetched) < summaryReuse {
		return latest.summary
	}
	latest.summary = new(statsSummary)
	decode := func(answer io.Reader) error { return json.NewDecoder(answer).Decode(latest.summary) }
	err := r.Client.Stream(ctx, sourceTimeout, readWhole(decode), "get", kubeletPath(node, "stats/summary?only_cpu_and_memory=true"))
	if err != nil && kubectl.KindOf(err) != kubectl.Other {
		latest.summary = nil
	}
	latest.fetched = time.Now()
	return latest.summary
}

// readWhole drains what read leaves, so that kubectl ends by itself.
func readWhole(read func(io.Reader) error) func(io.Reader) error {
	return func(answer io.Reader) error {
		err := read(answer)
		_, _ = io.Copy(io.Discard, answer)
		return err
	}
}

// kubeletUsage touches no pod, and needs get on nodes/proxy. For a pod that has just started it waits for a sample.
func (r *Runner) kubeletUsage(ctx context.Context, pod *manifest.Pod, needed int) *usage {
	untilSampled := min(time.Until(startedUp(pod).Add(samplePeriod)), samplePeriod)
	giveUp := time.Now().Add(max(untilSampled, summaryPatience))
	for {
		summary := r.summaryOf(ctx, pod.Spec.NodeName)
		if summary == nil {
			return nil
		}
		if seen := summary.usageOf(pod); seen != nil {
			if seen.certainlyFits() < needed {
				r.separateCache(ctx, pod, seen)
			}
			return seen
		}
		if time.Now().After(giveUp) || pause(ctx, summaryReuse) != nil {
			return nil
		}
	}
}

// usageOf is nil unless the pod, or each of its running containers, was sampled after its start-up.
func (s *statsSummary) usageOf(pod *manifest.Pod) *usage {
	at := slices.IndexFunc(s.Pods, func(p podStats) bool { return p.PodRef.UID == pod.Metadata.UID })
	if at < 0 {
		return nil
	}
	stats := s.Pods[at]
	isValid := func(m memoryStats) bool { return !m.Time.Before(startedUp(pod)) }
	seen := &usage{source: record.FromKubelet, limit: podMemoryLimit(pod)}
	allSampled := true
	for _, c := range pod.Spec.LongRunning() {
		if pod.StatusOf(c.Name).State.Running == nil {
			continue
		}
		at := slices.IndexFunc(stats.Containers, func(sampled containerStats) bool { return sampled.Name == c.Name })
		if at < 0 || !isValid(stats.Containers[at].Memory) {
			allSampled = false
			continue
		}
		sampled := stats.Containers[at]
		seen.least += sampled.Memory.RSSBytes
		seen.most += sampled.Memory.WorkingSetBytes
		seen.containers = append(seen.containers, containerUse(pod, c, sampled.Memory.WorkingSetBytes, sampled.CPU.UsageNanoCores/1e6))
	}
	if !allSampled && !isValid(stats.Memory) {
		return nil
	}
	// The pod and its containers are sampled at different times, so the fuller picture counts.
	seen.least = max(seen.least, stats.Memory.RSSBytes)
	seen.most = max(seen.most, stats.Memory.WorkingSetBytes, seen.least)
	if available := stats.Memory.AvailableBytes; available != nil && *available > 0 {
		seen.limit = min(seen.limit, *available+stats.Memory.WorkingSetBytes)
	}
	return seen
}

// separateCache asks cAdvisor how much of the working set is page cache that can be dropped, and how
// much is tmpfs or shared memory, which cannot. Older kubelets do not say.
func (r *Runner) separateCache(ctx context.Context, pod *manifest.Pod, seen *usage) {
	var memory map[string]int64
	err := r.Client.Stream(ctx, sourceTimeout, func(answer io.Reader) (err error) {
		memory, err = podMemoryMetrics(answer, pod)
		return err
	}, "get", kubeletPath(pod.Spec.NodeName, "metrics/cadvisor"))
	if err == nil {
		seen.applyCadvisor(memory)
	}
}

func (u *usage) applyCadvisor(memory map[string]int64) {
	active, known := memory["total_active_file_bytes"]
	if !known || memory["usage_bytes"] == 0 {
		return
	}
	droppable := active + memory["total_inactive_file_bytes"]
	shared := max(memory["cache"]-droppable, 0)
	u.least = max(u.least, memory["rss"]) + shared
	u.most = max(memory["usage_bytes"]-droppable, u.least)
	u.knowsCache = true
}

// podMemoryMetrics gives the container_memory_* series of the pod's own cgroup, by the rest of their names.
// A line reads: NAME{LABELS} VALUE MILLISECONDS.
func podMemoryMetrics(metrics io.Reader, pod *manifest.Pod) (map[string]int64, error) {
	uid := pod.Metadata.UID
	cgroupfsName, systemdName := "pod"+uid+`"`, "pod"+strings.ReplaceAll(uid, "-", "_")+`.slice"`
	memory := map[string]int64{}
	lines := bufio.NewScanner(metrics)
	for lines.Scan() {
		series, isMemory := strings.CutPrefix(lines.Text(), "container_memory_")
		if !isMemory || !strings.Contains(series, cgroupfsName) && !strings.Contains(series, systemdName) {
			continue
		}
		name, _, _ := strings.Cut(series, "{")
		sample := strings.Fields(series[strings.LastIndexByte(series, '}')+1:])
		if len(sample) != 2 {
			continue
		}
		value, valueErr := strconv.ParseFloat(sample[0], 64)
		at, timeErr := strconv.ParseInt(sample[1], 10, 64)
		if valueErr == nil && timeErr == nil && !time.UnixMilli(at).Before(startedUp(pod)) {
			memory[name] = int64(value)
		}
	}
	return memory, lines.Err()
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

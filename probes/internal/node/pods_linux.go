package node

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/kernel/cgroup"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/node/execload"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

const (
	// podsEvery is how often the pods' cgroups are read, which opens a few files for every pod.
	podsEvery = 3 * time.Second
	// The report keeps the top maxRanked pods by CPU, and as many by I/O.
	maxRanked = 5
)

// podTracker follows what each pod of the node uses.
type podTracker struct {
	mount       string
	own         string // podtriage's own pod, which is left out of the ranking
	first       map[string]cgroup.Pod
	firstCPUs   map[int]procfs.CPUTime
	began, read time.Time
	load        *record.PodLoad
}

// trackPods starts tracking. It finds the node's cgroups under /host, where `kubectl debug node/` mounts the node's
// root, or else under /.
func trackPods() *podTracker {
	t := &podTracker{firstCPUs: procfs.Default.CPUTimes(), began: time.Now(), read: time.Now()}
	for _, mount := range []string{"/host/sys/fs/cgroup", "/sys/fs/cgroup"} {
		if len(t.first) == 0 {
			t.mount, t.first = mount, cgroup.Pods(mount)
		}
	}
	t.own = cgroup.PodOf(t.mount, os.Getpid())
	return t
}

func (t *podTracker) sample(last bool, names map[string]execload.Name) *record.PodLoad {
	if !last && time.Since(t.read) < podsEvery {
		return t.load
	}
	t.read = time.Now()
	load := &record.PodLoad{WatchedMS: run.Millis(t.read.Sub(t.began)), CPUs: len(t.firstCPUs)}
	for number, cpu := range procfs.Default.CPUTimes() {
		load.BusyMS += run.Millis(cpu.Busy - cmp.Or(t.firstCPUs[number], cpu).Busy)
	}
	if len(t.first) > 0 {
		pods := cgroup.Pods(t.mount)
		delete(pods, t.own)
		load.Pods, load.Busiest = len(pods), rankPods(t.first, pods, names)
	}
	t.load = load
	return load
}

// rankPods gives the pods that used the most CPU, and then those of the rest that did the most I/O.
func rankPods(before, after map[string]cgroup.Pod, names map[string]execload.Name) []record.PodUse {
	var uses []record.PodUse
	for _, group := range slices.Sorted(maps.Keys(after)) {
		now, then := after[group], before[group]
		uid := strings.TrimSuffix(group[strings.LastIndex(group, "pod")+len("pod"):], ".slice")
		use := record.PodUse{
			UID: strings.ReplaceAll(uid, "_", "-"), CPUMS: run.Millis(max(now.CPU-then.CPU, 0)),
			Operations: max(now.IO.Operations-then.IO.Operations, 0), Bytes: max(now.IO.Bytes-then.IO.Bytes, 0),
		}
		for _, child := range now.Children {
			id := strings.TrimSuffix(child[strings.LastIndexByte(child, '-')+1:], ".scope")
			if name, known := names[id]; known {
				use.Namespace, use.Pod = safetext.Escape(name.Namespace), safetext.Escape(name.Pod)
			}
		}
		uses = append(uses, use)
	}
	slices.SortStableFunc(uses, func(a, b record.PodUse) int { return cmp.Compare(b.CPUMS, a.CPUMS) })
	others := uses[min(len(uses), maxRanked):]
	slices.SortStableFunc(others, func(a, b record.PodUse) int { return cmp.Compare(b.Operations, a.Operations) })
	return uses[:min(len(uses), 2*maxRanked)]
}

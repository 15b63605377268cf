package node

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/kernel/pauses"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/node/execload"
	"podtriage/probes/record"
)

const (
	// shortestExec is the life of a `runc exec` on an idle node. A longer gap between two polls can hide one.
	shortestExec = 25 * time.Millisecond
	// daemonsEvery is how often the daemons' CPU is read. A full node has hundreds of them.
	daemonsEvery = time.Second
	// discoverEvery is how often all processes are read to find new daemons, and the containers' names again.
	discoverEvery = 30 * time.Second
	maxBusiest    = 10
	shortIDBytes  = 13
)

type execLoadTracker struct {
	daemons             *execload.Daemons
	usage               []record.DaemonCPU
	names               map[string]execload.Name
	sampled, discovered time.Time
	unread              string

	mu      sync.Mutex
	counter *execload.Counter
	blind   pauses.Meter // adds up the time by which gaps between polls exceed shortestExec
}

// trackExecLoad returns nil when no container runtime is in sight.
func trackExecLoad() *execLoadTracker {
	daemons, err := execload.NewDaemons(procfs.Default)
	if err != nil || !daemons.SeesRuntime() {
		return nil
	}
	t := &execLoadTracker{daemons: daemons, names: execload.Names(), discovered: time.Now()}
	t.counter, err = execload.NewCounter(procfs.Default)
	if err != nil {
		t.unread = safetext.Escape(err.Error())
	}
	return t
}

func (t *execLoadTracker) poll(ctx context.Context) {
	ticker := time.NewTicker(execload.PollEvery)
	defer ticker.Stop()
	began := time.Now()
	for t.unread == "" && ctx.Err() == nil {
		<-ticker.C
		t.look(began)
	}
}

func (t *execLoadTracker) look(began time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	t.counter.Poll(now)
	t.blind.Woke(now.Sub(began), shortestExec)
}

func (t *execLoadTracker) sample(last bool) *record.ExecLoad {
	t.mu.Lock()
	counts := maps.Clone(t.counter.ByContainer)
	load := &record.ExecLoad{
		Unread: t.unread, Execs: t.counter.Execs, Containers: len(counts),
		BlindS: t.blind.Total.Round(time.Millisecond).Seconds(),
	}
	t.mu.Unlock()

	if last || time.Since(t.discovered) >= discoverEvery {
		t.daemons.Discover()
		t.names, t.discovered = execload.Names(), time.Now()
	}
	if last || time.Since(t.sampled) >= daemonsEvery {
		t.usage, t.sampled = daemonsByCPU(t.daemons.Sample()), time.Now()
	}
	load.Daemons = t.usage

	ids := slices.SortedStableFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for _, id := range ids[:min(len(ids), maxBusiest)] {
		name := t.names[id]
		load.Busiest = append(load.Busiest, record.ContainerExecs{
			ID: id[:shortIDBytes], Execs: counts[id],
			Namespace: safetext.Escape(name.Namespace), Pod: safetext.Escape(name.Pod), Container: safetext.Escape(name.Container),
		})
	}
	return load
}

func daemonsByCPU(groups map[string]execload.Usage) []record.DaemonCPU {
	var daemons []record.DaemonCPU
	for name, usage := range groups {
		daemons = append(daemons, record.DaemonCPU{
			Name: name, Processes: usage.Processes,
			CPUMS: float64(usage.CPU.Milliseconds()), ChildrenCPUMS: float64(usage.ChildrenCPU.Milliseconds()),
		})
	}
	slices.SortStableFunc(daemons, func(a, b record.DaemonCPU) int {
		return cmp.Or(cmp.Compare(b.CPUMS+b.ChildrenCPUMS, a.CPUMS+a.ChildrenCPUMS), cmp.Compare(a.Name, b.Name))
	})
	return daemons
}

package probes

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/execload"
	"podtriage/probes/internal/procfs"
)

const (
	// shortestExec is the life of a `runc exec` on an idle node. A longer gap between two looks can hide one.
	shortestExec = 25 * time.Millisecond
	// daemonsEvery spaces the readings of the daemons, of which a full node has hundreds.
	daemonsEvery = time.Second
	// discoverEvery spaces the readings of every process and of the containers' names.
	discoverEvery = 30 * time.Second
	maxBusiest    = 10
	shortIDBytes  = 13
)

type execLoadWatch struct {
	daemons             *execload.Daemons
	usage               []DaemonCPU
	names               map[string]execload.Name
	sampled, discovered time.Time
	unread              string

	mu      sync.Mutex
	counter *execload.Counter
	blind   time.Duration
}

// watchExecLoad returns nil when no container runtime is in sight.
func watchExecLoad() *execLoadWatch {
	daemons, err := execload.NewDaemons(procfs.Default)
	if err != nil || !daemons.SeesRuntime() {
		return nil
	}
	w := &execLoadWatch{daemons: daemons, names: execload.Names(), discovered: time.Now()}
	if w.counter, err = execload.NewCounter(procfs.Default); err != nil {
		w.unread = safetext.Escape(err.Error())
	}
	return w
}

func (w *execLoadWatch) poll(ctx context.Context) {
	ticker := time.NewTicker(execload.PollEvery)
	defer ticker.Stop()
	for previous := time.Now(); w.unread == "" && ctx.Err() == nil; {
		<-ticker.C
		w.mu.Lock()
		now := time.Now()
		w.counter.Poll(now)
		w.blind += max(0, now.Sub(previous)-shortestExec)
		w.mu.Unlock()
		previous = now
	}
}

func (w *execLoadWatch) sample(last bool) *ExecLoad {
	w.mu.Lock()
	counts := maps.Clone(w.counter.ByContainer)
	load := &ExecLoad{Unread: w.unread, Execs: w.counter.Execs, Containers: len(counts), BlindS: w.blind.Round(time.Millisecond).Seconds()}
	w.mu.Unlock()

	if last || time.Since(w.discovered) >= discoverEvery {
		w.daemons.Discover()
		w.names, w.discovered = execload.Names(), time.Now()
	}
	if last || time.Since(w.sampled) >= daemonsEvery {
		w.usage, w.sampled = daemonsByCPU(w.daemons.Sample()), time.Now()
	}
	load.Daemons = w.usage

	ids := slices.SortedStableFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for _, id := range ids[:min(len(ids), maxBusiest)] {
		name := w.names[id]
		load.Busiest = append(load.Busiest, ContainerExecs{
			ID: id[:shortIDBytes], Execs: counts[id],
			Namespace: safetext.Escape(name.Namespace), Pod: safetext.Escape(name.Pod), Container: safetext.Escape(name.Container),
		})
	}
	return load
}

func daemonsByCPU(groups map[string]execload.Usage) []DaemonCPU {
	var daemons []DaemonCPU
	for name, usage := range groups {
		daemons = append(daemons, DaemonCPU{
			Name: name, Processes: usage.Processes,
			CPUMS: float64(usage.CPU.Milliseconds()), ChildrenCPUMS: float64(usage.ChildrenCPU.Milliseconds()),
		})
	}
	slices.SortStableFunc(daemons, func(a, b DaemonCPU) int {
		return cmp.Or(cmp.Compare(b.CPUMS+b.ChildrenCPUMS, a.CPUMS+a.ChildrenCPUMS), cmp.Compare(a.Name, b.Name))
	})
	return daemons
}

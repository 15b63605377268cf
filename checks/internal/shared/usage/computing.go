package usage

import (
	"slices"
	"strings"

	"podtriage/checks/internal/shared/waits"
	"podtriage/probes/record"
)

// collectorThreads start the names of the threads that only collect garbage, or in Node.js mostly.
var collectorThreads = map[record.Runtime][]string{
	record.RuntimeJVM: {
		"VM Thread", "GC Thread", "G1 Conc", "G1 Main", "ZWorker", "ZDriver", "XWorker", "XDriver", "Shenandoah", "ParGC", "CMS ",
	},
	record.RuntimeNode:   {"V8Worker", "node-V8Worker"},
	record.RuntimeDotNet: {".NET BGC", ".NET Server GC"},
}

// Running picks the threads on a CPU, for GroupWithMost.
func Running(states record.ThreadStates) float64 { return states.Running }

// Collects reports whether a group of threads is the runtime's garbage collector.
func (c App) Collects(g record.ThreadGroup) bool {
	return slices.ContainsFunc(collectorThreads[c.Threads().Runtime], func(prefix string) bool { return strings.HasPrefix(g.Name, prefix) })
}

// CollectorShare is the garbage collector's part of the time that the app's threads ran.
func (c App) CollectorShare() float64 {
	var collecting float64
	for _, g := range c.Threads().Groups {
		if c.Collects(g) {
			collecting += g.Mean.Running
		}
	}
	if collecting == 0 {
		return 0
	}
	return collecting / max(c.Threads().Mean.Running, collecting)
}

// UsableCPUs is how many CPUs the app can use, if that is one for each process: with an event
// loop, an interpreter's global lock, or one thread that does all the work.
func (c App) UsableCPUs() (cpus float64, oneAtATime bool) {
	g := c.GroupWithMost(Running)
	workers := max(g.Processes-1, 1) // the first may only supervise
	switch c.Threads().Runtime {
	case record.RuntimeNode, record.RuntimePython, record.RuntimeRuby, record.RuntimePHP:
		return float64(workers), true
	}
	return 1, c.busiestOf(g).Running >= waits.Saturated*c.States.Running
}

func (c App) busiestOf(g record.ThreadGroup) record.ThreadLoad {
	if c.InQueue {
		return g.BusiestWhileQueued
	}
	return g.Busiest
}

// OneThread finds a thread that computes all the time while requests wait for it. It also finds the
// threads of an interpreter that take turns at its global lock, and their share of the time is then 0.
func (c App) OneThread() (g record.ThreadGroup, busyShare float64, found bool) {
	const queuedShare = 1.0 / 3
	b := c.Budget
	if !b.Harm.Harmful() && b.QueueShare() < queuedShare {
		return g, 0, false
	}
	g = c.GroupWithMost(Running)
	busiest, together := c.busiestOf(g), c.StatesOf(g)
	busyShare = min(busiest.Running+busiest.WaitingForCPU, 1)
	if busyShare >= waits.Saturated && c.States.Running-busiest.Running < waits.Saturated*busiest.Running {
		return g, busyShare, true
	}
	runtime := c.Threads().Runtime
	takeTurns := (runtime == record.RuntimePython || runtime == record.RuntimeRuby) && g.Threads > 2*g.Processes && g.Processes <= 2
	return g, 0, takeTurns && together.Running+together.WaitingForCPU >= waits.Saturated && together.Running < 2*waits.Saturated
}

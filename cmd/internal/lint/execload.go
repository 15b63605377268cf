package lint

import (
	"cmp"
	"maps"
	"slices"

	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// How much of the load the report lists; the rest is counted.
const (
	maxWorstInCluster = 10
	maxWorstOnNode    = 3
	maxListedProbes   = 6
	// maxListedNodes is the largest cluster that Kubernetes supports.
	maxListedNodes = 5000
)

// load is the exec probes of the cluster or of one node.
type load struct {
	probes    int
	perSecond float64
	parts     []loadPart
}

// loadPart is one workload's part of a load.
type loadPart struct {
	workload  *workload
	probed    *podSource // has the probes, which the workload's template may have lost in a rollout
	pods      int
	perSecond float64
}

// add adds some of a workload's pods. All of one workload's must be added in a row.
func (l *load) add(w *workload, s podGroup) {
	if len(l.parts) == 0 || l.parts[len(l.parts)-1].workload != w {
		l.parts = append(l.parts, loadPart{workload: w, probed: s.podSource})
	}
	part, rate := &l.parts[len(l.parts)-1], s.rate()*float64(s.count)
	part.pods += s.count
	part.perSecond += rate
	l.probes += len(s.execProbes) * s.count
	l.perSecond += rate
}

func (l *load) worst(n int) (records []record.ManifestWorkload) {
	slices.SortStableFunc(l.parts, func(a, b loadPart) int { return cmp.Compare(b.perSecond, a.perSecond) })
	for _, part := range l.parts[:min(n, len(l.parts))] {
		summary := part.workload.record()
		summary.Pods = part.pods
		summary.ExecsPerSecond = part.perSecond
		for _, p := range part.probed.execProbes[:min(maxListedProbes, len(part.probed.execProbes))] {
			summary.ExecProbes = append(summary.ExecProbes, record.ManifestProbe{
				Container: shownName(p.container), Sidecar: p.sidecar, Kind: string(p.kind), PeriodS: p.period, Port: p.port,
				Command: safetext.Clip(safetext.Escape(safetext.MaskCommand(p.command)), maxText),
			})
		}
		records = append(records, summary)
	}
	return records
}

func execProbes(workloads []*workload, nodes int) record.ManifestExecProbes {
	summary := record.ManifestExecProbes{NodeCount: nodes}
	var cluster load
	byNode := map[string]*load{}
	for _, w := range workloads {
		for _, s := range w.groups {
			summary.StartupProbes += s.startupProbes * s.count
			if len(s.execProbes) == 0 {
				continue
			}
			cluster.add(w, s)
			if s.node == "" {
				summary.UnplacedPerSecond += s.rate() * float64(s.count)
				continue
			}
			if byNode[s.node] == nil {
				byNode[s.node] = new(load)
			}
			byNode[s.node].add(w, s)
		}
	}
	summary.Probes = cluster.probes
	summary.ExecsPerSecond = cluster.perSecond
	summary.Worst = cluster.worst(maxWorstInCluster)
	names := slices.SortedStableFunc(maps.Keys(byNode), func(a, b string) int {
		return cmp.Or(cmp.Compare(byNode[b].perSecond, byNode[a].perSecond), cmp.Compare(a, b))
	})
	for _, name := range names[:min(maxListedNodes, len(names))] {
		l := byNode[name]
		summary.Nodes = append(summary.Nodes, record.ManifestNode{
			Name: shownName(name), Probes: l.probes, ExecsPerSecond: l.perSecond, Worst: l.worst(maxWorstOnNode),
		})
	}
	return summary
}

// nodeCount is what the user said, or else how many nodes the input names.
func (in *Input) nodeCount() int {
	names := maps.Clone(in.nodes)
	for _, u := range in.sources {
		if u.node != "" && u.pods > 0 {
			names[u.node] = true
		}
	}
	return cmp.Or(in.options.Nodes, len(names))
}

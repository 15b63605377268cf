package lint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// workload is the object that a user edits, such as a Deployment, with the pods that come from it.
type workload struct {
	ref
	// spec is the workload's own object if the input has it, else one of its pods.
	spec   *podSource
	groups []podGroup
}

// podGroup is some pods with one spec: either one pod of the input, or the replicas that the input has no pod for.
type podGroup struct {
	*podSource
	count int
}

func (w *workload) pods() (n int) {
	for _, s := range w.groups {
		n += s.count
	}
	return n
}

// workloads groups the pods and controllers under their topmost owners, in order of namespace and name.
func (in *Input) workloads(nodes int) []*workload {
	byRoot, seen := map[ref]*workload{}, map[ref]int{}
	sources := slices.SortedStableFunc(maps.Values(in.sources), func(a, b *podSource) int { return a.compare(b.ref) })
	for _, u := range sources {
		if u.kind == "Pod" && u.pods == 0 || u.completeness == noContainers {
			continue
		}
		root := in.rootOf(u)
		w := byRoot[root]
		if w == nil {
			w = &workload{ref: root, spec: u}
			byRoot[root] = w
		}
		if u.ref == root || w.spec.ref != root && w.spec.pods == 0 {
			w.spec = u
		}
		u.addName(root.name)
		if u.kind == "Pod" {
			w.groups = append(w.groups, podGroup{u, 1})
			seen[root]++
			if u.owner != root {
				seen[u.owner]++
			}
		}
	}
	for _, u := range sources {
		w := byRoot[in.rootOf(u)]
		// A Deployment's replicas already cover its ReplicaSets. A CronJob has none, so its Jobs count.
		if w == nil || u.kind == "Pod" || w.spec.ref == w.ref && w.spec != u && w.kind != "CronJob" {
			continue
		}
		wanted := u.pods
		if u.perNode {
			wanted = max(nodes, 1)
		}
		if missing := wanted - seen[u.ref]; missing > 0 {
			w.groups = append(w.groups, podGroup{u, missing})
		}
	}
	return slices.SortedStableFunc(maps.Values(byRoot), func(a, b *workload) int { return a.compare(b.ref) })
}

// rootOf goes from a pod to its ReplicaSet or Job, and from those to their Deployment or CronJob.
func (in *Input) rootOf(u *podSource) ref {
	root := u.ref
	if u.kind == "Pod" && u.owner != (ref{}) {
		root = u.owner
	}
	middle, present := in.sources[root]
	switch {
	case present && slices.Contains([]string{"Deployment", "Rollout", "DeploymentConfig", "CronJob"}, middle.owner.kind):
		return middle.owner
	case present || root.kind != "ReplicaSet":
		return root
	}
	// The ReplicaSet is not in the input, but its name is its owner's and a hash.
	dash := strings.LastIndexByte(root.name, '-')
	name := root.name[:max(dash, 0)]
	if rollout := (ref{root.namespace, "Rollout", name}); in.sources[rollout] != nil {
		return rollout
	}
	deployment := ref{root.namespace, "Deployment", name}
	if in.sources[deployment] != nil || dash > 0 && root.name[dash+1:] == u.templateHash {
		return deployment
	}
	return root
}

const (
	// maxName is the longest name that the API server takes.
	maxName = 253
	// maxText bounds a command or a path in the report.
	maxText = 300
)

func shownName(name string) string { return safetext.Clip(safetext.Escape(name), maxName) }

func (w *workload) record() record.ManifestWorkload {
	return record.ManifestWorkload{
		Kind: shownName(w.kind), Name: shownName(w.name), Namespace: shownName(w.spec.namedNamespace),
		File: safetext.Clip(safetext.Escape(w.spec.file), maxText), Pods: w.pods(),
	}
}

// largest returns the n workloads with the most pods.
func largest(workloads []*workload, n int) []*workload {
	sorted := slices.Clone(workloads)
	slices.SortStableFunc(sorted, func(a, b *workload) int { return cmp.Compare(b.pods(), a.pods()) })
	return sorted[:min(n, len(sorted))]
}

package procfs

import (
	"os"
	"slices"
)

// FamilyOf gives a process and its descendants, breadth first, leaving out podtriage and its children.
func FamilyOf(root Stat, stats []Stat) []Stat {
	children := map[int][]int{}
	for i, stat := range stats {
		if stat.PID != os.Getpid() && stat.PID != root.PID {
			children[stat.Parent] = append(children[stat.Parent], i)
		}
	}
	family := []Stat{root}
	for i := 0; i < len(family); i++ {
		for _, child := range children[family[i].PID] {
			family = append(family, stats[child])
		}
	}
	return family
}

// ContainerRoot is the first process of the app's container. Its family includes what an entrypoint
// script started beside the app.
func (f FS) ContainerRoot(app Stat, stats []Stat) Stat {
	root := app
	for {
		parent := slices.IndexFunc(stats, func(s Stat) bool { return s.PID == root.Parent })
		if parent < 0 || f.Process(root.Parent).Container() != f.Process(app.PID).Container() {
			return root
		}
		root = stats[parent]
	}
}

// IsNodeProcess knows the processes that are in sight only from the node's own PID namespace.
func (f FS) IsNodeProcess(stat Stat) bool {
	if stat.Name != "kubelet" && stat.Name != "kthreadd" {
		return false
	}
	status, err := f.Process(stat.PID).Status()
	return err == nil && !status.Nested
}

package procfs

import "os"

// FamilyOf gives a process and its descendants, level by level, without us and ours.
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

// IsNodeProcess knows the processes that are in sight only from the node's own PID namespace.
func (f FS) IsNodeProcess(stat Stat) bool {
	if stat.Name != "kubelet" && stat.Name != "kthreadd" {
		return false
	}
	status, err := f.Process(stat.PID).Status()
	return err == nil && !status.Nested
}

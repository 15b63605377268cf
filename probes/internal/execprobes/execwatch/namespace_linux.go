package execwatch

import (
	"os"
	"slices"

	"podtriage/probes/internal/kernel/procfs"
)

// InHostNamespace reports whether we are in the machine's first PID namespace, which nothing can
// enter from outside. The kernel gives it a fixed number.
func InHostNamespace(fs procfs.FS) bool {
	link, _ := os.Readlink(fs.Self().Path("ns/pid"))
	return link == "pid:[4026531836]"
}

// SeesOthers reports whether /proc is there and shows process 1, which hidepid would hide.
func SeesOthers(fs procfs.FS) bool {
	_, err := fs.Process(1).Stat()
	return err == nil
}

// Containers names the containers that have a process in the namespace now.
func Containers(fs procfs.FS) []string {
	var names []string
	stats, _ := fs.Stats()
	stats = slices.DeleteFunc(stats, func(stat procfs.Stat) bool { return stat.Parent != 0 })
	for _, stat := range stats[:min(len(stats), maxTrees)] {
		if name := fs.Process(stat.PID).Container().Name; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

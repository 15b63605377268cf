// Package appfinder picks the app's main process among those that a debug container sees.
package appfinder

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"podtriage/internal/proctext"
	"podtriage/internal/sidecars"
	"podtriage/probes/internal/kernel/procfs"
)

const (
	// A shell's child is a step of a script, and not the app, if it started more than lateStart after the shell and is
	// younger than settled.
	lateStart = 5 * time.Second
	settled   = 10 * time.Second
)

// Process is a candidate for the app.
type Process struct {
	procfs.Stat
	Container string
}

// Find gives the main process of each visible container, the likeliest app first. wanted is a container's name, or "".
// It finds nothing when we see only our own container.
func Find(fs procfs.FS, stats []procfs.Stat, self int, wanted string) []Process {
	f := newFinder(fs, stats, self)
	return f.mainProcesses(f.containerRoots(), wanted)
}

// FindOnNode is Find for a pod that sees the node's processes. It keeps to the containers of our pod.
func FindOnNode(fs procfs.FS, stats []procfs.Stat, self int, wanted string) []Process {
	f := newFinder(fs, stats, self)
	pod := fs.Process(self).Container().PodUID
	var roots []Process
	seen := map[string]bool{}
	for _, shim := range stats {
		if pod == "" || !strings.HasPrefix(shim.Name, "containerd-shim") && !strings.HasPrefix(shim.Name, "conmon") {
			continue
		}
		// A shim's oldest child in a container is its first process; the rest are execs and orphans.
		for _, stat := range f.children[shim.PID] {
			container := fs.Process(stat.PID).Container()
			if container.PodUID != pod || seen[container.Name] || strings.HasPrefix(stat.Name, "runc") {
				continue
			}
			seen[container.Name] = true
			if !isDebugger(container.Name) && !isDebugger(stat.Name) {
				roots = append(roots, Process{stat, container.Name})
			}
		}
	}
	return f.mainProcesses(roots, wanted)
}

// mainProcesses gives the main process of each container, from its first one. The likeliest app comes first.
func (f *finder) mainProcesses(roots []Process, wanted string) []Process {
	var found []Process
	for _, root := range roots {
		if main, ok := f.unwrap(root.Stat); ok {
			found = append(found, Process{main, root.Container})
		}
	}
	rank := func(p Process) int {
		switch {
		case wanted != "" && p.Container == wanted:
			return 0
		case isSidecar(p.Name) || isSidecar(p.Container):
			return 2
		}
		return 1
	}
	slices.SortStableFunc(found, func(a, b Process) int { return cmp.Compare(rank(a), rank(b)) })
	return found
}

// Entered reports whether we came into this PID namespace from outside, as a debug container does.
func Entered(fs procfs.FS) bool {
	stat, err := fs.Self().Stat()
	for err == nil && stat.Parent != 0 {
		stat, err = fs.Process(stat.Parent).Stat()
	}
	return err == nil && stat.PID != 1
}

type finder struct {
	fs       procfs.FS
	self     int
	children map[int][]procfs.Stat // oldest first
	ours     map[int]bool          // we and our ancestors
	now      time.Duration
}

func newFinder(fs procfs.FS, stats []procfs.Stat, self int) *finder {
	f := &finder{fs: fs, self: self, children: map[int][]procfs.Stat{}, ours: map[int]bool{}}
	f.now, _ = fs.Uptime()
	stats = slices.Clone(stats)
	slices.SortStableFunc(stats, func(a, b procfs.Stat) int { return cmp.Compare(a.Started, b.Started) })
	parents := map[int]int{}
	for _, stat := range stats {
		parents[stat.PID] = stat.Parent
		if !stat.Zombie() {
			f.children[stat.Parent] = append(f.children[stat.Parent], stat)
		}
	}
	for pid := self; pid != 0 && !f.ours[pid]; pid = parents[pid] {
		f.ours[pid] = true
	}
	return f
}

// containerRoots gives the first process of each container. One that the runtime started has
// parent 0, but so has each later kubectl exec, probe and debug container.
func (f *finder) containerRoots() []Process {
	entered := f.children[0]
	first := slices.IndexFunc(entered, func(s procfs.Stat) bool { return s.PID == 1 })
	if first < 0 {
		return nil
	}
	if f.program(entered[first]) != "pause" && entered[first].Name != "pause" && !f.isSandbox(entered) {
		return []Process{{entered[first], f.fs.Process(1).Container().Name}}
	}
	var roots []Process
	seen := map[string]bool{}
	for _, stat := range slices.Concat(entered, f.children[1]) {
		if stat.PID == 1 || f.ours[stat.PID] || strings.HasPrefix(stat.Name, "runc:") {
			continue
		}
		container := f.fs.Process(stat.PID).Container().Name
		if !seen[container] && !isDebugger(container) && !isDebugger(stat.Name) {
			seen[container] = true
			roots = append(roots, Process{stat, container})
		}
	}
	return roots
}

// isSandbox reports whether PID 1 is the pod's sandbox under another name than pause. The sandbox has no termination
// log mounted, while the containers beside it have.
func (f *finder) isSandbox(entered []procfs.Stat) bool {
	if f.fs.Process(1).Container().Name != "" {
		return false
	}
	return slices.ContainsFunc(entered, func(stat procfs.Stat) bool {
		container := f.fs.Process(stat.PID).Container().Name
		return container != "" && !f.ours[stat.PID] && !isDebugger(container)
	})
}

// unwrap descends through init programs and entrypoint scripts to the real program.
func (f *finder) unwrap(stat procfs.Stat) (procfs.Stat, bool) {
	for {
		program := f.program(stat)
		shell := proctext.IsShell(program)
		// The jobs of a shell that started us are the user's, not the app.
		if f.ours[stat.PID] && (shell || stat.PID == f.self) {
			return stat, false
		}
		if !shell && !isWrapper(program) && !isWrapper(stat.Name) {
			return stat, !f.ours[stat.PID]
		}
		child, ok := f.mainChild(stat, shell)
		if !ok {
			return stat, !f.ours[stat.PID]
		}
		stat = child
	}
}

// mainChild picks the child with the most memory, as helpers beside the app (log shippers, watchdogs) are small.
func (f *finder) mainChild(parent procfs.Stat, shell bool) (main procfs.Stat, found bool) {
	for _, child := range f.children[parent.PID] {
		passing := shell && child.Started-parent.Started > lateStart && f.now-child.Started < settled
		if !f.ours[child.PID] && !passing && (!found || child.RSSBytes > main.RSSBytes) {
			main, found = child, true
		}
	}
	return main, found
}

// program is the name of the process's executable. It prefers argv[0], because a script's process is named after the script.
func (f *finder) program(stat procfs.Stat) string {
	if args, _ := f.fs.Process(stat.PID).Cmdline(); len(args) > 0 {
		return strings.TrimPrefix(path.Base(args[0]), "-")
	}
	return stat.Name
}

func isWrapper(name string) bool {
	return slices.Contains([]string{
		"tini", "tini-static", "dumb-init", "docker-init", "catatonit", "init",
		"s6-svscan", "s6-supervise", "runsvdir", "runsv", "supervisord", "su", "sudo", "runuser", "timeout",
	}, name)
}

// isSidecar goes by name. Start order would not do, since a native sidecar starts before the app.
func isSidecar(name string) bool {
	idle := name == "sleep" || name == "tail"
	return idle || sidecars.Likely(name)
}

func isDebugger(name string) bool {
	return name == "debugger" || strings.HasPrefix(name, "debugger-") || strings.HasPrefix(name, "podtriage")
}

package execload

import (
	"strings"
	"time"

	"podtriage/probes/internal/kernel/procfs"
)

// The daemon groups that callers refer to. Any other group is named after its daemon.
const (
	Systemd = "systemd"
	Shims   = "shims"
)

func groupOf(name string) (group string, known bool) {
	switch name {
	case "containerd", "crio", "dockerd", "cri-dockerd", "kubelet":
		return name, true
	case "k3s", "k3s-server", "k3s-agent":
		return "k3s", true
	case "conmon", "conmonrs":
		return Shims, true
	}
	return Shims, strings.HasPrefix(name, "containerd-shim")
}

// Usage is what a group of daemons has spent since the start.
type Usage struct {
	Processes int
	CPU       time.Duration
	// ChildrenCPU is that of the children reaped meanwhile, over their whole lives.
	ChildrenCPU time.Duration
}

// Daemons follows the CPU time of the daemons that take part in an exec.
type Daemons struct {
	proc      procfs.FS
	following map[int]procfs.Stat
	usage     map[string]Usage
}

// NewDaemons counts from now on.
func NewDaemons(proc procfs.FS) (*Daemons, error) {
	stats, err := proc.Stats()
	d := &Daemons{proc: proc, following: map[int]procfs.Stat{}, usage: map[string]Usage{}}
	for _, stat := range stats {
		if _, known := daemonGroup(stat); known {
			d.following[stat.PID] = stat
		}
	}
	return d, err
}

func daemonGroup(stat procfs.Stat) (string, bool) {
	if stat.Name == Systemd {
		return Systemd, stat.PID == 1 // the others serve users' sessions
	}
	return groupOf(stat.Name)
}

// SeesRuntime says whether a container runtime or a kubelet is among the visible processes.
func (d *Daemons) SeesRuntime() bool {
	for _, stat := range d.following {
		if stat.Name != Systemd {
			return true
		}
	}
	return false
}

// Discover reads every process, to follow the daemons that have started since.
func (d *Daemons) Discover() {
	stats, _ := d.proc.Stats()
	for _, stat := range stats {
		_, followed := d.following[stat.PID]
		if _, known := daemonGroup(stat); known && !followed {
			d.following[stat.PID] = procfs.Stat{PID: stat.PID, Name: stat.Name, Started: stat.Started}
		}
	}
}

// Sample returns the usage of each group so far. A daemon that has exited keeps what it had spent at the last call.
func (d *Daemons) Sample() map[string]Usage {
	alive := map[string]int{}
	for pid, before := range d.following {
		now, err := d.proc.Process(pid).Stat()
		if err != nil || now.Started != before.Started || now.Name != before.Name {
			delete(d.following, pid)
			continue
		}
		group, _ := daemonGroup(now)
		usage := d.usage[group]
		usage.CPU += now.CPU - before.CPU
		usage.ChildrenCPU += now.ChildrenCPU - before.ChildrenCPU
		d.usage[group], d.following[pid] = usage, now
		alive[group]++
	}
	sample := map[string]Usage{}
	for group, usage := range d.usage {
		usage.Processes = alive[group]
		sample[group] = usage
	}
	return sample
}

package appfinder

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"podtriage/probes/internal/kernel/procfs"
)

const self, now = 99, 1000

type fake struct {
	pid, parent     int
	name, container string
	pod             string // ours if empty
	started         int    // seconds since boot
	rss             int64
}

func TestFind(t *testing.T) {
	debugger := fake{pid: self, name: "podtriage", container: "debugger-abcde", started: now}
	cases := map[string]struct {
		processes []fake
		wanted    string
		want      []int
	}{
		"process 1": {processes: []fake{{pid: 1, name: "java"}, {pid: 8, parent: 1, name: "worker"}, debugger}, want: []int{1}},
		"tini and a script": {want: []int{9}, processes: []fake{
			{pid: 1, name: "tini"}, {pid: 7, parent: 1, name: "sh"},
			{pid: 8, parent: 7, name: "tail", rss: 1}, {pid: 9, parent: 7, name: "node", rss: 50}, debugger,
		}},
		"a script's loop": {want: []int{1}, processes: []fake{{pid: 1, name: "sh"},
			{pid: 80, parent: 1, name: "sleep", started: now - 1}, debugger}},
		"pause, a mesh, an exec and an old debugger": {want: []int{20, 10}, processes: []fake{
			{pid: 1, name: "pause"}, {pid: 10, name: "pilot-agent", container: "istio-proxy", started: 1},
			{pid: 20, name: "python", container: "web", started: 2}, {pid: 30, name: "bash", container: "web", started: 3},
			{pid: 40, name: "sleep", container: "debugger-zzzzz", started: 4}, debugger,
		}},
		"sidecars that started first": {want: []int{30, 10, 20}, processes: []fake{
			{pid: 1, name: "pause"}, {pid: 10, name: "tail", container: "logs"}, {pid: 20, name: "redis_exporter", container: "metrics", started: 1},
			{pid: 30, name: "redis-server", container: "cache", started: 2}, debugger,
		}},
		"the wanted container": {wanted: "jobs", want: []int{20, 10}, processes: []fake{
			{pid: 1, name: "pause"}, {pid: 10, name: "python", container: "web"}, {pid: 20, name: "celery", container: "jobs", started: 1}, debugger,
		}},
		"a sandbox by another name": {want: []int{10},
			processes: []fake{{pid: 1, name: "pod"}, {pid: 10, name: "java", container: "web"}, debugger}},
		"pause alone": {processes: []fake{{pid: 1, name: "pause"}, debugger}},
		"our own shell and its jobs": {processes: []fake{
			{pid: 1, name: "bash"}, {pid: 5, parent: 1, name: "less"}, {pid: self, parent: 1, name: "podtriage"},
		}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			fs, stats := stage(t, c.processes)
			var got []int
			for _, process := range Find(fs, stats, self, c.wanted) {
				got = append(got, process.PID)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("found %v, want %v", got, c.want)
			}
		})
	}
}

func TestFindOnNode(t *testing.T) {
	node := []fake{
		{pid: 1, name: "systemd"}, {pid: 2, parent: 1, name: "kubelet"}, {pid: 3, parent: 1, name: "containerd-shim"},
		{pid: 4, parent: 1, name: "containerd-shim"}, {pid: 5, parent: 4, name: "java", container: "web", pod: "other"},
		{pid: 6, parent: 3, name: "pause"},
	}
	debugger := fake{pid: self, parent: 3, name: "podtriage", container: "debugger-abcde", started: now}
	for name, c := range map[string]struct {
		processes []fake
		want      []int
	}{
		"an app, its exec probe and a sidecar": {want: []int{21, 10}, processes: []fake{
			{pid: 10, parent: 3, name: "envoy", container: "mesh"}, {pid: 20, parent: 3, name: "tini", container: "web", started: 1},
			{pid: 21, parent: 20, name: "node", container: "web", started: 1},
			{pid: 15, parent: 3, name: "curl", container: "web", started: 9}, debugger,
		}},
		"CRI-O": {want: []int{11}, processes: []fake{{pid: 10, parent: 1, name: "conmon"},
			{pid: 11, parent: 10, name: "java", container: "web"}, debugger}},
		"an app that is down": {processes: []fake{debugger}},
		"exec in a node's pod": {processes: []fake{{pid: 10, parent: 3, name: "sleep", container: "debugger"},
			{pid: self, parent: 3, name: "podtriage", container: "debugger", started: now}}},
		"a DaemonSet's script": {processes: []fake{{pid: 10, parent: 3, name: "sh", container: "triage"},
			{pid: self, parent: 10, name: "podtriage", container: "triage"}}},
		"outside any container": {processes: []fake{{pid: self, parent: 1, name: "podtriage"}}},
	} {
		fs, stats := stage(t, append(c.processes, node...))
		var got []int
		for _, process := range FindOnNode(fs, stats, self, "") {
			got = append(got, process.PID)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: found %v, want %v", name, got, c.want)
		}
	}
}

func stage(t *testing.T, processes []fake) (procfs.FS, []procfs.Stat) {
	fs := procfs.FS(t.TempDir())
	write := func(path, text string) {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(filepath.Join(string(fs), "uptime"), "1000.00 5.00\n")
	var stats []procfs.Stat
	for _, p := range processes {
		stats = append(stats, procfs.Stat{
			PID: p.pid, Parent: p.parent, Name: p.name, State: 'S', Started: time.Duration(p.started) * time.Second, RSSBytes: p.rss,
		})
		if p.container != "" {
			write(fs.Process(p.pid).Path("mountinfo"), "1 2 0:1 /pods/u"+p.pod+"/containers/"+p.container+"/1"+
				" /dev/termination-log rw - ext4 /dev/vda rw\n")
		}
	}
	return fs, stats
}

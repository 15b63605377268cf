package execload

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"podtriage/probes/internal/kernel/procfs"
)

var someID = strings.Repeat("ab12", 16)

// fakeProc is a folder that stands in for /proc.
type fakeProc struct {
	*testing.T
	root string
}

func (p fakeProc) write(name, content string) {
	path := filepath.Join(p.root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		p.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		p.Fatal(err)
	}
}

type task struct {
	pid, group, parent int
	name, command      string
	ticks, childTicks  int
}

func (p fakeProc) set(tasks ...task) {
	for _, k := range tasks {
		p.write(fmt.Sprint(k.pid, "/stat"), fmt.Sprintf("%d (%s) S %d 1 1 0 -1 0 0 0 0 0 %d 0 %d 0 20 0 1 0 500 1000 10%s\n",
			k.pid, k.name, k.parent, k.ticks, k.childTicks, strings.Repeat(" 0", 28)))
		p.write(fmt.Sprint(k.pid, "/status"), fmt.Sprintf("Tgid:\t%d\nUid:\t0\t0\t0\t0\nGid:\t0\t0\t0\t0\nCapPrm:\t0\nCapEff:\t0\n", k.group))
		p.write(fmt.Sprint(k.pid, "/cmdline"), strings.ReplaceAll(k.command, " ", "\x00"))
		p.write("loadavg", fmt.Sprintf("0.1 0.1 0.1 1/90 %d\n", k.pid))
	}
}

func TestEachExecCountsOnce(t *testing.T) {
	proc := fakeProc{t, t.TempDir()}
	proc.set(task{pid: 32000, group: 32000, name: "containerd-shim"})
	counter, err := NewCounter(procfs.FS(proc.root))
	if err != nil {
		t.Fatal(err)
	}
	runc := "runc --root /run/runc exec --process /tmp/p --detach " + someID
	crun := func(file string) string {
		return "/usr/bin/crun exec --pid-file /p --process " + file + " -d " + someID
	}
	now := time.Now()
	for i, step := range []struct {
		tasks []task
		want  int
	}{
		{[]task{{pid: 32001, group: 32001, parent: 32000, name: "containerd-shim"}}, 0},
		{[]task{
			{pid: 32001, group: 32001, parent: 32000, name: "runc", command: runc},
			{pid: 32002, group: 32001, parent: 32000, name: "runc", command: runc}, // its thread
			{pid: 32003, group: 32003, parent: 32001, name: "runc", command: runc}, // its child, before execve
			{pid: 32004, group: 32004, parent: 32000, name: "runc", command: "runc kill " + someID},
		}, 1},
		{[]task{{pid: 301, group: 301, parent: 300, name: "3", command: crun("/tmp/a")}}, 2},
		{[]task{
			{pid: 302, group: 302, parent: 301, name: "3", command: crun("/tmp/a")}, // its child
			{pid: 303, group: 303, parent: 302, name: "3", command: crun("/tmp/a")}, // its grandchild
		}, 2},
		{[]task{{pid: 304, group: 304, parent: 300, name: "crun", command: crun("/tmp/b")}}, 3},
		{[]task{{pid: 306, group: 306, parent: 300, name: "crun", command: crun("/tmp/b")}}, 3}, // a grandchild whose parent has ended
	} {
		proc.set(step.tasks...)
		counter.Poll(now.Add(time.Duration(i) * PollEvery))
		if counter.Execs != step.want || counter.ByContainer[someID] != step.want {
			t.Fatalf("step %d: %d execs, by container %v; want %d", i, counter.Execs, counter.ByContainer, step.want)
		}
	}
}

func TestDaemonsCountOnlyTheRun(t *testing.T) {
	proc := fakeProc{t, t.TempDir()}
	proc.set(task{pid: 1, name: "systemd", ticks: 9000}, task{pid: 7, name: "systemd"},
		task{pid: 8, name: "containerd-shim", ticks: 50, childTicks: 700})
	daemons, err := NewDaemons(procfs.FS(proc.root))
	if err != nil || !daemons.SeesRuntime() {
		t.Fatalf("no runtime seen: %v", err)
	}
	proc.set(task{pid: 1, name: "systemd", ticks: 9095}, task{pid: 7, name: "systemd", ticks: 500},
		task{pid: 8, name: "containerd-shim", ticks: 53, childTicks: 740}, task{pid: 9, name: "conmon", ticks: 2})
	daemons.Discover()
	got := daemons.Sample()
	if got[Systemd] != (Usage{1, 95 * procfs.Tick, 0}) || got[Shims] != (Usage{2, 5 * procfs.Tick, 40 * procfs.Tick}) {
		t.Errorf("got %+v", got)
	}
}

func FuzzNames(f *testing.F) {
	f.Add("web-5d8_shop_side-car-" + someID + ".log")
	f.Add("runc exec --process=/p " + someID)
	f.Fuzz(func(t *testing.T, text string) {
		if id, n, ok := parseLogLink(text); ok && !strings.HasPrefix(text, n.Pod+"_"+n.Namespace+"_"+n.Container+"-"+id) {
			t.Errorf("%q read as %+v, %s", text, n, id)
		}
		if id, _ := execTarget(strings.Fields(text)); id != "" && len(id) != idBytes {
			t.Errorf("%q has the ID %q", text, id)
		}
	})
}

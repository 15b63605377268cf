package cgroup

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type files map[string]string

func (f files) under(dir string, more files) files {
	all := maps.Clone(f)
	for name, text := range more {
		all[dir+"/"+name] = text
	}
	return all
}

// openFake opens process 1 of a made-up /proc.
func openFake(t *testing.T, f files) (*Group, error) {
	t.Helper()
	proc := t.TempDir()
	for name, text := range f {
		name = filepath.Join(proc, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return open(proc, 1)
}

// recorded reads files that were copied from a container under containerd and systemd. It had
// limits of 200m and 64 MiB, had read one file twice, and had spun for five seconds.
func recorded(folder string) files {
	dir := os.DirFS(filepath.Join("testdata", "linux-6.1", folder))
	entries, err := fs.ReadDir(dir, ".")
	if err != nil {
		panic(err)
	}
	f := files{}
	for _, entry := range entries {
		text, err := fs.ReadFile(dir, entry.Name())
		if err != nil {
			panic(err)
		}
		f[entry.Name()] = string(text)
	}
	return f
}

// v2Process moves the recorded process, and the root of its mount, to other places in the tree.
func v2Process(group, mountRoot string) files {
	proc := recorded("proc")
	return files{
		"1/cgroup":    strings.Replace(proc["cgroup"], "/", group, 1),
		"1/mountinfo": strings.Replace(proc["mountinfo"], " / ", " "+mountRoot+" ", 1),
	}
}

const appView = "1/root/sys/fs/cgroup"

var limitedV2 = recorded("group")

// What the recorded files say.
var (
	recordedCPU = CPU{
		Quota: 20 * time.Millisecond, Period: 100 * time.Millisecond, Periods: 119, ThrottledPeriods: 105,
		Throttled: 8514345 * time.Microsecond, Usage: 4322905 * time.Microsecond,
	}
	recordedMemory = Memory{LimitBytes: 64 << 20, WorkingSetBytes: 8867840, ReclaimableBytes: 8396800 + 315760, UsedBytes: 8867840,
		CountsRefaults: true}
)

func wantAccounts(t *testing.T, f files, cpu CPU, memory Memory) {
	t.Helper()
	g, err := openFake(t, f)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := g.CPU(); got != cpu || err != nil {
		t.Errorf("CPU() = %+v, %v; want %+v", got, err, cpu)
	}
	if got, err := g.Memory(); got != memory || err != nil {
		t.Errorf("Memory() = %+v, %v; want %+v", got, err, memory)
	}
}

func TestReadsTheProcessOwnGroup(t *testing.T) {
	stranger := files{"cgroup.procs": "10\n", "cpu.stat": "nr_periods 1\nnr_throttled 1\n", "memory.current": "1\n"}
	for name, f := range map[string]files{
		"own namespace":       v2Process("/", "/").under(appView, limitedV2),
		"seen from a sibling": v2Process("/../app", "/../app").under(appView, limitedV2),
		"host's tree":         v2Process("/pods/app", "/").under(appView, stranger).under(appView+"/pods/app", limitedV2),
		"limit on the parent": v2Process("/init", "/").under(appView, limitedV2).under(appView+"/init", files{
			"cgroup.procs": "1\n", "cpu.max": "max 100000\n", "memory.max": "max\n",
			"memory.events": limitedV2["memory.events"],
		}),
		"privileged app": v2Process("/../app", "/../../..").under(appView+"/pods/a/app", stranger).under(appView+"/pods/b/app", limitedV2),
		"no controller handed down": v2Process("/init", "/").under(appView, limitedV2).
			under(appView, files{"cgroup.procs": "", "cgroup.type": "domain\n", "cgroup.controllers": "cpuset cpu memory\n"}).
			under(appView+"/init", files{"cgroup.procs": "0\n1\n", "cgroup.type": "domain\n", "cgroup.controllers": "", "cpu.stat.local": ""}),
		"only in our mounts": files{"1/cgroup": "0::/app\n",
			"self/mountinfo": "1 0 0:1 / /cg rw - cgroup2 none rw\n"}.under("self/root/cg/app", limitedV2),
	} {
		t.Run(name, func(t *testing.T) { wantAccounts(t, f, recordedCPU, recordedMemory) })
	}
}

// The recording has no kill and no inactive page, and its Linux is too old for cpu.stat.local.
func TestKillsIdlePagesAndTimeHeldBack(t *testing.T) {
	cpu, memory := recordedCPU, recordedMemory
	cpu.HeldBack = 1700 * time.Microsecond
	memory.OOMKills = 2
	memory.WorkingSetBytes -= 4096
	wantAccounts(t, v2Process("/", "/").under(appView, limitedV2).under(appView, files{
		"cpu.stat.local": "throttled_usec 1700\n",
		"memory.events":  strings.Replace(limitedV2["memory.events"], "oom_kill 0", "oom_kill 2", 1),
		"memory.stat":    strings.Replace(limitedV2["memory.stat"], "inactive_file 0", "inactive_file 4096", 1),
	}), cpu, memory)
}

func TestReadsV1(t *testing.T) {
	v1 := files{
		"1/cgroup": "4:memory:/kubepods/a\n2:cpu,cpuacct:/kubepods/a\n0::/\n",
		"1/mountinfo": "1 0 0:1 /kubepods/a /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n" +
			`2 0 0:2 /kubepods/a /sys/fs/cgroup/my\040memory ro - cgroup cgroup rw,memory` + "\n",
	}.under(appView+"/cpu,cpuacct", files{
		"cgroup.procs": "1\n", "cpu.cfs_quota_us": "20000\n", "cpu.cfs_period_us": "100000\n", "cpuacct.usage": "900000\n",
		"cpu.stat": "nr_periods 50\nnr_throttled 20\nthrottled_time 1500000\n", "cpu.stat.local": "throttled_time 1700000\n",
	}).under(appView+"/my memory", files{
		"cgroup.procs": "1\n", "memory.limit_in_bytes": "1000\n", "memory.usage_in_bytes": "800\n",
		"memory.stat":        "inactive_file 1\nhierarchical_memory_limit 1000\ntotal_inactive_file 300\ntotal_active_file 100\n",
		"memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 2\n",
	})
	const us = time.Microsecond
	wantAccounts(t, v1,
		CPU{Quota: 20000 * us, Period: 100000 * us, Periods: 50, ThrottledPeriods: 20, Throttled: 1500 * us, Usage: 900 * us,
			HeldBack: 1700 * us},
		Memory{LimitBytes: 1000, WorkingSetBytes: 500, ReclaimableBytes: 100, OOMKills: 2, UsedBytes: 800})
}

func TestNeverTakesAnotherGroup(t *testing.T) {
	for name, f := range map[string]files{
		"the mount is a sibling's":         v2Process("/../app", "/").under(appView, limitedV2),
		"the name only starts alike":       v2Process("/app2", "/app").under(appView, limitedV2),
		"the group does not list it":       v2Process("/", "/").under(appView, limitedV2).under(appView, files{"cgroup.procs": "21\n11\n"}),
		"nothing is mounted":               files{"1/cgroup": "0::/\n"}.under(appView, limitedV2),
		"the node's tree does not hold it": v2Process("/../app", "/../../..").under(appView, limitedV2),
	} {
		if _, err := openFake(t, f); !errors.Is(err, ErrNotVisible) {
			t.Errorf("%s: error %v, want ErrNotVisible", name, err)
		}
	}
}

func TestDamagedLimitIsAnError(t *testing.T) {
	g, err := openFake(t, v2Process("/", "/").under(appView, limitedV2).under(appView, files{"cpu.max": "lots\n", "memory.max": ""}))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := g.CPU(); err == nil {
		t.Errorf("CPU() = %+v, want an error", got)
	}
	if got, err := g.Memory(); err == nil {
		t.Errorf("Memory() = %+v, want an error", got)
	}
}

func TestV1TellsThePodsMemoryLimit(t *testing.T) {
	g, err := openFake(t, files{"1/cgroup": "4:memory:/a\n",
		"1/mountinfo": "2 0 0:2 /a /m ro - cgroup cgroup rw,memory\n"}.under("1/root/m", files{
		"cgroup.procs": "1\n", "memory.limit_in_bytes": "9223372036854771712\n", "memory.usage_in_bytes": "5\n",
		"memory.stat": "hierarchical_memory_limit 4096\n", "memory.oom_control": "oom_kill 0\n",
	}))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := g.Memory(); err != nil || got.LimitBytes != 0 || got.HiddenLimitBytes != 4096 {
		t.Errorf("Memory() = %+v, %v; want only a hidden limit of 4096", got, err)
	}
}

func TestTheNodesLimitIsNotTheApps(t *testing.T) {
	for _, pod := range []string{
		"/kubepods/besteffort/pod0b1c2d3e-1111-2222-3333-444455556666",
		"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod0b1c2d3e_1111_2222_3333_444455556666.slice",
		"/kubepods/pod0b1c2d3e111122223333444455556666",
	} {
		node := "/" + strings.Split(pod, "/")[1]
		g, err := openFake(t, v2Process(pod+"/app", "/").under(appView+node, limitedV2).under(appView+pod+"/app", files{
			"cgroup.procs": "1\n", "memory.max": "max\n", "memory.current": "5\n", "memory.stat": "", "memory.events": "",
		}))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := g.Memory(); got != (Memory{WorkingSetBytes: 5, UsedBytes: 5}) || err != nil {
			t.Errorf("in %s: Memory() = %+v, %v; want the app's 5 bytes and no limit", pod, got, err)
		}
	}
}

func FuzzTables(f *testing.F) {
	f.Add("30 20 0:26 /../a /sys/fs/cgroup ro - cgroup2 cgroup rw", "0::/../a/b")
	f.Add("1 0 0:1 / /c ro - cgroup cgroup rw,cpu", "2:cpu,cpuacct:/../x")
	f.Add("max 100000", "::")
	f.Fuzz(func(t *testing.T, mountLine, memberLine string) {
		parsePair(mountLine)
		m, isMount := parseMount(mountLine)
		member, isMember := parseMembership(memberLine)
		if up, rest := splitClimb(member.name); strings.Repeat("/..", up)+rest != strings.TrimSuffix(member.name, "/") {
			t.Errorf("%q is not %d steps up and then %q", member.name, up, rest)
		}
		if below, ok := pathBelow(m.root, member.name); isMount && isMember && ok {
			if dir := path.Join(m.point, below); !strings.HasPrefix(dir, m.point) {
				t.Errorf("%q leaves the mount at %q", dir, m.point)
			}
		}
	})
}

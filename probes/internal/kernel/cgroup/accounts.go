package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"
)

// unlimitedV1 is below every way in which v1 spells "no limit": 2^63 rounded down to a page.
const unlimitedV1 = 1 << 62

// CPU is a group's CPU limit and its lifetime counters. Where a visible ancestor has the tighter
// limit, they are the ancestor's. A container cannot see its pod's.
type CPU struct {
	Quota, Period    time.Duration // Quota is 0 with no limit
	Periods          int64         // periods in which the group wanted to run
	ThrottledPeriods int64
	Throttled        time.Duration
	Usage            time.Duration // 0 if the kernel does not account it
	// HeldBack is the time throttled by any limit, even that of an ancestor that we cannot see. It is 0 before Linux 6.6.
	HeldBack time.Duration
}

// Cores is the limit in cores, or 0 with none.
func (c CPU) Cores() float64 {
	if c.Period <= 0 {
		return 0
	}
	return float64(c.Quota) / float64(c.Period)
}

// Memory is a group's memory usage and limit, or those of the visible ancestor with the tightest limit.
type Memory struct {
	LimitBytes       int64 // 0 if no limit is visible
	WorkingSetBytes  int64 // usage less inactive file pages, as the kubelet counts it
	ReclaimableBytes int64 // the part of the working set that the kernel can still reclaim
	OOMKills         int64
	// HiddenLimitBytes is a tighter limit on an ancestor that we cannot see, such as the pod's. Other containers share
	// it, and their usage is unknown. Only v1 reports it.
	HiddenLimitBytes int64
	// OfPod is set when the figures are those of the pod's group.
	OfPod     bool
	UsedBytes int64 // including the page cache
	// Refaults is the pages that were read again soon after their eviction. Older kernels do not count them on v1.
	Refaults, MajorFaults int64
	CountsRefaults        bool
	// HighBytes is v2's memory.high, or 0. HighEvents is how often the group was throttled for exceeding it.
	HighBytes, HighEvents int64
}

// Version is 1 or 2.
func (g *Group) Version() int {
	if g.cpu.v2 {
		return 2
	}
	return 1
}

// Pinned is the part of the working set that the kernel cannot take back.
func (m Memory) Pinned() int64 { return m.WorkingSetBytes - m.ReclaimableBytes }

// CPU reads the CPU limit and counters.
func (g *Group) CPU() (CPU, error) {
	if g.cpu.err != nil {
		return CPU{}, g.cpu.err
	}
	var cpu CPU
	level := 0
	for i, dir := range g.cpu.dirs {
		limit, err := readQuota(dir, g.cpu.v2)
		if err != nil {
			return CPU{}, err
		}
		if limit.Quota > 0 && (cpu.Quota == 0 || limit.Cores() < cpu.Cores()) {
			cpu, level = limit, i
		}
	}
	stat, err := readCounters(g.cpu.dirs[level] + "/cpu.stat")
	if err != nil {
		return CPU{}, err
	}
	if _, ok := stat["nr_throttled"]; !ok && cpu.Quota > 0 {
		return CPU{}, errors.New("cpu.stat has no throttling counters")
	}
	local, _ := readCounters(g.cpu.dirs[0] + "/cpu.stat.local") // absent before Linux 6.6
	cpu.Periods = stat["nr_periods"]
	cpu.ThrottledPeriods = stat["nr_throttled"]
	cpu.Throttled, cpu.HeldBack = stat.throttled(), local.throttled()
	cpu.Usage = time.Duration(stat["usage_usec"]) * time.Microsecond
	if !g.cpu.v2 && g.cpuacct.name == g.cpu.name && level < len(g.cpuacct.dirs) {
		ns, _ := readNumber(g.cpuacct.dirs[level] + "/cpuacct.usage")
		cpu.Usage = time.Duration(ns)
	}
	return cpu, nil
}

func readQuota(dir string, v2 bool) (CPU, error) {
	var quota, period int64
	var err error
	if v2 {
		quota, period, err = readPair(dir + "/cpu.max")
	} else if quota, err = readNumber(dir + "/cpu.cfs_quota_us"); quota > 0 {
		period, err = readNumber(dir + "/cpu.cfs_period_us")
	}
	// The root, and a group without the controller, have no such file and so no limit.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return CPU{}, err
	}
	if quota <= 0 || period <= 0 {
		return CPU{}, nil
	}
	return CPU{Quota: time.Duration(quota) * time.Microsecond, Period: time.Duration(period) * time.Microsecond}, nil
}

// memoryFiles holds the file names that differ between v1 and v2.
type memoryFiles struct{ limit, usage, events, statPrefix string }

// Memory reads the memory limit and counters.
func (g *Group) Memory() (Memory, error) {
	if g.memory.err != nil {
		return Memory{}, g.memory.err
	}
	files := memoryFiles{"/memory.limit_in_bytes", "/memory.usage_in_bytes", "/memory.oom_control", "total_"}
	if g.memory.v2 {
		files = memoryFiles{"/memory.max", "/memory.current", "/memory.events", ""}
	}
	var m Memory
	dir := g.memory.dirs[0]
	for _, d := range g.memory.dirs {
		limit, err := readNumber(d + files.limit)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Memory{}, err
		}
		// With pod-level resources a container's limit is a copy of the pod's, which fills first.
		if m.tighter(limit) || limit == m.LimitBytes && limit > 0 && isPodGroup(path.Base(d)) {
			m.LimitBytes, dir = limit, d
		}
	}
	m.OfPod = isPodGroup(path.Base(dir))
	usage, usageErr := readNumber(dir + files.usage)
	stat, statErr := readCounters(dir + "/memory.stat")
	// The kills are those of the process's own group, whichever limit caused them.
	events, eventsErr := readCounters(g.memory.dirs[0] + files.events)
	for _, err := range []error{usageErr, statErr, eventsErr} {
		if err != nil {
			return Memory{}, err
		}
	}
	m.OOMKills, m.HighEvents = events["oom_kill"], events["high"]
	m.UsedBytes, m.MajorFaults = usage, stat[files.statPrefix+"pgmajfault"]
	for _, name := range []string{"workingset_refault", "workingset_refault_file", "workingset_refault_anon"} {
		pages, counted := stat[files.statPrefix+name]
		m.Refaults += pages
		m.CountsRefaults = m.CountsRefaults || counted
	}
	if g.memory.v2 {
		m.HighBytes, _ = readNumber(g.memory.dirs[0] + "/memory.high") // the root has none
	}
	m.WorkingSetBytes = max(usage-stat[files.statPrefix+"inactive_file"], 0)
	// Only v2 reports reclaimable slab, such as dentries, which can grow to fill any limit.
	m.ReclaimableBytes = min(stat[files.statPrefix+"active_file"]+stat["slab_reclaimable"], m.WorkingSetBytes)
	if limit := stat["hierarchical_memory_limit"]; m.tighter(limit) {
		m.HiddenLimitBytes = limit
	}
	return m, nil
}

func (m Memory) tighter(limit int64) bool {
	return limit > 0 && limit < unlimitedV1 && (m.LimitBytes == 0 || limit < m.LimitBytes)
}

// counters is a file of "name value" lines.
type counters map[string]int64

func (c counters) throttled() time.Duration {
	return time.Duration(c["throttled_time"]) + time.Duration(c["throttled_usec"])*time.Microsecond
}

func readCounters(name string) (counters, error) {
	c := counters{}
	_, err := readTable(name, func(line string) (struct{}, bool) {
		key, text, _ := strings.Cut(line, " ")
		if value, err := strconv.ParseInt(text, 10, 64); err == nil {
			c[key] = value
		}
		return struct{}{}, false
	})
	return c, err
}

func readNumber(name string) (int64, error) {
	n, _, err := readPair(name)
	return n, err
}

func readPair(name string) (first, second int64, err error) {
	rows, err := readTable(name, parsePair)
	if err != nil {
		return 0, 0, err
	}
	if len(rows) != 1 {
		return 0, 0, fmt.Errorf("%s: not a number", name)
	}
	return rows[0][0], rows[0][1], nil
}

// parsePair reads one or two numbers, of which "max" is 0.
func parsePair(line string) (pair [2]int64, ok bool) {
	words := strings.Fields(line)
	if len(words) == 0 || len(words) > len(pair) {
		return pair, false
	}
	for i, word := range words {
		n, err := strconv.ParseInt(word, 10, 64)
		if err != nil && word != "max" {
			return pair, false
		}
		pair[i] = n
	}
	return pair, true
}

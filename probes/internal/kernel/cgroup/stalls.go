package cgroup

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"
)

// A Resource is something that a group's tasks can stall on.
type Resource string

// The resources that have pressure stall information (PSI).
const (
	OnCPU    Resource = "cpu"
	OnMemory Resource = "memory"
	OnIO     Resource = "io"
)

// Stalled is the total time in which at least one of the group's tasks waited for the resource: PSI's "some". It is
// known only on v2, and only if the kernel has PSI turned on.
func (g *Group) Stalled(on Resource) (total time.Duration, known bool) {
	if !g.memory.v2 || g.memory.err != nil {
		return 0, false
	}
	totals, _ := readTable(g.memory.dirs[0]+"/"+string(on)+".pressure", func(line string) (int64, bool) {
		_, text, _ := strings.Cut(line, " total=")
		micros, err := strconv.ParseInt(text, 10, 64)
		return micros, err == nil && strings.HasPrefix(line, "some ")
	})
	if len(totals) == 0 {
		return 0, false
	}
	return time.Duration(totals[0]) * time.Microsecond, true
}

// Tasks is the number of a group's processes and threads, with the visible limit that leaves the least room.
type Tasks struct {
	Current, Limit int64 // Limit is 0 if none is visible
	// Refused counts the forks that a limit has refused. That includes the limits of ancestors that we cannot see,
	// except on v2 since Linux 6.11.
	Refused int64
}

// Tasks reads the pids controller.
func (g *Group) Tasks() (Tasks, error) {
	if g.pids.err != nil {
		return Tasks{}, g.pids.err
	}
	var tasks Tasks
	for i, dir := range g.pids.dirs {
		current, err := readNumber(dir + "/pids.current")
		if i > 0 && errors.Is(err, fs.ErrNotExist) {
			break // the root has none
		}
		if err != nil {
			return Tasks{}, err
		}
		limit, _ := readNumber(dir + "/pids.max")
		events, _ := readCounters(dir + "/pids.events")
		tasks.Refused = max(tasks.Refused, events["max"])
		if i == 0 || limit > 0 && (tasks.Limit == 0 || limit-current < tasks.Limit-tasks.Current) {
			tasks.Current, tasks.Limit = current, limit
		}
	}
	return tasks, nil
}

// IO is the lifetime traffic with one block device.
type IO struct{ Operations, Bytes int64 }

// IO reads the group's traffic with each device, by MAJOR:MINOR. On v1 it lacks what the kernel
// writes back from the cache.
func (g *Group) IO() map[string]IO {
	if g.io.err != nil {
		return nil
	}
	return readIO(g.io.dirs[0], g.io.v2)
}

func readIO(dir string, v2 bool) map[string]IO {
	devices := map[string]IO{}
	add := func(device string, operations, bytes int64) {
		devices[device] = IO{devices[device].Operations + operations, devices[device].Bytes + bytes}
	}
	if !v2 {
		for device, total := range readTotals(dir + "/blkio.throttle.io_serviced_recursive") {
			add(device, total, 0)
		}
		for device, total := range readTotals(dir + "/blkio.throttle.io_service_bytes_recursive") {
			add(device, 0, total)
		}
		return devices
	}
	for _, words := range readWords(dir + "/io.stat") {
		for _, word := range words[1:] {
			key, text, _ := strings.Cut(word, "=")
			n, _ := strconv.ParseInt(text, 10, 64)
			switch key {
			case "rios", "wios":
				add(words[0], n, 0)
			case "rbytes", "wbytes":
				add(words[0], 0, n)
			}
		}
	}
	return devices
}

// readTotals adds up the "8:0 Read 12" and "8:0 Write 3" lines of each device.
func readTotals(name string) counters {
	totals := counters{}
	for _, words := range readWords(name) {
		if len(words) == 3 && (words[1] == "Read" || words[1] == "Write") {
			n, _ := strconv.ParseInt(words[2], 10, 64)
			totals[words[0]] += n
		}
	}
	return totals
}

// readWords splits each line of a file into words. A missing file has none.
func readWords(name string) [][]string {
	lines, _ := readTable(name, func(line string) ([]string, bool) {
		words := strings.Fields(line)
		return words, len(words) > 0
	})
	return lines
}

// Package procfs reads the files of /proc that describe processes.
package procfs

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxFileBytes is above the 6 MiB that the kernel allows for arguments and environment together.
const maxFileBytes = 16 << 20

// FS is the place where a proc file system is mounted.
type FS string

// Default is the usual mount.
const Default FS = "/proc"

// Process is one process's folder.
type Process struct {
	PID int
	dir string
}

// Process names a process; it need not exist.
func (fs FS) Process(pid int) Process {
	return Process{PID: pid, dir: filepath.Join(string(fs), strconv.Itoa(pid))}
}

// Self is the calling process.
func (fs FS) Self() Process {
	return Process{PID: os.Getpid(), dir: filepath.Join(string(fs), "self")}
}

// PIDs lists the visible processes in rising order.
func (fs FS) PIDs() ([]int, error) {
	dir, err := os.Open(string(fs))
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	var pids []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids, nil
}

// Stats reads every visible process, leaving out those that exit meanwhile.
func (fs FS) Stats() ([]Stat, error) {
	pids, err := fs.PIDs()
	if err != nil {
		return nil, err
	}
	stats := make([]Stat, 0, len(pids))
	for _, pid := range pids {
		if stat, err := fs.Process(pid).Stat(); err == nil {
			stats = append(stats, stat)
		}
	}
	return stats, nil
}

// Uptime is the time since boot, on the clock of Stat.Started.
func (fs FS) Uptime() (time.Duration, error) {
	data, err := readFile(filepath.Join(string(fs), "uptime"))
	if err != nil {
		return 0, err
	}
	seconds, _, _ := strings.Cut(string(data), " ")
	return time.ParseDuration(seconds + "s")
}

// Sysctl reads a kernel setting by its path, such as "net/ipv4/tcp_syn_retries".
func (fs FS) Sysctl(path string) (string, error) {
	data, err := readFile(filepath.Join(string(fs), "sys", path))
	return strings.TrimSpace(string(data)), err
}

// Path is the full name of a file in the process's folder.
func (p Process) Path(name string) string { return filepath.Join(p.dir, name) }

// ReadFile reads one of the process's files whole.
func (p Process) ReadFile(name string) ([]byte, error) { return readFile(p.Path(name)) }

// Cmdline gives the arguments. Zombies and kernel threads have none.
func (p Process) Cmdline() ([]string, error) {
	data, err := p.ReadFile("cmdline")
	data = bytes.TrimRight(data, "\x00")
	if err != nil || len(data) == 0 {
		return nil, err
	}
	return strings.Split(string(data), "\x00"), nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	return data, err
}

package procfs

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// Tick is USER_HZ, the unit of the times in /proc/PID/stat on every architecture that we build for.
const Tick = 10 * time.Millisecond

// Stat is /proc/PID/stat, which any user may read.
type Stat struct {
	PID, Parent    int
	Group, Session int
	Name           string
	State          byte
	Terminal       int
	Threads        int
	CPU            time.Duration // user and system, all threads
	ChildrenCPU    time.Duration // of the children that it has reaped
	Started        time.Duration // since boot
	RSSBytes       int64
}

// Zombie reports whether the process has exited and is not yet reaped.
// A leader that has exited before its other threads has the same state, and lives.
func (s Stat) Zombie() bool { return s.State == 'Z' && s.Threads <= 1 }

// Stat reads the process's stat file.
func (p Process) Stat() (Stat, error) {
	data, err := p.ReadFile("stat")
	if err != nil {
		return Stat{}, err
	}
	stat, err := ParseStat(string(data))
	if err != nil {
		return Stat{}, fmt.Errorf("%s: %w", p.Path("stat"), err)
	}
	return stat, nil
}

// ParseStat reads the text of a stat file.
func ParseStat(text string) (Stat, error) {
	// The name may hold spaces and parentheses; only the last one closes it.
	open := strings.IndexByte(text, '(')
	closing := strings.LastIndexByte(text, ')')
	if open < 0 || closing < open {
		return Stat{}, errors.New("no process name")
	}
	const firstField, lastField = 3, 24 // numbered as in proc_pid_stat(5)
	fields := strings.Fields(text[closing+1:])
	if len(fields) <= lastField-firstField {
		return Stat{}, errors.New("too few fields")
	}
	pid, failure := strconv.Atoi(strings.TrimSpace(text[:open]))
	number := func(field int) int64 {
		n, err := strconv.ParseInt(fields[field-firstField], 10, 64)
		failure = errors.Join(failure, err)
		return n
	}
	stat := Stat{
		PID: pid, Name: strings.Clone(text[open+1 : closing]), State: fields[0][0],
		Parent: int(number(4)), Group: int(number(5)), Session: int(number(6)), Terminal: int(number(7)),
		CPU:         time.Duration(number(14)+number(15)) * Tick,
		ChildrenCPU: time.Duration(number(16)+number(17)) * Tick,
		Threads:     int(number(20)),
		Started:     time.Duration(number(22)) * Tick,
		RSSBytes:    number(24) * int64(os.Getpagesize()),
	}
	return stat, failure
}

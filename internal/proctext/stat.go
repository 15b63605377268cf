// Package proctext parses the files of /proc that several layers read. It opens no file itself.
package proctext

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"time"
)

// Tick is USER_HZ, the unit of the times in /proc/PID/stat on every architecture that we build for.
const Tick = 10 * time.Millisecond

// Stat is /proc/PID/stat, which any user may read. The file starts like this:
//
//	42 (nginx) S 7 42 41 0 -1 4194560 310 0 0 0 10 5 0 0 20 0 2 0 1500 10485760 100
//
// See https://man7.org/linux/man-pages/man5/proc_pid_stat.5.html.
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
	BeforeExec     bool // it was forked and has not called execve yet
	IsThread       bool // a thread other than its process's main one
}

// Zombie reports whether the process has exited and is not yet reaped.
// A main thread that exits before the other threads has the same state, though the process lives.
func (s Stat) Zombie() bool { return s.State == 'Z' && s.Threads <= 1 }

// The fields of a stat file, numbered as in its manual.
const (
	stateField          = 3
	parentField         = 4
	groupField          = 5
	sessionField        = 6
	terminalField       = 7
	flagsField          = 9
	userField           = 14
	systemField         = 15
	childrenUserField   = 16
	childrenSystemField = 17
	threadsField        = 20
	startedField        = 22
	rssField            = 24
	exitSignalField     = 38
)

const forkNoExecFlag = 0x40 // PF_FORKNOEXEC

var errBadStat = errors.New("not a stat file")

// ParseStat reads the text of a stat file.
func ParseStat(text []byte) (Stat, error) {
	stat, name, err := ScanStat(text)
	stat.Name = string(name)
	return stat, err
}

// ScanStat is ParseStat with no allocation, for sampling threads. It returns the name as a part of text, not in Stat.
func ScanStat(text []byte) (stat Stat, name []byte, err error) {
	// The name may hold spaces and parentheses; only the last one closes it.
	open := bytes.IndexByte(text, '(')
	closing := bytes.LastIndexByte(text, ')')
	if open < 0 || closing < open {
		return Stat{}, nil, errBadStat
	}
	var fields [exitSignalField + 1][]byte
	rest := bytes.TrimSpace(text[closing+1:])
	for i := stateField; i < len(fields); i++ {
		fields[i], rest, _ = bytes.Cut(rest, []byte(" "))
	}
	valid := len(fields[stateField]) == 1
	number := func(digits []byte) int64 {
		n, err := strconv.ParseInt(string(digits), 10, 64)
		valid = valid && err == nil
		return n
	}
	stat = Stat{
		PID:         int(number(bytes.TrimSpace(text[:open]))),
		Parent:      int(number(fields[parentField])),
		Group:       int(number(fields[groupField])),
		Session:     int(number(fields[sessionField])),
		Terminal:    int(number(fields[terminalField])),
		Threads:     int(number(fields[threadsField])),
		CPU:         time.Duration(number(fields[userField])+number(fields[systemField])) * Tick,
		ChildrenCPU: time.Duration(number(fields[childrenUserField])+number(fields[childrenSystemField])) * Tick,
		Started:     time.Duration(number(fields[startedField])) * Tick,
		RSSBytes:    number(fields[rssField]) * int64(os.Getpagesize()),
		BeforeExec:  number(fields[flagsField])&forkNoExecFlag != 0,
		IsThread:    string(fields[exitSignalField]) == "-1",
	}
	if !valid {
		return Stat{}, nil, errBadStat
	}
	stat.State = fields[stateField][0]
	return stat, text[open+1 : closing], nil
}

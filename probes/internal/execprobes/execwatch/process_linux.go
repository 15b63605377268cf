package execwatch

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"podtriage/internal/proctext"
	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/internal/kernel/procfs"
)

// maxCommandBytes is as much of a command line as is read.
const maxCommandBytes = 4 << 10

// process is one sample of a process.
type process struct {
	procfs.Stat
	// forked is set between fork and execve, when a process that enters the container is still the runtime's code.
	forked bool
}

func parseProcess(text []byte) (process, error) {
	stat, err := proctext.ParseStat(text)
	// The kernel clears its flag a moment before it changes the name.
	forked := stat.BeforeExec || strings.HasPrefix(stat.Name, "runc:[")
	return process{Stat: stat, forked: forked}, err
}

// parseCommand splits a cmdline file. If the file was cut short it drops the broken last word, in
// which a secret might not be recognised.
func parseCommand(data []byte) []string {
	if len(data) >= maxCommandBytes {
		data = data[:max(bytes.LastIndexAny(data[:maxCommandBytes], "\x00 \n"), 0)]
	}
	data = bytes.TrimRight(data, "\x00")
	if len(data) == 0 {
		return nil
	}
	return strings.Split(string(data), "\x00")
}

// reader reads /proc with three system calls a file and one buffer, since it does so up to
// thousands of times a second.
type reader struct {
	fs     procfs.FS
	buffer [maxCommandBytes]byte
}

func (r *reader) read(pid int, name string) ([]byte, error) {
	fd, err := unix.Open(string(r.fs)+"/"+strconv.Itoa(pid)+"/"+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	n, err := unix.Read(fd, r.buffer[:])
	_ = unix.Close(fd)
	return r.buffer[:max(n, 0)], err
}

func (r *reader) process(pid int) (process, error) {
	data, err := r.read(pid, "stat")
	if err != nil {
		return process{}, err
	}
	return parseProcess(data)
}

func (r *reader) command(pid int) []string {
	data, _ := r.read(pid, "cmdline")
	return parseCommand(data)
}

// isGone tells an exit from a passing failure, such as a full file table.
func isGone(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) }

// cpuTime is the CPU time of all of a process's threads. It prefers the process's CPU clock, which anyone may read, and
// which counts nanoseconds where stat counts hundredths of a second.
func cpuTime(p process) time.Duration {
	precise, _ := owncpu.Of(p.PID)
	return max(p.CPU, precise)
}

// readClock gives 0 if it is denied.
func readClock(id int32) time.Duration {
	now, _ := owncpu.ReadClock(id)
	return now
}

// lastPID reads the PID that the namespace gave out last.
type lastPID struct {
	fd     int
	buffer [128]byte
}

// openLastPID opens ns_last_pid. A kernel without CONFIG_CHECKPOINT_RESTORE lacks it, but loadavg ends in the same number.
func openLastPID(fs procfs.FS) (*lastPID, error) {
	var err error
	for _, name := range []string{"/sys/kernel/ns_last_pid", "/loadavg"} {
		source := &lastPID{}
		source.fd, err = unix.Open(string(fs)+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		_, err = source.read()
		if err == nil {
			return source, nil
		}
		source.close()
	}
	return nil, err
}

func (l *lastPID) read() (int, error) {
	// This never blocks, so it is a raw system call, which does not wake the Go runtime's sysmon thread.
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, uintptr(l.fd), uintptr(unsafe.Pointer(&l.buffer)), uintptr(len(l.buffer)), 0, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	line := bytes.TrimSpace(l.buffer[:n])
	pid, err := strconv.Atoi(string(line[bytes.LastIndexByte(line, ' ')+1:]))
	if err != nil || pid <= 0 {
		return 0, errors.New("this kernel does not tell it") // a sandbox's loadavg ends in 0
	}
	return pid, nil
}

func (l *lastPID) close() { _ = unix.Close(l.fd) }

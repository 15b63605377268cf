package procfs

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"podtriage/internal/proctext"
)

// threadFile is one of the files in a thread's folder.
type threadFile int

const (
	schedstatFile threadFile = iota
	statFile
	wchanFile
	syscallFile
	threadFiles
)

var threadFileNames = [threadFiles]string{"/schedstat", "/stat", "/wchan", "/syscall"}

var errMalformed = errors.New("malformed file")

// Thread names a thread, and holds those of its files that are kept open.
type Thread struct {
	Process Process
	ID      int
	// Busy is set while all of the thread's files are read often, and so are worth keeping open.
	Busy bool
	kept [threadFiles]keptFile
}

type keptFile struct {
	fd   int32
	open bool
}

// ThreadStat is the part of a thread's stat file that tells what it does.
type ThreadStat struct {
	Name    []byte // valid until the next read
	State   byte
	CPU     time.Duration
	Started time.Duration // since boot
}

// ThreadReader reads the files of many threads, many times a second, with no allocation. Calls that cannot block are
// raw system calls, as waking the Go runtime's sysmon thread would cost more than they do.
type ThreadReader struct {
	// MaxOpen bounds the files that are kept open. An open file is about three times cheaper to read, and takes a page
	// of kernel memory.
	MaxOpen int
	open    int
	path    []byte
	text    [1024]byte
}

// Schedule reads the thread's times, and how often it was given a CPU.
func (r *ThreadReader) Schedule(t *Thread) (s Schedule, runs int64, err error) {
	text, err := r.read(t, schedstatFile)
	if err != nil {
		return Schedule{}, 0, err
	}
	s.Ran = time.Duration(numberAt(text, 0))
	s.Waited = time.Duration(numberAt(text, 1))
	return s, numberAt(text, 2), nil
}

// Stat reads the thread's name and state.
func (r *ThreadReader) Stat(t *Thread) (ThreadStat, error) {
	text, err := r.read(t, statFile)
	if err != nil {
		return ThreadStat{}, err
	}
	stat, name, err := proctext.ScanStat(text)
	return ThreadStat{Name: name, State: stat.State, CPU: stat.CPU, Started: stat.Started}, err
}

// WaitChannel gives the kernel function in which the thread sleeps, without the compiler's suffix,
// valid until the next read. It is empty if the thread runs, or the kernel does not tell us.
func (r *ThreadReader) WaitChannel(t *Thread) []byte {
	text, err := r.read(t, wchanFile)
	if err != nil || string(text) == "0" {
		return nil
	}
	name, _, _ := bytes.Cut(text, []byte("."))
	return name
}

// Call is what a thread's syscall file tells.
type Call struct {
	Running bool
	// Number is that of the system call in which it sleeps, or -1 if it sleeps in none, as in a page fault.
	Number    int
	Arguments [2]uint64
}

// Call reads which system call the thread is in. That needs ptrace's right to attach, which Yama may refuse.
func (r *ThreadReader) Call(t *Thread) (Call, error) {
	text, err := r.read(t, syscallFile)
	if err != nil || bytes.HasPrefix(text, []byte("running")) {
		return Call{Running: err == nil}, err
	}
	var call Call
	number, text, _ := bytes.Cut(text, []byte(" "))
	if call.Number, err = strconv.Atoi(string(number)); err != nil {
		return Call{}, errMalformed
	}
	for i := range call.Arguments {
		number, text, _ = bytes.Cut(text, []byte(" "))
		call.Arguments[i], _ = strconv.ParseUint(string(bytes.TrimSpace(number)), 0, 64) // the kernel wrote it
	}
	return call, nil
}

// Release closes the thread's files.
func (r *ThreadReader) Release(t *Thread) {
	for i, file := range t.kept {
		if file.open {
			closeFile(file.fd)
			t.kept[i] = keptFile{}
			r.open--
		}
	}
}

func (r *ThreadReader) read(t *Thread, which threadFile) ([]byte, error) {
	file := t.kept[which]
	if !file.open {
		fd, err := r.openFile(t, which)
		if err != nil {
			return nil, err
		}
		file = keptFile{fd: fd, open: true}
		if r.hasRoomFor(t, which) {
			t.kept[which] = file
			r.open++
		} else {
			defer closeFile(fd)
		}
	}
	if which == statFile || which == syscallFile { // these block while the process is in execve
		size, err := unix.Pread(int(file.fd), r.text[:], 0)
		return r.text[:max(size, 0)], err
	}
	size, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, uintptr(file.fd), uintptr(unsafe.Pointer(&r.text)), uintptr(len(r.text)), 0, 0, 0)
	if errno != 0 {
		return nil, errno
	}
	return r.text[:size], nil
}

// hasRoomFor reports whether to keep a file open. An idle thread keeps only schedstat, and only while half of MaxOpen is free.
func (r *ThreadReader) hasRoomFor(t *Thread, which threadFile) bool {
	if t.Busy {
		return r.open < r.MaxOpen
	}
	return which == schedstatFile && r.open < r.MaxOpen/2
}

func closeFile(fd int32) { _, _, _ = unix.RawSyscall(unix.SYS_CLOSE, uintptr(fd), 0, 0) }

func (r *ThreadReader) openFile(t *Thread, which threadFile) (int32, error) {
	r.path = append(r.path[:0], t.Process.dir...)
	r.path = append(r.path, "/task/"...)
	r.path = strconv.AppendInt(r.path, int64(t.ID), 10)
	r.path = append(r.path, threadFileNames[which]...)
	r.path = append(r.path, 0)
	here := unix.AT_FDCWD
	fd, _, errno := unix.RawSyscall(unix.SYS_OPENAT, uintptr(here), uintptr(unsafe.Pointer(&r.path[0])), unix.O_RDONLY|unix.O_CLOEXEC)
	if errno != 0 {
		return 0, errno
	}
	return int32(fd), nil
}

// numberAt gives the number in one of the fields that spaces separate, or 0.
func numberAt(text []byte, field int) (number int64) {
	for range field {
		_, text, _ = bytes.Cut(text, []byte(" "))
	}
	for _, digit := range text {
		if digit < '0' || digit > '9' {
			break
		}
		number = number*10 + int64(digit-'0')
	}
	return number
}

// ThreadCount counts the threads from the link count of /proc/PID/task, which is much cheaper than listing them.
func (p Process) ThreadCount() (int, error) {
	const ownLinks = 2
	var info unix.Stat_t
	err := unix.Stat(p.dir+"/task", &info)
	return max(int(info.Nlink)-ownLinks, 0), os.NewSyscallError("stat", err)
}

// AppendThreadIDs lists the threads, the eldest first.
func (p Process) AppendThreadIDs(ids []int) ([]int, error) {
	err := p.eachName("task", func(name string) bool {
		id, _ := strconv.Atoi(name)
		ids = append(ids, id)
		return true
	})
	return ids, err
}

// Pipe is a process's open end of a pipe.
type Pipe struct {
	FD     int
	Name   string // the same for both ends, and in every process
	Writes bool
}

// Pipes gives the pipes among the first files of the process, up to a limit of files.
func (p Process) Pipes(limit int) (pipes []Pipe) {
	_ = p.eachName("fd", func(name string) bool { // none, if we may not look
		path := p.Path("fd/" + name)
		target, _ := os.Readlink(path)
		if strings.HasPrefix(target, "pipe:") || strings.HasPrefix(target, "/") && isNamedPipe(path) {
			fd, _ := strconv.Atoi(name)
			link, err := os.Lstat(path) // its mode is that in which the file was opened
			pipes = append(pipes, Pipe{FD: fd, Name: target, Writes: err == nil && link.Mode()&0o200 != 0})
		}
		limit--
		return limit > 0
	})
	return pipes
}

// isNamedPipe uses only the kernel's cached attributes, so that a file on a hung network mount cannot block us.
func isNamedPipe(path string) bool {
	var info unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &info)
	return err == nil && info.Mode&unix.S_IFMT == unix.S_IFIFO
}

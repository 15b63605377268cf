package stacks

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

const maxThreads = 1024

// threadTable is what the kernel says of one process's threads. It goes by the system call in which each sleeps,
// which also names the lock or the socket, and which whoever may read a process's memory may read too.
type threadTable struct {
	process procfs.Process
	files   *procfs.ThreadReader
	nested  bool // the process knows its threads by other IDs than we do

	ids     []int
	byOurID map[int]*osThread
	// byID and forReader go by the IDs that the process knows.
	byID      map[int]*osThread
	forReader map[int]reader.OSThread
}

type osThread struct {
	reader.OSThread
	files  procfs.Thread
	id     int
	ran    time.Duration
	runs   int64
	socket uint32
}

func newThreadTable(process procfs.Process, files *procfs.ThreadReader) *threadTable {
	status, _ := process.Status() // if it has exited, it has no threads either
	return &threadTable{
		process: process, files: files, nested: status.Nested,
		byOurID: map[int]*osThread{}, byID: map[int]*osThread{}, forReader: map[int]reader.OSThread{},
	}
}

// readAll reads the process's first maxThreads.
func (t *threadTable) readAll() map[int]reader.OSThread {
	t.ids, _ = t.process.AppendThreadIDs(t.ids[:0]) // none, if it has exited
	return t.read()
}

// readOnly reads the threads of these sightings.
func (t *threadTable) readOnly(sightings []sighting) map[int]reader.OSThread {
	t.ids = t.ids[:0]
	for _, seen := range sightings {
		if seen.OSThread != 0 {
			t.ids = append(t.ids, seen.OSThread)
		}
	}
	return t.read()
}

// read asks only of the threads that have run what they do now.
func (t *threadTable) read() map[int]reader.OSThread {
	t.ids = t.ids[:min(len(t.ids), maxThreads)]
	slices.Sort(t.ids)
	for id, thread := range t.byOurID {
		if _, alive := slices.BinarySearch(t.ids, id); !alive {
			t.forget(thread)
		}
	}
	for _, id := range t.ids {
		thread := t.byOurID[id]
		if thread == nil {
			thread = &osThread{files: procfs.Thread{Process: t.process, ID: id}, id: t.ownID(id)}
			t.byOurID[id], t.byID[thread.id] = thread, thread
		}
		times, runs, _ := t.files.Schedule(&thread.files) // 0 where the kernel keeps no such count
		thread.Moved = runs == 0 || runs != thread.runs || times.Ran != thread.ran || thread.State == record.KernelRunning
		thread.ran, thread.runs = times.Ran, runs
		if thread.Moved {
			t.readState(thread)
		}
		t.forReader[thread.id] = thread.OSThread
	}
	return t.forReader
}

// wokeSinceRead says whether a thread that had just gone to sleep has run again.
func (t *threadTable) wokeSinceRead(thread *osThread) bool {
	if !thread.Moved || thread.State == record.KernelRunning || thread.State == "" {
		return false
	}
	_, runs, _ := t.files.Schedule(&thread.files)
	return runs != thread.runs
}

// ownID is the last of a thread's IDs in the line NSpid.
func (t *threadTable) ownID(id int) int {
	if !t.nested {
		return id
	}
	status, _ := t.process.ReadFile("task/" + strconv.Itoa(id) + "/status")
	_, line, _ := strings.Cut(string(status), "\nNSpid:")
	line, _, _ = strings.Cut(line, "\n")
	own, err := strconv.Atoi(line[strings.LastIndexByte(line, '\t')+1:])
	if err != nil {
		return -id // it has exited
	}
	return own
}

func (t *threadTable) forget(thread *osThread) {
	t.files.Release(&thread.files)
	delete(t.byOurID, thread.files.ID)
	delete(t.byID, thread.id)
	delete(t.forReader, thread.id)
}

func (t *threadTable) close() {
	for _, thread := range t.byOurID {
		t.forget(thread)
	}
}

func (t *threadTable) readState(thread *osThread) {
	thread.State, thread.Futex, thread.socket = "", 0, 0
	call, err := t.files.Call(&thread.files)
	if err != nil {
		return
	}
	first, second := call.Arguments[0], call.Arguments[1]
	switch kind := kindOfCall(call.Number); {
	case call.Running:
		thread.State = record.KernelRunning
	case kind == selects && first == 0, kind == polls && second == 0: // Python slept by select before 3.11
		thread.State = record.KernelSleeping
	case kind == selects:
		thread.State = record.KernelIdle
	case kind == polls:
		pollfd, err := reader.Word(reader.ProcessMemory(t.process.PID), first)
		if err == nil {
			thread.State, thread.socket = t.describeFile(int(int32(pollfd)))
		}
		if thread.State == record.KernelDisk { // a file is always ready, so this is a device
			thread.State = record.KernelIdle
		}
	case kind == reads, kind == writes:
		thread.State, thread.socket = t.describeFile(int(first))
		if kind == writes && thread.State == record.KernelChild {
			thread.State = record.KernelPipe
		}
	case call.Number == unix.SYS_FUTEX:
		thread.State, thread.Futex = record.KernelFutex, first
	default:
		thread.State = stateInCall(call.Number)
	}
}

// describeFile gives the state of a thread that waits to read a file descriptor, and its inode if it is a socket.
func (t *threadTable) describeFile(fd int) (record.KernelState, uint32) {
	target, err := os.Readlink(t.process.Path("fd/" + strconv.Itoa(fd)))
	inode, isSocket := strings.CutPrefix(target, "socket:[")
	switch {
	case err != nil:
		return "", 0
	case isSocket:
		number, _ := strconv.ParseUint(strings.TrimSuffix(inode, "]"), 10, 32) // the kernel wrote it
		return record.KernelSocket, uint32(number)
	case strings.HasPrefix(target, "pipe:"):
		return record.KernelChild, 0
	case strings.HasPrefix(target, "/") && !strings.HasPrefix(target, "/dev/"):
		return record.KernelDisk, 0
	}
	return record.KernelIdle, 0
}

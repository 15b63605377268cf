package reader

import (
	"errors"
	"io"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/procfs"
)

// ProcessMemory is the Memory of the process with this ID. Reading it neither stops nor changes the process,
// and takes the same right as attaching with ptrace.
type ProcessMemory int

// ReadAt is one system call.
func (pid ProcessMemory) ReadAt(into []byte, address int64) (int, error) {
	if len(into) == 0 {
		return 0, nil
	}
	if address <= 0 || len(into) > MaxRead {
		return 0, ErrBadAddress
	}
	if hasReadv() {
		return pid.readv(into, address)
	}
	return pid.readFile(into, address)
}

// hasReadv is false under containerd 1.6, whose default seccomp profile lacks the call. Every process may read itself.
var hasReadv = sync.OnceValue(func() bool {
	_, err := ProcessMemory(os.Getpid()).readv(make([]byte, 1), int64(uintptr(unsafe.Pointer(&ErrBadAddress))))
	return err == nil
})

// readv is process_vm_readv(2).
func (pid ProcessMemory) readv(into []byte, address int64) (int, error) {
	local := [1]unix.Iovec{{Base: &into[0]}}
	local[0].SetLen(len(into))
	remote := [1]unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}
	size, err := unix.ProcessVMReadv(int(pid), local[:], remote[:], 0)
	if errors.Is(err, unix.EFAULT) || err == nil && size < len(into) {
		err = ErrBadAddress
	}
	return max(size, 0), err
}

// lastOpened stays open, as one process is read many times in a row.
var lastOpened struct {
	sync.Mutex
	pid  ProcessMemory
	file *os.File
}

// readFile reads proc_pid_mem(5), for which the kernel checks the same right, under Yama too.
func (pid ProcessMemory) readFile(into []byte, address int64) (int, error) {
	lastOpened.Lock()
	defer lastOpened.Unlock()
	if lastOpened.pid != pid {
		file, err := os.Open(procfs.Default.Process(int(pid)).Path("mem"))
		if err != nil {
			return 0, err
		}
		if lastOpened.file != nil {
			lastOpened.file.Close()
		}
		lastOpened.pid, lastOpened.file = pid, file
	}
	size, err := lastOpened.file.ReadAt(into, address)
	switch {
	case errors.Is(err, io.EOF): // the process has exited, or become another program
		lastOpened.pid = 0
		return size, unix.ESRCH
	case err != nil:
		return size, ErrBadAddress
	}
	return size, nil
}

package reader

import (
	"errors"

	"golang.org/x/sys/unix"
)

// ProcessMemory is the Memory of the process with this ID. Reading it neither stops nor changes the process.
type ProcessMemory int

// ReadAt is one process_vm_readv(2), which takes the same right as attaching with ptrace.
func (pid ProcessMemory) ReadAt(into []byte, address int64) (int, error) {
	if len(into) == 0 {
		return 0, nil
	}
	if address <= 0 || len(into) > MaxRead {
		return 0, ErrBadAddress
	}
	local := [1]unix.Iovec{{Base: &into[0]}}
	local[0].SetLen(len(into))
	remote := [1]unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}
	size, err := unix.ProcessVMReadv(int(pid), local[:], remote[:], 0)
	if errors.Is(err, unix.EFAULT) || err == nil && size < len(into) {
		err = ErrBadAddress
	}
	return max(size, 0), err
}

package stacks

import (
	"golang.org/x/sys/unix"

	"podtriage/probes/record"
)

// callKind is a kind of system call whose arguments tell what it waits for.
type callKind int

const (
	otherCall callKind = iota
	reads
	writes
	polls
	selects
)

func kindOfCall(number int) callKind {
	switch withSuccessor(number) {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_CONNECT:
		return reads
	case unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PWRITE64, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDFILE:
		return writes
	case unix.SYS_PPOLL:
		return polls
	case unix.SYS_PSELECT6:
		return selects
	}
	return otherCall
}

// stateInCall is the state of a thread that sleeps in any other call.
func stateInCall(number int) record.KernelState {
	const pageFault = -1
	switch withSuccessor(number) {
	case unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP:
		return record.KernelSleeping
	case pageFault, unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_MSYNC, unix.SYS_SYNC, unix.SYS_OPENAT, unix.SYS_GETDENTS64:
		return record.KernelDisk
	case unix.SYS_FLOCK, unix.SYS_FCNTL:
		return record.KernelFileLock
	case unix.SYS_WAIT4, unix.SYS_WAITID:
		return record.KernelChild
	case unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_ACCEPT, unix.SYS_ACCEPT4,
		unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_IO_URING_ENTER:
		return record.KernelIdle
	}
	return ""
}

// withSuccessor replaces a call that only amd64 has by the one that all architectures have.
func withSuccessor(number int) int {
	if successor, found := successors[number]; found {
		return successor
	}
	return number
}

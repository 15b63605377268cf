// Package owncpu tells how much CPU we and our children have used, so that it is not taken for the app's.
package owncpu

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// child is the PID of our running child, or 0. The kernel adds its CPU time to ours only once it is reaped.
var child atomic.Int64

// SetChild names our running child. Call it with 0 before the child is reaped.
func SetChild(pid int) { child.Store(int64(pid)) }

// Used is our CPU time so far, children included. What the kernel denies counts as 0.
func Used() time.Duration {
	var reaped unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &reaped)
	used, _ := ReadClock(unix.CLOCK_PROCESS_CPUTIME_ID)
	if pid := child.Load(); pid != 0 {
		running, _ := Of(int(pid))
		used += running
	}
	return used + time.Duration(reaped.Utime.Nano()+reaped.Stime.Nano())
}

// Of is one process's CPU time, without its children's.
func Of(pid int) (time.Duration, error) {
	const schedulerClock = 2
	return ReadClock(^int32(pid)<<3 | schedulerClock) // as clock_getcpuclockid(3) computes it
}

// ReadClock is clock_gettime(2) as a raw system call. An ordinary one would set the Go runtime's sysmon thread polling,
// which costs many times the call.
func ReadClock(clock int32) (time.Duration, error) {
	var now unix.Timespec
	_, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, uintptr(clock), uintptr(unsafe.Pointer(&now)), 0)
	if errno != 0 {
		return 0, errno
	}
	return time.Duration(now.Nano()), nil
}

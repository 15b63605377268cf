// Package exectime times the start of child processes, one at a time and within a budget.
package exectime

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/shared/panics"
)

// Sample is one start of a child.
type Sample struct {
	Execve  time.Duration // from the fork until the new program has replaced ours
	Wall    time.Duration // until it has exited
	CPU     time.Duration
	Stopped bool // we killed it, so the times are lower bounds
}

// runChild kills the child when it has used allowance of CPU, or when ctx ends.
// The caller's goroutine must be locked to its thread, whose death kills the child.
func runChild(ctx context.Context, cell *Cell, devNull *os.File, allowance time.Duration) (Sample, error) {
	attributes := &syscall.ProcAttr{
		Env:   cell.Env, // os/exec would spend a millisecond on looking for duplicates
		Files: []uintptr{devNull.Fd(), devNull.Fd(), devNull.Fd()},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	}
	start := time.Now()
	pid, err := syscall.ForkExec(cell.Path, cell.Args, attributes)
	sample := Sample{Execve: time.Since(start)}
	if err != nil {
		return sample, err
	}

	exited := make(chan struct{})
	var guarding sync.WaitGroup
	var wasKilled bool
	panics.Go(ctx, &guarding, func() { wasKilled = guard(ctx, pid, allowance, exited) })
	// Left unreaped, the child keeps its ID, so no signal of ours can reach another process.
	_ = retry(func() error { return unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil) })
	sample.Wall = time.Since(start)
	close(exited)
	guarding.Wait()
	_ = unix.Kill(-pid, unix.SIGKILL) // whatever it left running

	var status unix.WaitStatus
	var usage unix.Rusage
	if err := retry(func() error { _, err := unix.Wait4(pid, &status, 0, &usage); return err }); err != nil {
		return sample, fmt.Errorf("waiting for it: %w", err)
	}
	sample.CPU = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	switch {
	case status.Signaled() && wasKilled:
		sample.Stopped = true
	case status.Signaled():
		return sample, fmt.Errorf("it was ended by %s", unix.SignalName(status.Signal()))
	case status.ExitStatus() != 0:
		return sample, fmt.Errorf("it exited with status %d", status.ExitStatus())
	}
	return sample, nil
}

// guard reports whether it killed the child.
func guard(ctx context.Context, pid int, allowance time.Duration, exited <-chan struct{}) bool {
	const closeEnough = 5 * time.Millisecond
	// The child cannot use CPU faster than time passes, so there is no need to look sooner.
	for left := allowance; left > 0 && ctx.Err() == nil; {
		select {
		case <-exited:
			return false
		case <-ctx.Done():
		case <-time.After(max(left, closeEnough)):
			used, err := cpuClock(processClock(pid))
			left = allowance - used
			if err != nil {
				left = 0
			}
		}
	}
	_ = unix.Kill(-pid, unix.SIGKILL)
	return true
}

// processClock is what clock_getcpuclockid(3) computes.
func processClock(pid int) int32 {
	const schedulerClock = 2
	return ^int32(pid)<<3 | schedulerClock
}

func cpuClock(clock int32) (time.Duration, error) {
	var now unix.Timespec
	err := unix.ClockGettime(clock, &now)
	return time.Duration(now.Nano()), err
}

func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

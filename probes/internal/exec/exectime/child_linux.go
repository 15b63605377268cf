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

	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/panics"
)

// longestStep is how long a child may run before it is paused to spare the pod's CPU. An ordinary start takes less.
const longestStep = 4 * time.Millisecond

// Sample is one start of a child.
type Sample struct {
	Execve  time.Duration // from the fork until the new program has replaced ours
	Wall    time.Duration // until it has exited, not counting the time that we paused it
	CPU     time.Duration
	Stopped bool // we killed it, so the times are lower bounds
}

// runChild starts the child once and times it. It kills the child when that has used allowance of CPU, or when ctx
// ends. The calling goroutine must be locked to its thread, since the child is killed when that thread exits.
func runChild(ctx context.Context, startCase *Case, devNull *os.File, allowance time.Duration, budget Budget) (Sample, error) {
	attributes := &syscall.ProcAttr{
		Env:   startCase.Env, // os/exec would spend a millisecond on looking for duplicates
		Files: []uintptr{devNull.Fd(), devNull.Fd(), devNull.Fd()},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	}
	start := time.Now()
	pid, err := syscall.ForkExec(startCase.Path, startCase.Args, attributes)
	sample := Sample{Execve: time.Since(start)}
	if err != nil {
		return sample, err
	}

	owncpu.SetChild(pid)
	running, exited := context.WithCancel(ctx)
	g := guard{pid: pid, budget: budget}
	var guarding sync.WaitGroup
	panics.Go(ctx, &guarding, func() { g.watch(ctx, running, allowance) })
	// WNOWAIT leaves the child a zombie, so its PID cannot be reused while we may still signal it.
	_ = retry(func() error { return unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil) })
	sample.Wall = time.Since(start)
	exited()
	guarding.Wait()
	sample.Wall -= g.held
	owncpu.SetChild(0)
	_ = unix.Kill(-pid, unix.SIGKILL) // whatever it left running

	var status unix.WaitStatus
	var usage unix.Rusage
	if err := retry(func() error { _, err := unix.Wait4(pid, &status, 0, &usage); return err }); err != nil {
		return sample, fmt.Errorf("waiting for it: %w", err)
	}
	sample.CPU = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	switch {
	case status.Signaled() && g.killed:
		sample.Stopped = true
	case status.Signaled():
		return sample, fmt.Errorf("it was ended by %s", unix.SignalName(status.Signal()))
	case status.ExitStatus() != 0:
		return sample, fmt.Errorf("it exited with status %d", status.ExitStatus())
	}
	return sample, nil
}

// guard kills a child that uses too much CPU, and pauses it when the pod has none to spare.
type guard struct {
	pid    int
	budget Budget
	held   time.Duration
	killed bool
}

// watch returns when the child has been killed, or when running ends because it has exited.
func (g *guard) watch(ctx, running context.Context, allowance time.Duration) {
	for used := time.Duration(0); used < allowance; {
		// The child cannot use CPU faster than time passes, so there is no need to look sooner.
		wait := max(allowance-used, longestStep)
		if g.budget.Pace != nil {
			wait = longestStep
		}
		if !run.SleepUntil(running, time.Now().Add(wait)) {
			if ctx.Err() == nil {
				return
			}
			break
		}
		before := used
		var err error
		used, err = owncpu.Of(g.pid)
		if err != nil {
			break
		}
		if used >= longestStep && g.budget.Pace.Owed() > 0 {
			g.hold(running, used-before)
		}
	}
	_ = unix.Kill(-g.pid, unix.SIGKILL)
	g.killed = true
}

// hold pauses the child until the pod can afford more CPU.
func (g *guard) hold(running context.Context, used time.Duration) {
	_ = unix.Kill(-g.pid, unix.SIGSTOP)
	stopped := time.Now()
	g.budget.restAfter(running, used)
	if running.Err() == nil { // otherwise it was already exiting, and the signal did not delay it
		g.held += time.Since(stopped)
	}
	_ = unix.Kill(-g.pid, unix.SIGCONT)
}

func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

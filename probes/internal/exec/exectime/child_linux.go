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

// longestStep is how long a paced child runs at a stretch. An ordinary start takes less.
const longestStep = 4 * time.Millisecond

// Sample is one start of a child.
type Sample struct {
	Execve  time.Duration // from the fork until the new program has replaced ours
	Wall    time.Duration // until it has exited, less the time that we held it
	CPU     time.Duration
	Stopped bool // we killed it, so the times are lower bounds
}

// runChild kills the child when it has used allowance of CPU, or when ctx ends.
// The caller's goroutine must be locked to its thread, whose death kills the child.
func runChild(ctx context.Context, cell *Cell, devNull *os.File, allowance time.Duration, budget Budget) (Sample, error) {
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

	owncpu.SetChild(pid)
	running, exited := context.WithCancel(ctx)
	g := guard{pid: pid, budget: budget}
	var guarding sync.WaitGroup
	panics.Go(ctx, &guarding, func() { g.watch(ctx, running, allowance) })
	// Left unreaped, the child keeps its ID, so no signal of ours can reach another process.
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

// guard keeps a child to its allowance and to the pace.
type guard struct {
	pid    int
	budget Budget
	held   time.Duration
	killed bool
}

// watch returns once the child has exited, which ends running, or has been killed.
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

// hold stops the child for a rest, which adds nothing to its CPU time.
func (g *guard) hold(running context.Context, used time.Duration) {
	_ = unix.Kill(-g.pid, unix.SIGSTOP)
	stopped := time.Now()
	g.budget.restAfter(running, used)
	if running.Err() == nil { // or else it was exiting already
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

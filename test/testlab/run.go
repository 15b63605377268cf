//go:build linux

package testlab

import (
	"bytes"
	"cmp"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Path is the environment entry that lets a command find the machine's shells.
const Path = "PATH=/usr/local/bin:/usr/bin:/bin"

// strayOutputWait is how long a command's own children may hold its output open after it ends.
const strayOutputWait = 5 * time.Second

// A Command is a program to run, and where.
type Command struct {
	Program string // a path, or a name on the test's PATH; podtriage if empty
	Args    []string
	Env     []string // the whole environment: nothing is inherited
	Stdin   string
	Dir     string        // the test's folder if empty
	Timeout time.Duration // after which Wait fails the test; three minutes if zero

	Capabilities []int // the unix.CAP_* values that root keeps
	User         *User // needs the real root; the test's own if nil

	Net *Namespace // the pod's, or else the test's own, if nil
	Pod *Pod       // a pod to enter from outside

	// The remaining fields need Isolate.

	Files map[string]string // contents that this command alone sees in place of existing files
	// Prepare runs last before the start, still with capabilities, on the thread that
	// the command inherits from. Its mounts and filters affect the command alone.
	Prepare func() error
}

// A User is the IDs to run a command with.
type User struct{ UID, GID uint32 }

// A Result is what an ended command left.
type Result struct {
	Stdout, Stderr string
	ExitCode       int // 128 plus the signal's number if a signal ended it
}

// WantExit ends the test, showing the output, unless the exit code is want.
func (r Result) WantExit(t testing.TB, want int) {
	t.Helper()
	if r.ExitCode != want {
		t.Fatalf("exit code %d, want %d\nstdout:\n%s\nstderr:\n%s", r.ExitCode, want, r.Stdout, r.Stderr)
	}
}

// Run runs a command to its end.
func Run(t testing.TB, c Command) Result {
	t.Helper()
	return Start(t, c).Wait(t)
}

// A Process is a started command.
type Process struct {
	PID int // as the test sees it

	cmd            *exec.Cmd
	timeout        time.Duration
	stdout, stderr sharedBuffer
	done           chan struct{}
}

// Start starts a command. It is killed when the test ends.
func Start(t testing.TB, c Command) *Process {
	t.Helper()
	return start(t, c, 0)
}

func start(t testing.TB, c Command, cloneFlags uintptr) *Process {
	t.Helper()
	p := &Process{cmd: c.toExec(t, cloneFlags), timeout: cmp.Or(c.Timeout, patience), done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	enter := c.placement(t)
	started := make(chan error)
	onSpareThread(func() {
		defer close(p.done)
		err := enter()
		if err == nil {
			err = p.cmd.Start()
		}
		started <- err
		if err == nil {
			// Waiting here keeps the thread, whose end would send the parent-death signal.
			_ = p.cmd.Wait() // Wait reads the outcome from ProcessState
		}
	})
	if err := <-started; err != nil {
		t.Fatalf("starting %s: %v", p.cmd.Path, err)
	}
	p.PID = p.cmd.Process.Pid
	t.Cleanup(p.kill)
	return p
}

func (c Command) toExec(t testing.TB, cloneFlags uintptr) *exec.Cmd {
	t.Helper()
	program := c.Program
	if program == "" {
		program = Podtriage(t)
	} else if !strings.Contains(program, "/") {
		program = NeedTool(t, program)
	}
	cmd := exec.Command(program, c.Args...)
	if c.Program != "" {
		cmd.Args[0] = c.Program
	}
	cmd.Env = append([]string{}, c.Env...)
	cmd.Dir = c.Dir
	cmd.WaitDelay = strayOutputWait
	if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: cloneFlags, Setpgid: true}
	if c.Pod == nil {
		// In a pod Go would take the unseen parent for dead; the command ends with the pod anyway.
		cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	}
	if c.User != nil {
		NeedRoot(t)
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: c.User.UID, Gid: c.User.GID}
	}
	return cmd
}

// Wait waits for the command's end.
func (p *Process) Wait(t testing.TB) Result {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(p.timeout):
		p.kill()
		t.Fatalf("%s did not end within %v\nstdout:\n%s\nstderr:\n%s", p.cmd, p.timeout, p.Stdout(), p.Stderr())
	}
	code := p.cmd.ProcessState.ExitCode()
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		code = 128 + int(status.Signal())
	}
	if strings.Contains(p.Stderr(), "WARNING: DATA RACE") {
		t.Errorf("%s has a data race:\n%s", p.cmd, p.Stderr())
	}
	return Result{Stdout: p.Stdout(), Stderr: p.Stderr(), ExitCode: code}
}

// Signal sends a signal to the command alone, not to its children.
func (p *Process) Signal(t testing.TB, signal os.Signal) {
	t.Helper()
	must(t, p.cmd.Process.Signal(signal))
}

// Ended reports whether the command has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

func (p *Process) kill() {
	if !p.Ended() {
		_ = syscall.Kill(-p.PID, syscall.SIGKILL) // it may have ended just now
		<-p.done
	}
}

type sharedBuffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *sharedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *sharedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

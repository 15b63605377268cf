package demo

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/cmd/internal/verdict"
	"podtriage/probes/record"
)

// Exec probes can be seen only from the PID namespace that they enter, and a running process cannot move into one. So
// the demo starts a "node" in a user namespace. The node starts an app in a new PID namespace, enters it on a schedule
// as a container runtime does, and enters it once more to run the demo there.
const (
	// Each of these, as argv[0], makes this binary play one part.
	nodeRole    = "podtriage-demo-node"
	podRole     = "podtriage-demo-pod"
	enteredRole = "podtriage-demo-debug"

	stagedProbePeriod = 2 * time.Second
	stagedProbeWatch  = 4*stagedProbePeriod + time.Second
	stagedProbeScript = "until [ $((i+=1)) = 99999 ]; do :; done"
)

var errNoUserNamespaces = errors.New("it needs unprivileged user namespaces, which this machine denies; the other faults do not")

func init() {
	var play func() (int, error)
	switch {
	case len(os.Args) > 0 && os.Args[0] == nodeRole:
		play = playNode
	case len(os.Args) > 0 && os.Args[0] == podRole:
		play = playPod
	default:
		return
	}
	code, err := play()
	if err != nil {
		fmt.Fprintln(os.Stderr, "podtriage: cannot stage exec-probe:", err)
		code = verdict.WrongCall
	}
	os.Exit(code)
}

func probeFaults() []Fault {
	return []Fault{{
		Name: "exec-probe", Story: "a heavy exec probe every 2 s, in a PID namespace (needs user namespaces)",
		sensors: []record.Sensor{record.SensorExecProbes}, stage: stageExecProbe,
	}}
}

// stageExecProbe starts the node, and exits with its exit code. When the demo runs again inside the pod, it only sets
// the options.
func stageExecProbe(s *Stage) error {
	if os.Args[0] == enteredRole {
		s.Options.PID = max(s.Options.PID, 1)
		s.Options.Duration = max(s.Options.Duration, stagedProbeWatch)
		return nil
	}
	s.Close()              // the other faults are staged again inside
	runtime.LockOSThread() // the parent-death signal follows the thread
	node, err := startRole(nodeRole, os.Args[1:], standardFiles(), &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		Pdeathsig:   unix.SIGKILL,
	})
	if err != nil {
		runtime.UnlockOSThread()
		return fmt.Errorf("%w (%w)", errNoUserNamespaces, err)
	}
	os.Exit(<-exitCodeOf(node))
	return nil
}

func standardFiles() []uintptr { return []uintptr{0, 1, 2} }

// startRole starts this binary in a role. It avoids os/exec, whose first use forks a trial child that would become PID 1.
func startRole(role string, args []string, files []uintptr, sys *syscall.SysProcAttr) (int, error) {
	return syscall.ForkExec(ownBinary, append([]string{role}, args...), &syscall.ProcAttr{Env: os.Environ(), Files: files, Sys: sys})
}

// exitCodeOf delivers a child's exit code. Meanwhile it forwards SIGINT and SIGTERM, except a Ctrl-C, which the
// terminal sends to the child too.
func exitCodeOf(pid int) <-chan int {
	signals := make(chan os.Signal, 1)
	code := make(chan int, 1)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM)
	go func() {
		received := <-signals
		foreground, err := unix.IoctlGetInt(0, unix.TIOCGPGRP)
		getsCtrlC := err == nil && foreground == unix.Getpgrp()
		if received == unix.SIGTERM || !getsCtrlC {
			_ = unix.Kill(pid, unix.SIGTERM)
		}
	}()
	go func() { code <- reap(pid) }()
	return code
}

func reap(pid int) int {
	for {
		var status unix.WaitStatus
		_, err := unix.Wait4(pid, &status, 0, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err == nil && status.Exited():
			return status.ExitStatus()
		default:
			return verdict.Incomplete
		}
	}
}

func playNode() (int, error) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		return 0, err
	}
	runtime.LockOSThread() // only this thread's children are born in the new namespace
	if err := startPod(); err != nil {
		return 0, fmt.Errorf("%w (%w)", errNoUserNamespaces, err)
	}
	debug, err := startRole(enteredRole, os.Args[1:], standardFiles(), nil)
	if err != nil {
		return 0, err
	}
	ended := exitCodeOf(debug)
	tick := time.Tick(stagedProbePeriod)
	for {
		select {
		case code := <-ended:
			return code, nil
		case <-tick:
			probe, err := syscall.ForkExec(shell, []string{"sh", "-c", stagedProbeScript}, &syscall.ProcAttr{})
			if err != nil {
				return 0, err
			}
			reap(probe)
		}
	}
}

// startPod returns once process 1 has mounted its /proc. Our end of the socket stays open: the
// pod, and all in it, ends when we do.
func startPod() error {
	if err := unix.Unshare(unix.CLONE_NEWPID); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socketpair", err)
	}
	theirs := uintptr(ends[1])
	// In a group of its own, so that Ctrl-C does not end the pod before the report is out.
	_, err = startRole(podRole, nil, []uintptr{theirs, theirs, theirs}, &syscall.SysProcAttr{Setpgid: true})
	_ = unix.Close(ends[1])
	if err != nil {
		return err
	}
	answer := make([]byte, 1)
	n, _ := unix.Read(ends[0], answer)
	if n != 1 || answer[0] != '\n' {
		return errors.New("/proc cannot be mounted")
	}
	return nil
}

func playPod() (int, error) {
	if os.Getpid() != 1 {
		return 0, errors.New("not process 1")
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return 0, err
	}
	<-begin("demo-app").Done()
	return 0, nil
}

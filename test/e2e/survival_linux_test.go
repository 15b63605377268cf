package e2e

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// survive runs every probe in a healthy pod, under a handicap of our own. Whatever podtriage
// then cannot see must not become an alarm about the pod.
func survive(t *testing.T, handicap func(*testlab.Command)) verdict.Report {
	t.Helper()
	pod := testlab.NewHealthyPod(t)
	run := pod.Debug("-o", "json", "-d", "3s", "--rate", "200", pod.Target, pod.URL)
	handicap(&run)
	res := testlab.Run(t, run)
	if res.Stderr != "" || (res.ExitCode != 0 && res.ExitCode != 3) {
		t.Errorf("exit %d, standard error %q", res.ExitCode, res.Stderr)
	}
	rep := verdict.Parse(t, res.Stdout)
	rep.WantNoAlarm(t)
	return rep
}

func wantNothingOK(t *testing.T, rep verdict.Report, prefixes ...string) {
	t.Helper()
	for _, prefix := range prefixes {
		admitted := false
		for _, result := range rep.Results {
			if !strings.HasPrefix(result.ID, prefix) {
				continue
			}
			admitted = admitted || result.Status == report.Unknown
			if result.Status == report.OK {
				t.Errorf("%s %s is ok, though it could not be examined: %s", result.ID, result.Subject, result.Summary)
			}
		}
		if !admitted {
			t.Errorf("nothing under %s is unknown:\n%s", prefix, rep)
		}
	}
}

func TestSurvivesWithoutProc(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	rep := survive(t, func(c *testlab.Command) {
		c.Prepare = func() error { return unix.Mount("tmpfs", "/proc", "tmpfs", 0, "") }
	})
	rep.Want(t, "env.service-links", "app", report.Unknown)
	rep.Want(t, "exec.shell", "bash", report.OK)
	wantNothingOK(t, rep, "probes.", "app.cpu", "app.memory", "app.zombies")
}

func TestSurvivesDeniedSystemCalls(t *testing.T) {
	testlab.Slow(t)
	t.Parallel()
	for name, c := range map[string]struct {
		calls []uint32
		blind []string
	}{
		"sockets":  {[]uint32{unix.SYS_SOCKET}, []string{"connect.", "dns.", "http."}},
		"TCP_INFO": {[]uint32{unix.SYS_GETSOCKOPT}, nil},
		"newer calls": {[]uint32{
			unix.SYS_PIDFD_OPEN, unix.SYS_EPOLL_PWAIT2, unix.SYS_TIMERFD_CREATE, unix.SYS_STATX, unix.SYS_OPENAT2,
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			rep := survive(t, func(run *testlab.Command) { run.Prepare = func() error { return denyCalls(c.calls) } })
			rep.Want(t, "env.service-links", "app", report.OK)
			wantNothingOK(t, rep, c.blind...)
		})
	}
}

// denyCalls makes these system calls fail with EPERM, for this thread and what it starts.
func denyCalls(calls []uint32) error {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // the call's number
	for _, call := range calls {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

func underFileLimit(t *testing.T, c *testlab.Command, limit int) {
	c.Program, c.Args = "sh", append([]string{"-c", fmt.Sprintf(`ulimit -n %d; exec "$0" "$@"`, limit), testlab.Podtriage(t)}, c.Args...)
}

func TestSurvivesALowFileLimit(t *testing.T) {
	testlab.Slow(t)
	t.Parallel()
	for _, limit := range []int{10, 16, 32} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			testlab.Parallel(t)
			if testlab.Isolate(t) {
				survive(t, func(c *testlab.Command) { underFileLimit(t, c, limit) }).Want(t, "env.service-links", "app", report.OK)
			}
		})
	}
	tooLow := testlab.Command{Args: []string{"env"}}
	underFileLimit(t, &tooLow, 5)
	if res := testlab.Run(t, tooLow); res.ExitCode != 2 || !strings.Contains(res.Stderr, "ulimit -n") {
		t.Errorf("%+v", res)
	}
}

func TestNoSocketOutlivesARun(t *testing.T) {
	testlab.Slow(t)
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(unix.SignalName(signal), func(t *testing.T) {
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			pod := testlab.NewHealthyPod(t)
			stalled := netip.MustParseAddrPort(pod.Target)
			pod.Network.Router.Filter(t, "forward", fmt.Sprintf("tcp dport %d drop", stalled.Port()))
			sockets := func() (text []byte) {
				pod.Network.Client.Do(t, func() (err error) {
					text, err = os.ReadFile("/proc/thread-self/net/tcp")
					return err
				})
				return text
			}
			run := testlab.Start(t, pod.Debug("-o", "json", "--fail-on", "never", "-d", "10m", "-t", "5m", pod.Target))
			toTarget := fmt.Sprintf(":%04X 02 ", stalled.Port()) // in SYN_SENT
			testlab.Eventually(t, "waiting connects", func() bool { return strings.Contains(string(sockets()), toTarget) })
			run.Signal(t, signal)
			res := run.Wait(t)
			if left := sockets(); strings.Count(string(left), "\n") != 1 {
				t.Errorf("sockets are left:\n%s", left)
			}
			if signal != syscall.SIGKILL {
				res.WantExit(t, 3)
				verdict.Parse(t, res.Stdout).Want(t, "run.incomplete", "run", report.Unknown)
			}
		})
	}
}

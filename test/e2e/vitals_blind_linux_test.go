package e2e

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

func TestVitalsWithoutSockDiag(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	pod := vitalsPod(t, testlab.NewNamespace(t), "-stuck", vitalsLocal, "-dial", vitalsLocal)
	rep := vitalsReport(t, testlab.Command{Pod: pod, Prepare: func() error { return denyCalls([]uint32{unix.SYS_SOCKET}) }}, "app", "-d", "1s")
	wantNothingOK(t, rep, "app.dependency", "app.connections")
	for _, result := range rep.All("app.requests") {
		if result.Status == report.OK {
			t.Errorf("app.requests is ok: %s", result.Summary)
		}
	}
	if sockets := rep.Measurements.Vitals.Sockets; sockets == nil || !sockets.Coarse || len(sockets.Listeners) != 1 {
		t.Fatalf("/proc/net/tcp gave %+v, and the app has one listener", sockets)
	}
	if queue := rep.Measurements.Vitals.Sockets.Listeners[0]; queue.Address != vitalsLocal || queue.PeakQueued == 0 {
		t.Errorf("the app accepts nothing, and its queue is %+v", queue)
	}
	rep.Want(t, "app.zombies", "app", report.OK)
}

// denyNetlink is what an older SELinux policy does to sock_diag. Other sockets still open.
func denyNetlink() error {
	const load, equals, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	const firstArgument = 16
	filter := []unix.SockFilter{
		{Code: load}, {Code: equals, K: unix.SYS_SOCKET, Jf: 3},
		{Code: load, K: firstArgument}, {Code: equals, K: unix.AF_NETLINK, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

func TestASidecarIsFoundWithoutSockDiag(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := testlab.NewNetwork(t)
	connectStageRedirect(false)(t, lab, true)
	rep := vitalsReport(t, testlab.Command{Net: lab.Client, Prepare: denyNetlink}, "connect", connectServer, "-c", "300", "--rate", "300")
	rep.Want(t, "connect.intercepted", connectServer, report.Warning)
	rep.Want(t, "connect.syn-loss", connectServer, report.Unknown)
}

func TestVitalsUnderHidepid(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"hidepid=1", "hidepid=2"} {
		t.Run(mode, func(t *testing.T) {
			testlab.NeedRoot(t)
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			pod := vitalsPod(t, testlab.NewNamespace(t), "-zombies", "60")
			rep := vitalsReport(t, testlab.Command{
				Pod: pod, Env: []string{"KUBERNETES_SERVICE_HOST=127.0.0.1"}, User: &testlab.User{UID: 65532, GID: 65532}, Dir: "/",
				Prepare: func() error { return unix.Mount("", "/proc", "", unix.MS_REMOUNT, mode) },
			}, "app", "-d", "1s")
			wantNothingOK(t, rep, "app.cpu-throttling", "app.memory", "app.zombies", "app.file-limit")
		})
	}
}

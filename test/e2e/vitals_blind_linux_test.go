package e2e

import (
	"testing"

	"golang.org/x/sys/unix"

	"podtriage/checks"
	"podtriage/test/testlab"
)

func TestVitalsWithoutSockDiag(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	pod := vitalsPod(t, testlab.NewNamespace(t), "-stuck", vitalsLocal, "-dial", vitalsLocal)
	report := vitalsReport(t, testlab.Command{Pod: pod, Prepare: func() error { return denyCalls([]uint32{unix.SYS_SOCKET}) }}, "app", "-d", "1s")
	wantNothingOK(t, report, "app.listen-queue", "app.syn-loss", "app.ports")
	report.Want(t, "app.zombies", "app", checks.OK)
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
			report := vitalsReport(t, testlab.Command{
				Pod: pod, Env: []string{"KUBERNETES_SERVICE_HOST=127.0.0.1"}, User: &testlab.User{UID: 65532, GID: 65532}, Dir: "/",
				Prepare: func() error { return unix.Mount("", "/proc", "", unix.MS_REMOUNT, mode) },
			}, "app", "-d", "1s")
			wantNothingOK(t, report, "app.cpu-throttling", "app.memory", "app.zombies", "app.file-limit")
		})
	}
}

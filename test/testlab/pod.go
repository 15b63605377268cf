//go:build linux

package testlab

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

// A Pod stands in for an app's container: PID and mount namespaces with their
// own /proc. It has the machine's files and cgroups.
type Pod struct {
	Init *Process // process 1

	net          *Namespace
	pids, mounts *os.File
}

// NewPod starts app as process 1. For its first moments it still sees the machine's /proc.
func NewPod(t testing.TB, app Command) *Pod {
	t.Helper()
	needIsolation(t)
	mount := exec.Command(NeedTool(t, "mount"), "-n", "-t", "proc", "proc", "/proc")
	pod := &Pod{Init: start(t, app, unix.CLONE_NEWPID|unix.CLONE_NEWNS), net: app.Net}
	pod.pids, pod.mounts = pod.openNamespace(t, "pid"), pod.openNamespace(t, "mnt")

	// /proc shows the PID namespace of whoever mounts it, so that has to be a child.
	var out []byte
	err := awaitSpareThread(func() error {
		err := pod.enter()
		if err == nil {
			out, err = mount.CombinedOutput()
		}
		return err
	})
	Need(t, err == nil, "needs to mount a new /proc: %v %s", err, out)
	return pod
}

func (p *Pod) openNamespace(t testing.TB, kind string) *os.File {
	t.Helper()
	file, err := os.Open(fmt.Sprintf("/proc/%d/ns/%s", p.Init.PID, kind))
	if err != nil {
		t.Fatalf("the pod's process 1 has ended: %v\n%s", err, p.Init.Stderr())
	}
	t.Cleanup(func() { file.Close() })
	return file
}

// enter moves the thread to the pod's mounts, and its later children to the pod's PIDs.
func (p *Pod) enter() error {
	dir, err := unix.Getwd()
	if err != nil {
		return os.NewSyscallError("getcwd", err)
	}
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	for _, namespace := range []*os.File{p.mounts, p.pids} {
		if err := unix.Setns(int(namespace.Fd()), 0); err != nil {
			return os.NewSyscallError("setns", err)
		}
	}
	return os.NewSyscallError("chdir", unix.Chdir(dir))
}

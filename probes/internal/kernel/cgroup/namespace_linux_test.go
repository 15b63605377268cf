package cgroup

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"podtriage/test/testlab"
)

// The kernel's own v2 paths, as a debug container with a cgroup namespace of its own reads them.
func TestFindsTheAppFromAnotherCgroupNamespace(t *testing.T) {
	testlab.NeedRoot(t)
	unshare := testlab.NeedTool(t, "unshare")
	mounts := readMounts("/proc/self")
	i := slices.IndexFunc(mounts, func(m mount) bool { return m.v2 })
	testlab.Need(t, i >= 0, "needs a cgroup2 mount")
	tree := strings.TrimPrefix(mounts[i].point, "/proc/self/root")
	pod := makeGroup(t, makeGroup(t, tree+"/podtriage-test-"+strconv.Itoa(os.Getpid()))+"/pod")
	app, debug := makeGroup(t, pod+"/app.scope"), makeGroup(t, pod+"/debug.scope")
	debugger := startIn(t, debug, unshare, "--cgroup", "sh", "-c", "echo; exec cat")

	own := t.TempDir()
	for point, command := range map[string][]string{
		own:  {unshare, "--cgroup", "--mount", "sh", "-c", `mount -n -t cgroup2 -o ro none "$0" && echo && exec cat`, own},
		tree: {"sh", "-c", "echo; exec cat"}, // as a privileged container
	} {
		pid := startIn(t, app, command...)
		proc := "/proc/" + strconv.Itoa(pid)
		var found location
		inCgroupNamespaceOf(t, debugger, func() {
			members, _ := readTable(proc+"/cgroup", parseMembership)
			seen := slices.DeleteFunc(readMounts(proc), func(m mount) bool { return m.point != proc+"/root"+point })
			found = locate("one that v1 lacks", pid, members, seen)
		})
		if found.err != nil || found.name != "/../app.scope" {
			t.Fatalf("through %s: found %+v", point, found)
		}
		got, _ := os.Stat(found.dirs[0])
		if want, _ := os.Stat(app); !os.SameFile(got, want) {
			t.Errorf("through %s: found %s, want %s", point, found.dirs[0], app)
		}
	}
}

func makeGroup(t *testing.T, dir string) string {
	t.Helper()
	err := os.Mkdir(dir, 0o755)
	testlab.Need(t, err == nil, "needs to make a cgroup: %v", err)
	t.Cleanup(func() {
		testlab.Eventually(t, dir+" to empty", func() bool { return os.Remove(dir) == nil })
	})
	return dir
}

// startIn starts a command in a group, and waits for its first line.
func startIn(t *testing.T, group string, command ...string) int {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	dir, dirErr := os.Open(group)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(dirErr, inErr, outErr); err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd())}
	err := cmd.Start()
	testlab.Need(t, err == nil, "needs to start a process in a cgroup: %v", err)
	t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	_, err = bufio.NewReader(out).ReadString('\n')
	testlab.Need(t, err == nil, "needs to run %q: %v", command, err)
	return cmd.Process.Pid
}

func inCgroupNamespaceOf(t *testing.T, pid int, look func()) {
	t.Helper()
	theirs, theirErr := os.Open("/proc/" + strconv.Itoa(pid) + "/ns/cgroup")
	ours, ourErr := os.Open("/proc/thread-self/ns/cgroup")
	if err := errors.Join(theirErr, ourErr); err != nil {
		t.Fatal(err)
	}
	defer theirs.Close()
	defer ours.Close()
	runtime.LockOSThread()
	if err := unix.Setns(int(theirs.Fd()), unix.CLONE_NEWCGROUP); err != nil {
		t.Fatal(err)
	}
	look()
	if err := unix.Setns(int(ours.Fd()), unix.CLONE_NEWCGROUP); err != nil {
		t.Fatal(err)
	}
	runtime.UnlockOSThread()
}

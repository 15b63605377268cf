//go:build linux

package testlab

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	isolatedVariable = "PODTRIAGE_TEST_ISOLATED"
	isolatedAsRoot   = "root"
	isolatedAsUser   = "user"

	resolvConfPath = "/etc/resolv.conf"
)

// Isolate reports whether the test should go on. In the ordinary test process
// it runs this test, or subtest, again in a child, takes over the outcome and
// returns false. In the child it returns true. The child is root over its own
// mounts and a network of loopback alone, so no packet can leave the machine.
//
// Whatever comes before the call runs in both processes. [Parallel] and [Quiet] may.
func Isolate(t *testing.T) bool {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		needIsolation(t)
		return true
	}
	out, err := runIsolated(t)
	var exit *exec.ExitError
	switch {
	case errors.As(err, &exit):
		t.Fatalf("in isolation: %v\n%s", err, out)
	case err != nil:
		Need(t, false, "needs root or unprivileged user namespaces: %v", err)
	case strings.Contains(out, "--- SKIP: "+t.Name()+" ("):
		t.Skipf("in isolation:\n%s", out)
	case !strings.Contains(out, "--- PASS: "+t.Name()+" ("):
		t.Fatalf("the isolated process did not run this test:\n%s", out)
	}
	t.Logf("in isolation:\n%s", out)
	return false
}

func runIsolated(t *testing.T) (string, error) {
	t.Helper()
	child, err := isolatedChild(isolatedArgs(t))
	must(t, err)
	runtime.LockOSThread() // the parent-death signal follows the thread
	defer runtime.UnlockOSThread()
	out, err := child.CombinedOutput()
	// The margin keeps the child's lines from being read as this process's own results.
	return "| " + strings.ReplaceAll(strings.TrimSpace(string(out)), "\n", "\n| "), err
}

// IsolateBenchmarks is the TestMain of a package of benchmarks. It runs them all as after [Isolate].
func IsolateBenchmarks(m *testing.M) (exitCode int) {
	flag.Parse()
	if os.Getenv(isolatedVariable) != "" || flag.Lookup("test.bench").Value.String() == "" {
		return m.Run()
	}
	child, err := isolatedChild(os.Args[1:])
	if err == nil {
		child.Stdout, child.Stderr = os.Stdout, os.Stderr
		runtime.LockOSThread()
		err = child.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "in isolation:", err)
		return 1
	}
	return 0
}

// isolatedChild is this test binary again, with a network and mounts of its own.
func isolatedChild(args []string) (*exec.Cmd, error) {
	src, sourcesErr := findSources()
	self, selfErr := os.Executable()
	if err := errors.Join(sourcesErr, selfErr); err != nil {
		return nil, err
	}
	downloadModules()

	child := exec.Command(self, args...)
	child.Dir, child.WaitDelay = startDir, strayOutputWait
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS, Pdeathsig: unix.SIGKILL}
	mode := isolatedAsRoot
	if os.Geteuid() != 0 {
		mode = isolatedAsUser
		child.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		child.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		child.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	child.Env = append(os.Environ(), isolatedVariable+"="+mode, buildsVariable+"="+src.builds,
		"PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin") // as root would have it
	return child, nil
}

// downloadModules lets the child build with no network. If a module stays missing, that build says so.
var downloadModules = sync.OnceFunc(func() {
	download := exec.Command("go", "mod", "download")
	download.Dir = startDir
	_ = download.Run()
})

func isolatedArgs(t *testing.T) []string {
	var levels []string
	for name := range strings.SplitSeq(t.Name(), "/") {
		levels = append(levels, "^"+regexp.QuoteMeta(name)+"$")
	}
	if asked := strings.Split(flag.Lookup("test.run").Value.String(), "/"); len(asked) > len(levels) {
		levels = append(levels, asked[len(levels):]...)
	}
	args := []string{"-test.v", "-test.run=" + strings.Join(levels, "/")}
	if deadline, ok := t.Deadline(); ok {
		// The child times out first, so that its stacks are the ones shown.
		args = append(args, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	inherited := []string{"test.short", "test.parallel", "test.skip", "test.gocoverdir"}
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") || slices.Contains(inherited, f.Name) {
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	return args
}

var (
	sealOnce sync.Once
	errSeal  error
)

// seal cuts the child's last ties to the machine: shared mounts and its resolver.
func seal(t testing.TB) error {
	t.Helper()
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	// A tmpfs that is detached at once holds the covers, so that they outlive
	// this test's folder: nothing can be mounted over a deleted file.
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, ""); err != nil {
		return fmt.Errorf("mounting a tmpfs: %w", err)
	}
	covers := map[string]string{}
	for path, content := range map[string]string{
		resolvConfPath:       "nameserver 127.0.0.1\n",
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
	} {
		if exists(path) {
			covers[path] = dir + "/" + digest(path)
			must(t, os.WriteFile(covers[path], []byte(content), 0o644))
		}
	}
	return errors.Join(mountCovers(covers), unix.Unmount(dir, unix.MNT_DETACH), raiseLoopback())
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("raising lo", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

func needIsolation(t testing.TB) {
	t.Helper()
	if os.Getenv(isolatedVariable) == "" {
		t.Fatal("start this test with: if !testlab.Isolate(t) { return }")
	}
	sealOnce.Do(func() { errSeal = seal(t) })
	Need(t, errSeal == nil, "cannot set up private namespaces here: %v", errSeal)
}

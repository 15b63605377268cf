//go:build linux

package testlab

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// onSpareThread starts f on a thread that ends with it, so f may change the
// thread's namespaces and capabilities for good.
func onSpareThread(f func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			f()
			return
		}
		// The main thread never ends, and /proc/self speaks of it: hold it while f takes another.
		defer runtime.UnlockOSThread()
		taken := make(chan struct{})
		onSpareThread(func() {
			close(taken)
			f()
		})
		<-taken
	}()
}

// awaitSpareThread is onSpareThread for a caller that waits.
func awaitSpareThread(f func() error) error {
	result := make(chan error)
	onSpareThread(func() {
		err := errors.New("the test was ended from another goroutine")
		defer func() { result <- err }() // also when f calls t.Fatal
		err = f()
	})
	return <-result
}

// placement returns the function that makes a thread a fit parent for the command.
func (c Command) placement(t testing.TB) func() error {
	t.Helper()
	if c.Net == nil && c.Pod != nil {
		c.Net = c.Pod.net
	}
	if c.Net == nil && c.Pod == nil && c.Files == nil && c.Prepare == nil {
		return func() error { return limitCapabilities(c.Capabilities) }
	}
	files := map[string]string{}
	if c.Net != nil && c.Net.resolvConf != "" {
		files[resolvConfPath] = c.Net.resolvConf
	}
	maps.Copy(files, c.Files)
	if len(files) > 0 || c.Prepare != nil {
		needIsolation(t) // elsewhere a mount could spread to the machine
	}
	covers := writeCovers(t, files)
	return func() error {
		if err := c.enterNamespaces(); err != nil {
			return err
		}
		if err := mountCovers(covers); err != nil {
			return err
		}
		if c.Prepare != nil {
			if err := c.Prepare(); err != nil {
				return err
			}
		}
		return limitCapabilities(c.Capabilities)
	}
}

// enterNamespaces leaves the thread with mounts of its own, as each container has.
func (c Command) enterNamespaces() error {
	if c.Net != nil {
		if err := c.Net.enter(); err != nil {
			return err
		}
	}
	if c.Pod != nil {
		if err := c.Pod.enter(); err != nil {
			return err
		}
	}
	return os.NewSyscallError("unshare", unix.Unshare(unix.CLONE_NEWNS))
}

// writeCovers stores each content in a file and maps each path to that file.
func writeCovers(t testing.TB, contents map[string]string) map[string]string {
	t.Helper()
	covers := map[string]string{}
	for path, content := range contents {
		covers[path] = filepath.Join(t.TempDir(), "cover")
		must(t, os.WriteFile(covers[path], []byte(content), 0o644))
	}
	return covers
}

func mountCovers(covers map[string]string) error {
	for path, cover := range covers {
		if err := unix.Mount(cover, path, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("covering %s: %w", path, err)
		}
	}
	return nil
}

// limitCapabilities empties the thread's bounding set, which is all that root gets from execve.
func limitCapabilities(keep []int) error {
	if os.Geteuid() != 0 {
		return nil
	}
	for capability := 0; ; capability++ {
		held, err := unix.PrctlRetInt(unix.PR_CAPBSET_READ, uintptr(capability), 0, 0, 0)
		if errors.Is(err, unix.EINVAL) {
			return nil // past the kernel's last
		}
		if held == 1 && !slices.Contains(keep, capability) {
			err = cmp.Or(err, unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(capability), 0, 0, 0))
		}
		if err != nil {
			return fmt.Errorf("dropping capability %d: %w", capability, err)
		}
	}
}

package hotspot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
	"podtriage/test/testlab"
)

// Each app must get no signal from us. Then jattach shows that the signal does it harm.
func TestWhatJattachHarmsIsLeftAlone(t *testing.T) {
	t.Parallel()
	jattach := testlab.NeedTool(t, "jattach")
	if !testlab.Isolate(t) {
		return
	}
	classes := compile(t)
	java := func(flags ...string) func(*testing.T) app {
		return func(t *testing.T) app { return startJava(t, "java", classes, append(flags, "Planted", "0")...) }
	}
	for name, c := range map[string]struct {
		start func(*testing.T) app
		// detail is part of the reason. There is none for what is no JVM.
		detail string
		killed bool // or else its log is flooded
	}{
		"no JVM": {killed: true, start: func(t *testing.T) app {
			return start(t, classes, "perl", "-e", `$SIG{QUIT} = "DEFAULT"; $| = 1; print "ready\n"; sleep`)
		}},
		"a Go program named java, which catches the signal and exits": {killed: true, start: func(t *testing.T) app {
			files := t.TempDir()
			program, err := os.ReadFile(testlab.Build(t, "./probes/internal/stacks/golang/testdata/profiled"))
			must(t, err)
			testlab.WriteProgram(t, filepath.Join(files, "java"), string(program))
			return start(t, files, "/tmp/java")
		}},
		"no handler, attach off": {start: java("-Xrs", "-XX:+DisableAttachMechanism"), detail: "-Xrs", killed: true},
		"no handler, socket deleted": {detail: "-Xrs", killed: true, start: func(t *testing.T) app {
			a := java("-Xrs")(t)
			testlab.Eventually(t, "the socket", func() bool { return os.Remove(a.socket()) == nil })
			return a
		}},
		"attach off":                  {start: java("-XX:+DisableAttachMechanism"), detail: "DisableAttachMechanism"},
		"attach off, and no file":     {start: java("-XX:+DisableAttachMechanism", "-XX:+PerfDisableSharedMem"), detail: "DisableAttachMechanism"},
		"attach off, and no counters": {start: java("-XX:+DisableAttachMechanism", "-XX:-UsePerfData"), detail: "hsperfdata"},
	} {
		t.Run(name, func(t *testing.T) {
			a := c.start(t)
			_, err := Open(t.Context(), a.target(true))
			if c.detail != "" {
				wantUnreadable(t, err, record.StacksUnsafe, c.detail)
			} else if !errors.Is(err, reader.ErrOtherRuntime) {
				t.Errorf("got %v", err)
			}
			a.wantUntouched(t)

			testlab.Start(t, testlab.Command{
				Program: jattach, Args: []string{strconv.Itoa(a.PID), "threaddump"},
				Capabilities: []int{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_SYS_PTRACE},
			})
			testlab.Eventually(t, "jattach's harm", func() bool {
				return c.killed && a.Ended() || !c.killed && strings.Contains(a.Stdout(), dumpTitle)
			})
		})
	}
}

func TestOtherGuards(t *testing.T) {
	t.Parallel()
	if !testlab.Isolate(t) {
		return
	}
	classes := compile(t)
	java := func(t *testing.T, flags ...string) app {
		return startJava(t, "java", classes, append(flags, "Planted", "0")...)
	}
	t.Run("not asked", func(t *testing.T) {
		a := java(t)
		_, err := Open(t.Context(), a.target(false))
		wantUnreadable(t, err, record.StacksNotAsked, "")
		a.wantUntouched(t)
		if socket := a.files(".java_pid*"); socket != nil {
			t.Errorf("the JVM opened %v", socket)
		}
	})
	t.Run("a full tmp", func(t *testing.T) {
		a := app{tmp: t.TempDir()}
		must(t, unix.Mount("tmpfs", a.tmp, "tmpfs", 0, "nr_inodes=16"))
		t.Cleanup(func() { _ = unix.Unmount(a.tmp, unix.MNT_DETACH) })
		a.start(t, classes, "java", "Planted", "0")
		for i := 0; os.WriteFile(filepath.Join(a.tmp, strconv.Itoa(i)), nil, 0o600) == nil; {
			i++
		}
		_, err := Open(t.Context(), a.target(true))
		wantUnreadable(t, err, record.StacksUnsafe, "not writable")
		a.wantUntouched(t)
	})
	t.Run("a socket that is open needs no signal, and gives five dumps at most", func(t *testing.T) {
		a := java(t, "-Xrs", "-XX:-UsePerfData")
		testlab.Eventually(t, "the socket", func() bool { return a.files(filepath.Base(a.socket())) != nil })
		r, err := Open(t.Context(), a.target(true))
		must(t, err)
		dumps := 0
		for ; dumps <= maxDumps && err == nil; dumps++ {
			_, err = r.Sample(t.Context(), nil)
		}
		if !errors.Is(err, errEnoughDumps) {
			t.Errorf("dump %d gave %v", dumps, err)
		}
		a.wantUntouched(t)
	})
	t.Run("a deleted socket", func(t *testing.T) {
		a := java(t, "-XX:+StartAttachListener")
		testlab.Eventually(t, "the socket", func() bool { return os.Remove(a.socket()) == nil })
		_, err := Open(t.Context(), a.target(true))
		wantUnreadable(t, err, record.StacksUnsafe, "deleted")
		a.wantUntouched(t)
	})
	t.Run("another JVM's socket", func(t *testing.T) {
		a, other := java(t), java(t, "-XX:+StartAttachListener")
		testlab.Eventually(t, "the socket", func() bool { return os.Rename(other.socket(), a.socket()) == nil })
		r, err := Open(t.Context(), a.target(true))
		must(t, err)
		if _, err = r.Sample(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "another process") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("a stalled JVM that takes the signal late", func(t *testing.T) {
		a := java(t)
		a.Signal(t, unix.SIGSTOP)
		testlab.Eventually(t, "the stop", func() bool { return strings.Contains(a.status(), "State:\tT") })
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			for ctx.Err() == nil && !a.hasPendingSignal() {
				time.Sleep(time.Millisecond)
			}
			cancel()
		}()
		_, err := Open(ctx, a.target(true))
		wantUnreadable(t, err, record.StacksFailed, "in time")
		a.Signal(t, unix.SIGCONT)
		testlab.Eventually(t, "the socket", func() bool { return a.files(filepath.Base(a.socket())) != nil || a.harmed() })
		a.wantUnharmed(t)
	})
}

func (a app) socket() string { return filepath.Join(a.tmp, fmt.Sprintf(".java_pid%d", a.PID)) }

func (a app) status() string {
	status, _ := a.target(true).Process.ReadFile("status")
	return string(status)
}

func (a app) hasPendingSignal() bool {
	return !strings.Contains(a.status(), "ShdPnd:\t0000000000000000")
}

// wantUntouched gives a signal the time to do its harm.
func (a app) wantUntouched(t *testing.T) {
	t.Helper()
	time.Sleep(200 * time.Millisecond)
	a.wantUnharmed(t)
	if left := a.files(".attach_pid*"); left != nil {
		t.Errorf("left %v behind", left)
	}
}

func wantUnreadable(t *testing.T, err error, reason record.StacksUnread, detail string) {
	t.Helper()
	unreadable, ok := errors.AsType[*reader.Unreadable](err)
	if !ok || unreadable.Reason != reason || !strings.Contains(unreadable.Detail, detail) {
		t.Errorf("got %v, want the reason %s with %q", err, reason, detail)
	}
}

package hotspot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/shared/hsperfdata"
)

// A JVM opens its attach socket when it gets SIGQUIT and finds a trigger file. Where anything else
// gets that signal, it dies. Where the JVM will not attach, it prints all its threads into the app's log.

// unsafeError says why the JVM is left alone.
type unsafeError string

func (e unsafeError) Error() string { return string(e) }

const errAttachUnknown unsafeError = "the JVM has no hsperfdata counters to show that it allows attach; " +
	"drop -XX:-UsePerfData, or add -XX:+StartAttachListener"

const (
	socketPoll = 5 * time.Millisecond
	// staleTrigger is the age of a trigger file that no tool still waits on. A /tmp on a volume outlives a restart.
	staleTrigger = time.Minute
)

func (j *jvm) socketName() string  { return ".java_pid" + strconv.Itoa(j.status.OwnPID) }
func (j *jvm) triggerName() string { return ".attach_pid" + strconv.Itoa(j.status.OwnPID) }

// attach sees to it that the JVM listens.
func (j *jvm) attach(ctx context.Context, counters hsperfdata.Counters) error {
	// The handle is taken before the guards, so that the signal cannot reach a later process with the same ID.
	handle, err := os.FindProcess(j.process.PID)
	if err != nil {
		return err
	}
	defer handle.Release() //nolint:errcheck // it cannot fail on Linux
	if j.status, err = j.process.Status(); err != nil {
		return err
	}
	if os.Geteuid() != 0 && (os.Geteuid() != j.status.UID.Effective || os.Getegid() != j.status.GID.Effective) {
		return fs.ErrPermission
	}
	if threads, _ := j.process.ThreadCount(); threads > maxThreads {
		return unsafeError(fmt.Sprintf("a dump of %d threads would pause the JVM for too long", threads))
	}
	tmp, err := j.openTmp()
	if err != nil {
		return err
	}
	defer tmp.Close()
	if j.hasSocket(tmp) {
		return nil
	}
	if err := j.checkSignalIsSafe(counters); err != nil {
		return err
	}
	return j.startListener(ctx, tmp, handle)
}

// openTmp follows no link out of the app's root.
func (j *jvm) openTmp() (*os.Root, error) {
	root, err := os.OpenRoot(j.process.Path("root"))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	tmp, err := root.OpenRoot("tmp")
	if err != nil {
		return nil, unsafeError("the JVM has no /tmp for its attach socket")
	}
	return tmp, nil
}

func (j *jvm) checkSignalIsSafe(counters hsperfdata.Counters) error {
	threads := j.threadNames()
	switch capabilities := counters.Strings[hsperfdata.Capabilities]; {
	// The thread is missing where the handler is that of a program that embeds the JVM.
	case j.status.CaughtSignals&(1<<(unix.SIGQUIT-1)) == 0 || !threads["Signal Dispatch"]:
		return unsafeError("the JVM does not handle SIGQUIT, as with -Xrs, so the signal that starts an attach would kill it")
	case capabilities == "":
		return errAttachUnknown
	case capabilities[0] != '1':
		return unsafeError("the JVM runs with -XX:+DisableAttachMechanism")
	case threads["Attach Listener"]:
		return unsafeError("the JVM's attach socket has been deleted from /tmp")
	}
	// The JVM looks in its working folder first, and no further if it finds the name there.
	if trigger, err := os.Stat(j.process.Path("cwd/" + j.triggerName())); err == nil && !j.trusts(trigger) {
		return unsafeError("another user's " + j.triggerName() + " is in the JVM's working folder")
	}
	return nil
}

// threadNames gives the first 15 bytes of each.
func (j *jvm) threadNames() map[string]bool {
	names := map[string]bool{}
	ids, _ := j.process.AppendThreadIDs(nil) // with none, the guard does not hold
	for _, id := range ids {
		name, _ := j.process.ReadFile(fmt.Sprintf("task/%d/comm", id)) // it may have ended
		names[strings.TrimSuffix(string(name), "\n")] = true
	}
	return names
}

// trusts tells whether the JVM takes a file for a trigger.
func (j *jvm) trusts(trigger fs.FileInfo) bool {
	owner := int(trigger.Sys().(*syscall.Stat_t).Uid)
	return owner == j.status.UID.Effective || owner == 0
}

func (j *jvm) startListener(ctx context.Context, tmp *os.Root, handle *os.Process) error {
	if err := j.createTrigger(tmp); err != nil {
		return err
	}
	err := ctx.Err()
	if err == nil && !j.hasSocket(tmp) { // another tool may have attached since the first look
		err = handle.Signal(unix.SIGQUIT)
	}
	if err == nil && !j.awaitSocket(ctx, tmp) {
		// The trigger stays. A stalled JVM takes the signal later, and without the file would print into its log.
		return errors.New("the JVM did not open its attach socket in time")
	}
	_ = tmp.Remove(j.triggerName()) // an empty file does no harm
	return err
}

func (j *jvm) createTrigger(tmp *os.Root) error {
	if old, err := tmp.Lstat(j.triggerName()); err == nil && time.Since(old.ModTime()) > staleTrigger {
		_ = tmp.Remove(j.triggerName()) // if it stays, no new one can be made
	}
	trigger, err := tmp.OpenFile(j.triggerName(), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return unsafeError("another attach to the JVM is under way")
	}
	if err != nil {
		return unsafeError("the JVM's /tmp is not writable")
	}
	defer trigger.Close()
	if info, err := trigger.Stat(); err != nil || !j.trusts(info) {
		_ = tmp.Remove(j.triggerName()) // an empty file does no harm
		return unsafeError("files in the JVM's /tmp get an owner that it does not trust")
	}
	return nil
}

func (j *jvm) hasSocket(tmp *os.Root) bool {
	_, err := tmp.Lstat(j.socketName())
	return err == nil
}

func (j *jvm) awaitSocket(ctx context.Context, tmp *os.Root) bool {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for !j.hasSocket(tmp) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(socketPoll):
		}
	}
	return true
}

// connect checks who listens, as containers that share a /tmp may have the same process IDs.
func (j *jvm) connect(ctx context.Context) (net.Conn, error) {
	path := j.process.Path("root/tmp/" + j.socketName())
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return nil, errors.New("its attach socket is gone")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	if listenerPID(conn.(*net.UnixConn)) != j.process.PID {
		conn.Close()
		return nil, errors.New("another process holds its attach socket")
	}
	return conn, nil
}

// listenerPID gives 0 if it is not known.
func listenerPID(conn *net.UnixConn) (pid int) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Control(func(fd uintptr) {
		if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			pid = int(peer.Pid)
		}
	})
	return pid
}

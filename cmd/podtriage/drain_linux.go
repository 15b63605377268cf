package main

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// drainLimit bounds the wait for a reader that has stalled.
	drainLimit = 5 * time.Second
	// logGrace lets our output pass from the runtime's shim to the log file, which we cannot observe.
	logGrace = 250 * time.Millisecond
)

// awaitLog keeps our container alive until its output is in the log: containerd drops what is
// still on its way when the container ends.
func awaitLog() {
	if os.Getenv("KUBERNETES_SERVICE_HOST") == "" || !writesToLog() {
		return
	}
	drained := drain(unix.Stdout, drainLimit)
	if drained {
		time.Sleep(logGrace)
	}
}

// writesToLog reports whether our output goes straight to the container's log. It does if we lead our session, as a
// container's command does, or share the leader's pipe, as a step of its script does.
func writesToLog() bool {
	leader, err := unix.Getsid(0)
	if err != nil || leader == os.Getpid() {
		return err == nil
	}
	ours, _ := os.Readlink("/proc/self/fd/1")
	theirs, _ := os.Readlink("/proc/" + strconv.Itoa(leader) + "/fd/1")
	return ours == theirs && strings.HasPrefix(ours, "pipe:")
}

// drain waits until a pipe is empty, and reports whether the output has a reader that keeps up.
func drain(fd int, limit time.Duration) bool {
	const stepMs = 5
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO {
		_, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		return err == nil // a terminal does not tell what is unread
	}
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		unread, err := unix.IoctlGetUint32(fd, unix.TIOCINQ)
		if err != nil || unread == 0 {
			return true
		}
		// With no event requested, poll returns early only if the reader has closed the pipe.
		gone, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd)}}, stepMs)
		if gone > 0 {
			break
		}
	}
	return false
}

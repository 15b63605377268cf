package main

import (
	"fmt"
	"os"
	"syscall"
)

// minOpenFiles leaves room for Go's runtime, which crashes when it cannot open its own descriptors.
const minOpenFiles = 10

func checkFileLimit() error {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil && limit.Cur < minOpenFiles {
		return fmt.Errorf("the limit on open files is %d; raise it to %d or more with ulimit -n", limit.Cur, minOpenFiles)
	}
	return nil
}

// volunteerForOOMKill makes the kernel pick us and our children before the app, whose memory limit we share.
func volunteerForOOMKill() { _ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) }

package engine

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// The kernel's defaults, for when /proc/sys does not tell.
const (
	defaultLinearTimeouts = 4
	defaultLongestWaitMS  = 120_000
)

// ReadSchedule gives this network namespace's schedule; proc is /proc. Without
// the settings it assumes the running kernel's defaults.
func ReadSchedule(proc fs.FS) Schedule {
	linear, ok := readSetting(proc, "tcp_syn_linear_timeouts")
	if _, visible := readSetting(proc, "tcp_syn_retries"); !ok && !visible && hasLinearTimeouts(kernelRelease()) {
		linear = defaultLinearTimeouts
	}
	longest, ok := readSetting(proc, "tcp_rto_max_ms")
	if !ok {
		longest = defaultLongestWaitMS
	}
	return NewSchedule(linear, time.Duration(longest)*time.Millisecond)
}

func readSetting(proc fs.FS, name string) (int, bool) {
	text, err := fs.ReadFile(proc, "sys/net/ipv4/"+name)
	if err != nil {
		return 0, false
	}
	n, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return n, err == nil
}

func kernelRelease() string {
	var name unix.Utsname
	if unix.Uname(&name) != nil {
		return ""
	}
	return unix.ByteSliceToString(name.Release[:])
}

// hasLinearTimeouts reports whether release is Linux 6.5 or later.
func hasLinearTimeouts(release string) bool {
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err != nil {
		return false
	}
	return major > 6 || major == 6 && minor >= 5
}

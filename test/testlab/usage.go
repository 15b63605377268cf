//go:build linux

package testlab

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Usage is what a command and its children took.
type Usage struct {
	Wall, CPU time.Duration
	PeakBytes int64 // resident, of the command and the shells that it runs at one time
}

// Measure runs a command to its end. It samples memory from /proc, since the figure
// that wait4 gives starts at the size of the process that forked.
func Measure(t testing.TB, c Command) (Result, Usage) {
	t.Helper()
	var usage Usage
	started := time.Now()
	p := Start(t, c)
	for !p.Ended() && time.Since(started) < p.timeout {
		pid := fmt.Sprint(p.PID)
		usage.PeakBytes = max(usage.PeakBytes, statusBytes(pid, "VmHWM"), statusBytes(pid, "VmRSS")+shellBytes(pid))
		time.Sleep(time.Millisecond)
	}
	result := p.Wait(t)
	usage.Wall, usage.CPU = time.Since(started), p.cmd.ProcessState.UserTime()+p.cmd.ProcessState.SystemTime()
	return result, usage
}

// shellBytes leaves out other children, which are copies of the command and share its pages.
func shellBytes(pid string) (total int64) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if name, _ := os.ReadFile("/proc/" + child + "/comm"); strings.HasSuffix(string(name), "sh\n") {
				total += statusBytes(child, "VmRSS")
			}
		}
	}
	return total
}

// statusBytes is 0 for a process that has ended.
func statusBytes(pid, field string) (size int64) {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, value, _ := strings.Cut(string(status), field+":")
	_, _ = fmt.Sscan(value, &size)
	return size << 10
}

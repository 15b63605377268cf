package vm

import (
	"slices"
	"testing"

	"podtriage/probes/record"
	"podtriage/test/testlab"
)

func threadGroup(t *testing.T, threads *record.Threads, name string) record.ThreadStates {
	t.Helper()
	at := slices.IndexFunc(threads.Groups, func(g record.ThreadGroup) bool { return g.Name == name })
	if at < 0 {
		t.Fatalf("no threads are named %s: %+v", name, threads)
	}
	return threads.Groups[at].Mean
}

// Each thread is named after the one system call that it never returns from.
func TestThreadsWaitsAreKnownUnderYama(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.startStuck(t, "", "pipe", "flock", "fcntl", "futex")
	debug := testlab.Debug{Pod: "app", Target: "app", Custom: testlab.SameUserAsApp}
	yama, report := n.witnessed(t, debug,
		"if { read -r </proc/1/syscall; } 2>/dev/null; then echo allows; else echo refuses; fi; podtriage app -o json")
	if yama != "refuses" {
		t.Fatalf("Yama %s a look at the app's system calls", yama)
	}
	t.Log(n.Kubectl(t, "exec", "app", "--", "sh", "-c", "for t in /proc/1/task/*; do echo $(cat $t/comm $t/wchan); done"))
	threads := report.Measurements.Vitals.Threads
	for name, share := range map[string]float64{
		"pipe":  threadGroup(t, threads, "pipe").InPipeWrite,
		"flock": threadGroup(t, threads, "flock").OnFileLock,
		"fcntl": threadGroup(t, threads, "fcntl").OnFileLock,
		"futex": threadGroup(t, threads, "futex").InFutex,
	} {
		if share < 0.5 || threads.WaitsHidden {
			t.Errorf("the thread %s was seen in its wait for %v of the time: %+v", name, share, threads)
		}
	}
}

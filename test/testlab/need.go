//go:build linux

package testlab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

const (
	strictVariable = "PODTRIAGE_TEST_STRICT"

	// A condition is first polled quickly, then ever more slowly, as some polls start a process.
	firstPoll, slowestPoll = 5 * time.Millisecond, 500 * time.Millisecond
)

// patience bounds every wait. Only a hang reaches it, even on a busy machine.
var patience = func() time.Duration {
	if os.Getenv(vmVariable) == "1" {
		return 6 * time.Minute // the emulated node can take a minute to start a container
	}
	return 3 * time.Minute
}()

// Need ends the test unless have is true: it skips with the reason, or fails
// when PODTRIAGE_TEST_STRICT=1.
func Need(t testing.TB, have bool, format string, args ...any) {
	t.Helper()
	if have {
		return
	}
	reason := fmt.Sprintf(format, args...)
	if os.Getenv(strictVariable) == "1" {
		t.Fatalf("%s=1 forbids a skip: %s", strictVariable, reason)
	}
	t.Skip(reason)
}

// NeedRoot needs the machine's real root, not that of a user namespace made by [Isolate].
func NeedRoot(t testing.TB) {
	t.Helper()
	Need(t, os.Geteuid() == 0 && os.Getenv(isolatedVariable) != isolatedAsUser, "needs root")
}

// NeedTool needs a program and returns its path.
func NeedTool(t testing.TB, name string) string {
	t.Helper()
	// An ordinary user's PATH often lacks the folders of ip and nft.
	for _, candidate := range []string{name, filepath.Join("/usr/sbin", name), filepath.Join("/sbin", name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Need(t, false, "needs the program %s", name)
	return ""
}

// Eventually waits until done returns true. The failure reads "gave up waiting for <what>".
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !poll(done) {
		t.Fatalf("gave up waiting for %s after %v", what, patience)
	}
}

func poll(done func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := firstPoll; !done(); pause = min(pause*3/2, slowestPoll) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package incidents

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

// A Go app's stacks are read by default, and a JVM's are asked for.
func TestTheLineOfCodeInGoAndJava(t *testing.T) {
	jvm := java(50)
	jvm.ownTmp = true // every JVM here is process 1, and names its attach socket after that
	var incidents []incident
	for _, runtime := range []struct {
		name, prefix string
		app          program
		args         []string
	}{
		{"go", "main.", golang(""), nil},
		{"java", "Server.", jvm, []string{"--stacks"}},
	} {
		for _, in := range []incident{
			{name: "own-cpu", users: traffic{path: "/compute/900", perSecond: 1}, cause: report.CauseOwnCPU, function: "compute", quiet: true},
			{name: "lock", users: traffic{path: "/transfer", perSecond: 4}, cause: report.CauseLock, function: "transfer"},
			{name: "sleep", users: traffic{path: "/sleep/600", perSecond: 4}, cause: report.CauseSleep, function: "backOff"},
			{name: "slow-peer", users: traffic{path: "/query/500", perSecond: 3}, cause: report.CauseSlowDependency, function: "query"},
		} {
			in.name += "-" + runtime.name
			in.app, in.args, in.function = runtime.app, runtime.args, runtime.prefix+in.function
			in.users.slow, in.lead = 250*time.Millisecond, 3*time.Second
			incidents = append(incidents, in)
		}
	}
	stage(t, incidents...)
}

// ownTmp gives the mounts of a new /tmp, which keeps only what the pod and podtriage need of the machine's.
func (s *scene) ownTmp() func() error {
	tmp := s.t.TempDir()
	needed := []string{filepath.Dir(s.dir), filepath.Dir(testlab.Podtriage(s.t)), testlab.Root(s.t)}
	return func() (err error) {
		for _, folder := range needed {
			if rest, inTmp := strings.CutPrefix(folder, "/tmp/"); inTmp {
				kept := filepath.Join(tmp, rest)
				err = errors.Join(err, os.MkdirAll(kept, 0o755), unix.Mount(folder, kept, "", unix.MS_BIND, ""))
			}
		}
		return errors.Join(err, unix.Mount(tmp, "/tmp", "", unix.MS_BIND|unix.MS_REC, ""))
	}
}

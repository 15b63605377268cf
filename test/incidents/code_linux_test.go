package incidents

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

var everyVersion = flag.Bool("every-version", false, "name the line of code in each Python, Go and Java that is listed")

// stackReader is one version of a runtime, and how its server spells the planted functions.
type stackReader struct {
	name, prefix, sleeper string
	// work is a path that computes. Python's threads take turns, so longer work would queue.
	work string
	app  program
	args []string
}

func goReader(name string, app program) stackReader {
	return stackReader{name: name, prefix: "main.", sleeper: "backOff", work: "/compute/900", app: app}
}

// A JVM's stacks are asked for.
func javaReader(name, launcher string) stackReader {
	jvm := java(50)
	jvm.command = strings.Replace(jvm.command, "java", launcher, 1)
	jvm.ownTmp = true // every JVM here is process 1, and names its attach socket after that
	return stackReader{name: name, prefix: "Server.", sleeper: "backOff", work: "/compute/900", app: jvm, args: []string{"--stacks"}}
}

func stackReaders(t *testing.T) []stackReader {
	readers := []stackReader{goReader("go", golang("")), javaReader("java", "java")}
	if !*everyVersion {
		return readers // other tests name Python's functions
	}
	for _, version := range []string{"3.9", "3.10", "3.11", "3.12", "3.13", "3.14"} {
		readers = append(readers, stackReader{name: "python" + version, sleeper: "back_off", work: "/compute/400", app: pythonOf(version)})
	}
	for toolchain := range strings.FieldsSeq(os.Getenv("PODTRIAGE_TEST_GO")) {
		readers = append(readers, goReader(toolchain, goBuiltWith(t, toolchain)))
	}
	for i, launcher := range strings.Fields(os.Getenv("PODTRIAGE_TEST_JAVA")) {
		readers = append(readers, javaReader(fmt.Sprint("other-java-", i+1), launcher))
	}
	return readers
}

// goBuiltWith builds outside this module, which an older toolchain would refuse.
func goBuiltWith(t *testing.T, toolchain string) program {
	dir := t.TempDir()
	err := errors.Join(os.CopyFS(dir, os.DirFS("testdata/goapp")),
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/goapp\ngo 1.24\n"), 0o600))
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w")
	build.Dir, build.Env = dir, append(os.Environ(), "GOTOOLCHAIN="+toolchain)
	if out, buildErr := build.CombinedOutput(); err != nil || buildErr != nil {
		t.Fatalf("%s: %v\n%s", toolchain, errors.Join(err, buildErr), out)
	}
	return program{command: filepath.Join(dir, "goapp")}
}

func TestTheLineOfCode(t *testing.T) {
	var incidents []incident
	for _, runtime := range stackReaders(t) {
		for _, in := range []incident{
			{name: "own-cpu", users: traffic{path: runtime.work, perSecond: 1}, cause: report.CauseOwnCPU, function: "compute", quiet: true},
			{name: "lock", users: traffic{path: "/transfer", perSecond: 4}, cause: report.CauseLock, function: "transfer"},
			{name: "sleep", users: traffic{path: "/sleep/600", perSecond: 4}, cause: report.CauseSleep, function: runtime.sleeper},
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

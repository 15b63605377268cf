package hotspot

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/stacks/reader"
	"podtriage/test/testlab"
)

// javasVariable lists more java programs to test, beside that on the PATH.
const javasVariable = "PODTRIAGE_TEST_JAVA"

func javas(t testing.TB) []string {
	return append([]string{testlab.NeedTool(t, "java")}, strings.Fields(os.Getenv(javasVariable))...)
}

// quickStart spares CPU time.
var quickStart = []string{"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx32m"}

// compile gives a folder with the classes of testdata/Planted.java.
func compile(t testing.TB) string {
	t.Helper()
	classes := t.TempDir()
	javac := exec.Command(testlab.NeedTool(t, "javac"), "-J-XX:TieredStopAtLevel=1", "--release", "11", "-d", classes, "testdata/Planted.java")
	if out, err := javac.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return classes
}

// app is a process with a /tmp of its own, which is also its working folder.
type app struct {
	*testlab.Process
	tmp string
}

// startJava needs testlab.Isolate.
func startJava(t testing.TB, java, classes string, args ...string) app {
	t.Helper()
	return start(t, classes, java, slices.Concat(quickStart, args)...)
}

func start(t testing.TB, files, program string, args ...string) app {
	t.Helper()
	a := app{tmp: t.TempDir()}
	a.start(t, files, program, args...)
	return a
}

func (a *app) start(t testing.TB, files, program string, args ...string) {
	t.Helper()
	must(t, os.CopyFS(a.tmp, os.DirFS(files)))
	a.Process = testlab.Start(t, testlab.Command{
		Program: program, Args: args, Dir: "/tmp", Env: []string{testlab.Path},
		Prepare: func() error { return unix.Mount(a.tmp, "/tmp", "", unix.MS_BIND, "") },
	})
	testlab.Eventually(t, "the app", func() bool { return a.Ended() || a.Stdout() != "" })
	a.wantUnharmed(t)
}

func (a app) target(asked bool) reader.Target {
	return reader.Target{Process: procfs.Default.Process(a.PID), Asked: asked}
}

func (a app) harmed() bool { return a.Ended() || a.Stdout()+a.Stderr() != "ready\n" }

func (a app) wantUnharmed(t testing.TB) {
	t.Helper()
	if a.harmed() {
		t.Fatalf("ended: %v, with the output\n%s%s", a.Ended(), a.Stdout(), a.Stderr())
	}
}

// files gives the paths in its /tmp that match a pattern.
func (a app) files(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(a.tmp, pattern))
	return paths
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

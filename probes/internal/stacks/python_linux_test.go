package stacks

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"podtriage/probes/internal/run"
	"podtriage/probes/record"
	"podtriage/test/testlab"
)

func TestMain(m *testing.M) { os.Exit(testlab.Main(m)) }

func TestEveryPythonAgreesWithItsOwnTraceback(t *testing.T) {
	const debians = "/usr/bin/python3" // stripped, and not a PIE
	for _, program := range []string{debians, "python3.9", "python3.10", "python3.11", "python3.12", "python3.13", "python3.14"} {
		t.Run(filepath.Base(program), func(t *testing.T) {
			t.Parallel()
			path := testlab.NeedTool(t, program)
			// pyenv puts a name on the PATH also for a version that is turned off.
			testlab.Need(t, exec.Command(path, "--version").Run() == nil, "needs a %s that runs", program)
			checkPlantedThreads(t, exec.Command(path, "testdata/planted.py"))
		})
	}
	t.Run("shared", func(t *testing.T) {
		t.Parallel()
		python, err := filepath.EvalSymlinks(testlab.NeedTool(t, "python3.10"))
		must(t, err)
		home, server := filepath.Dir(filepath.Dir(python)), filepath.Join(t.TempDir(), "server")
		libraries, _ := filepath.Glob(home + "/lib/libpython3.10.so.*")
		testlab.Need(t, len(libraries) > 0, "needs libpython3.10 in %s/lib", home)
		build := exec.Command(testlab.NeedTool(t, "gcc"), "-s", "-o", server, "testdata/embed.c", libraries[0], "-Wl,-rpath,"+home+"/lib")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		app := exec.Command(server, "testdata/planted.py")
		app.Env = []string{"PYTHONHOME=" + home}
		checkPlantedThreads(t, app)
	})
}

func checkPlantedThreads(t *testing.T, app *exec.Cmd) {
	input, output := start(t, app)
	var own struct {
		Peer   string
		Stacks [][]record.Frame
	}
	must(t, output.Decode(&own))

	got := measure(t, app.Process.Pid, func(s *record.Stacks) bool {
		return !slices.ContainsFunc(s.Groups, func(g record.StackGroup) bool { return g.Stuck == 0 })
	})
	if got.Runtime != record.RuntimePython || got.Processes != 2 || got.Unread != "" {
		t.Fatalf("want the stacks of a Python and its worker, got %+v", got)
	}
	for _, want := range own.Stacks {
		if !slices.ContainsFunc(got.Groups, func(g record.StackGroup) bool { return slices.Equal(g.Frames, want) }) {
			t.Errorf("Python has the stack %v, and we have only %v", want, got.Groups)
		}
	}
	type doing struct {
		activity record.Activity
		kernel   record.KernelState
		peer     string
		onClient bool
	}
	for function, want := range map[string]doing{
		"waits_for_lock":              {activity: record.ActivityLock, kernel: record.KernelFutex},
		"waits_for_job":               {activity: record.ActivityPool, kernel: record.KernelFutex},
		"sleeps":                      {kernel: record.KernelSleeping},
		"waits_for_peer":              {kernel: record.KernelSocket, peer: own.Peer},
		"waits_for_peer_with_timeout": {kernel: record.KernelSocket, peer: own.Peer},
		"waits_for_client":            {kernel: record.KernelSocket, onClient: true},
		"waits_for_connection":        {kernel: record.KernelIdle},
		"écrit_в_管道":                  {kernel: record.KernelPipe},
	} {
		groups := groupsIn(got, function)
		if len(groups) != 1 || (doing{groups[0].Activity, groups[0].Kernel, groups[0].Peer, groups[0].OnClient}) != want ||
			groups[0].Threads < 0.5 || groups[0].Threads > 1 || groups[0].Parked != groups[0].Threads || groups[0].HoldsGIL {
			t.Errorf("%s: want one parked thread with %+v, got %+v", function, want, groups)
		}
	}

	// Of two threads that compute, one holds the GIL and the other waits for it.
	_, err := io.WriteString(input, "compute\n")
	must(t, err)
	must(t, output.Decode(new(string)))
	got = measure(t, app.Process.Pid, func(s *record.Stacks) bool {
		groups := groupsIn(s, "computes")
		return slices.ContainsFunc(groups, func(g record.StackGroup) bool { return g.Activity == record.ActivityRunning && g.HoldsGIL }) &&
			slices.ContainsFunc(groups, func(g record.StackGroup) bool { return g.Activity == record.ActivityGIL })
	})
	if groups := groupsIn(got, "waits_for_lock"); len(groups) != 1 || groups[0].Activity != record.ActivityLock {
		t.Errorf("beside threads that compute, the one that waits for a lock is %+v", groups)
	}
}

func TestAProgramWithNoReaderSaysSo(t *testing.T) {
	t.Parallel()
	app := exec.Command(testlab.NeedTool(t, "cat"))
	start(t, app)
	got := measure(t, app.Process.Pid, func(*record.Stacks) bool { return true })
	if got.Unread != record.StacksNoReader || len(got.Groups) > 0 {
		t.Errorf("got %+v", got)
	}
}

// start runs a program that ends when its input does.
func start(t testing.TB, app *exec.Cmd) (io.Writer, *json.Decoder) {
	input, err := app.StdinPipe()
	must(t, err)
	output, err := app.StdoutPipe()
	must(t, err)
	app.Stderr = os.Stderr
	must(t, app.Start())
	t.Cleanup(func() {
		input.Close()
		_ = app.Wait()
	})
	return input, json.NewDecoder(output)
}

// measure watches a process, ever longer, until the record is as wanted.
func measure(t *testing.T, pid int, wanted func(*record.Stacks) bool) (got *record.Stacks) {
	t.Helper()
	for window := 200 * time.Millisecond; window < time.Minute; window *= 3 {
		Measure(t.Context(), newRun(pid, window), func(s *record.Stacks) { got = s })
		if wanted(got) {
			return got
		}
	}
	t.Fatalf("the record never became as wanted: %+v", got)
	return nil
}

func newRun(pid int, window time.Duration) *run.Run {
	in := &run.Inputs{Options: run.Options{PID: pid}, App: &record.App{PID: pid, Readable: true}}
	return &run.Run{Inputs: in, Collector: deafCollector{}, Window: window}
}

type deafCollector struct{ run.Collector }

func (deafCollector) Progress(float64) {}

func groupsIn(stacks *record.Stacks, function string) []record.StackGroup {
	return slices.DeleteFunc(slices.Clone(stacks.Groups), func(g record.StackGroup) bool {
		return !slices.ContainsFunc(g.Frames, func(f record.Frame) bool {
			return f.Function == function && strings.Contains(f.File, "testdata")
		})
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package golang

import (
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
	"podtriage/test/testlab"
)

// toolchainsVariable lists more toolchains to test, as GOTOOLCHAIN names them: "go1.24.13 go1.27.0".
const toolchainsVariable = "PODTRIAGE_TEST_GO"

var everyBuild = flag.Bool("every-build", false, "build for both architectures, with and without PIE, with each toolchain")

// build is one way to build testdata/planted. It is always stripped.
type build struct{ toolchain, arch, mode string }

var usualBuild = build{"local", runtime.GOARCH, "exe"}

// builds has each toolchain once, as each build compiles the runtime anew.
func builds() []build {
	other := map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]
	all := []build{usualBuild, {"local", runtime.GOARCH, "pie"}, {"local", other, "exe"}}
	toolchains := strings.Fields(os.Getenv(toolchainsVariable))
	for i, toolchain := range toolchains {
		all = append(all, build{toolchain, runtime.GOARCH, []string{"pie", "exe"}[i%2]})
	}
	if *everyBuild {
		all = nil
		for _, toolchain := range append(toolchains, "local") {
			for _, mode := range []string{"exe", "pie"} {
				all = append(all, build{toolchain, runtime.GOARCH, mode}, build{toolchain, other, mode})
			}
		}
	}
	return all
}

func (b build) String() string { return b.toolchain + "-" + b.arch + "-" + b.mode }

func (b build) compile(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/planted")))
	must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/planted\ngo 1.24\n"), 0o600))
	linkFlags := "-ldflags=-s -w"
	if b.arch != runtime.GOARCH {
		linkFlags += " -d" // the other architecture's dynamic loader is not installed
	}
	command := exec.Command("go", "build", "-trimpath", "-buildmode="+b.mode, linkFlags)
	command.Dir = dir
	command.Env = append(os.Environ(), "GOTOOLCHAIN="+b.toolchain, "GOARCH="+b.arch, "CGO_ENABLED=0")
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", b, err, out)
	}
	return filepath.Join(dir, "planted")
}

type app struct {
	*testlab.Process
	reader.Reader
}

func (b build) start(t testing.TB, path string, args ...string) app {
	t.Helper()
	if b.arch == runtime.GOARCH {
		process := startReady(t, path, args...)
		r, err := Open(t.Context(), targetOf(process, false))
		must(t, err)
		t.Cleanup(r.Close)
		return app{process, r}
	}
	// The emulator has the program's memory at the addresses that the program sees.
	emulator := map[string]string{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"}[b.arch]
	process := startReady(t, emulator, append([]string{path}, args...)...)
	file, err := os.Open(path)
	must(t, err)
	t.Cleanup(func() { file.Close() })
	p, err := readProgram(file)
	must(t, err)
	mappings, err := reader.MappedFiles(procfs.Default.Process(process.PID))
	must(t, err)
	bias, err := reader.LoadBias(p.elf, mappings[slices.IndexFunc(mappings, func(m reader.Mapping) bool { return m.Path == path })])
	must(t, err)
	l, _ := p.layout()
	r, err := newMemoryReader(p, l, reader.ProcessMemory(process.PID), bias)
	must(t, err)
	r.pause, r.file = pause, io.NopCloser(nil)
	return app{process, r}
}

func startReady(t testing.TB, program string, args ...string) *testlab.Process {
	t.Helper()
	process := testlab.Start(t, testlab.Command{Program: program, Args: args})
	awaitOutput(t, process, "ready\n")
	return process
}

func awaitOutput(t testing.TB, process *testlab.Process, text string) {
	t.Helper()
	testlab.Eventually(t, "the app to print "+text, func() bool { return process.Ended() || strings.Contains(process.Stdout(), text) })
	if process.Ended() {
		t.Fatalf("the app ended:\n%s", process.Stderr())
	}
}

func targetOf(process *testlab.Process, asked bool) reader.Target {
	return reader.Target{Process: procfs.Default.Process(process.PID), Asked: asked}
}

func (a app) sample(t testing.TB) reader.Sample {
	t.Helper()
	sample, err := a.Sample(t.Context(), nil)
	must(t, err)
	return sample
}

// await gives the goroutine whose innermost function of the app's own is the named one, once it has the activity.
func (a app) await(t testing.TB, function string, activity record.Activity) (found reader.Thread) {
	t.Helper()
	testlab.Eventually(t, function+" with the activity "+string(activity), func() bool {
		return slices.ContainsFunc(a.sample(t).Threads, func(thread reader.Thread) bool {
			found = thread
			return ownFunction(thread) == function && thread.Activity == activity
		})
	})
	return found
}

func ownFrames(thread reader.Thread) []record.Frame {
	i := slices.IndexFunc(thread.Frames, func(f record.Frame) bool { return strings.HasPrefix(f.Function, "main.") })
	if i < 0 {
		return nil
	}
	return thread.Frames[i:]
}

func ownFunction(thread reader.Thread) string {
	if frames := ownFrames(thread); frames != nil {
		return frames[0].Function
	}
	return ""
}

func isIn(thread reader.Thread, function string) bool {
	return slices.ContainsFunc(thread.Frames, func(f record.Frame) bool { return f.Function == function })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package golang

import (
	"bytes"
	"debug/elf"
	"debug/gosym"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
	"podtriage/test/testlab"
)

func TestEachBuildNamesThePlantedFunctions(t *testing.T) {
	for _, b := range builds() {
		t.Run(b.String(), func(t *testing.T) {
			t.Parallel()
			path := b.compile(t)
			t.Run("waits", func(t *testing.T) { testWaits(t, b.start(t, path, "wait")) })
			t.Run("registers", func(t *testing.T) { testLoopInRegisters(t, b.start(t, path, "spin")) })
			t.Run("memory", func(t *testing.T) { testShortBursts(t, b.start(t, path, "split", "memory", "2ms", "1ms")) })
		})
	}
}

func testWaits(t *testing.T, a app) {
	if info := a.Info(); info.Module != "example.com/planted" || info.Method != record.StacksFromMemory {
		t.Errorf("info is %+v", info)
	}
	threads := map[string]reader.Thread{}
	for function, activity := range map[string]record.Activity{
		"main.takeLock": record.ActivityLock, "main.takeReadLock": record.ActivityLock, "main.sleep": record.ActivitySleep,
		"main.takeFromPool[...]": record.ActivityPool, "main.callPeer": record.ActivityNetwork, "main.readPipe": "",
	} {
		threads[function] = a.await(t, function, activity)
	}
	// The runtime's own account of each stack is the witness, with its inlined calls and their lines.
	for function, thread := range threads {
		testlab.Eventually(t, "the stack of "+function, func() bool { return strings.Contains(a.Stdout(), "stack "+function+"@") })
		got := "stack"
		for _, frame := range ownFrames(a.await(t, function, thread.Activity)) {
			got += fmt.Sprintf(" %s@%s:%d", frame.Function, frame.File, frame.Line)
		}
		if !strings.Contains(a.Stdout(), got+"\n") {
			t.Errorf("read\n%s\nbut the runtime says\n%s", got, a.Stdout())
		}
	}
	socket, thread := threads["main.callPeer"].Socket, threads["main.readPipe"].OSThread
	for _, want := range []string{fmt.Sprintf("socket %d\n", socket), fmt.Sprintf("thread %d\n", thread)} {
		if !strings.Contains(a.Stdout(), want) {
			t.Errorf("read %q, but the app says\n%s", want, a.Stdout())
		}
	}
	if deep := a.await(t, "main.recurse", record.ActivityPool); len(deep.Frames) != reader.MaxFrames {
		t.Errorf("a deep stack has %d frames", len(deep.Frames))
	}
	a.await(t, "", record.ActivityIdle)
}

// The loops write nothing, and the frames of a call that has returned lie beneath them.
func testLoopInRegisters(t *testing.T, a app) {
	for _, name := range []string{"spinFirst", "spinSecond"} {
		awaitOutput(t, a.Process, "in "+name)
		a.await(t, "main."+name, record.ActivityRunning)
		for named, deadline := 0, time.Now().Add(time.Minute); named < 20; time.Sleep(time.Millisecond) {
			for _, thread := range a.sample(t).Threads {
				switch {
				case !isIn(thread, "main.spin.func2"):
				case ownFunction(thread) == "main."+name:
					named++
				default:
					t.Fatalf("in %s, read %v", name, thread.Frames)
				}
			}
			if time.Now().After(deadline) {
				t.Fatalf("only %d samples named %s", named, name)
			}
		}
		a.Signal(t, syscall.SIGUSR1)
	}
}

// The goroutine rests before the scheduler would preempt it.
func testShortBursts(t *testing.T, a app) {
	unseen := map[string]bool{"main.major": true, "main.minor": true}
	testlab.Eventually(t, "both functions", func() bool {
		for range 20 {
			for _, thread := range a.sample(t).Threads {
				for function := range unseen {
					if thread.Activity == record.ActivityRunning && isIn(thread, function) && isIn(thread, "main.sortWords") {
						delete(unseen, function)
					}
				}
			}
			time.Sleep(time.Millisecond)
		}
		return len(unseen) == 0
	})
}

func TestACrowdIsThinnedAndHidesNothing(t *testing.T) {
	t.Parallel()
	a := usualBuild.start(t, usualBuild.compile(t), "crowd")
	if stuck := a.await(t, "main.takeLock", record.ActivityLock); stuck.Count != 1 {
		t.Errorf("one goroutine stands for %d", stuck.Count)
	}
	a.await(t, "main.sortWords", record.ActivityRunning)
	sample, idle := a.sample(t), 0
	for _, thread := range sample.Threads {
		if ownFunction(thread) == "main.idle" {
			idle += thread.Count
		}
	}
	if !sample.Thinned || len(sample.Threads) > maxStacks || idle < 9_900 || idle > 10_100 {
		t.Errorf("thinned: %v, to %d stacks that stand for %d of 10,000 idle goroutines", sample.Thinned, len(sample.Threads), idle)
	}
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	t.Parallel()
	path := usualBuild.compile(t)
	_, err := open(t.Context(), targetOf(startReady(t, path, "wait"), true), refusedMemory{})
	wantUnreadable(t, err, record.StacksRefused)

	program, err := os.ReadFile(path)
	must(t, err)
	p, err := readProgram(bytes.NewReader(program))
	must(t, err)
	release := releasePattern.FindString(p.version)
	testlab.WriteProgram(t, path+"-future", strings.ReplaceAll(string(program), release, "go1.99"))
	_, err = Open(t.Context(), targetOf(startReady(t, path+"-future", "wait"), false))
	wantUnreadable(t, err, record.StacksUnknownVersion)

	_, err = Open(t.Context(), targetOf(startReady(t, "sh", "-c", "echo ready; sleep 600"), true))
	if !errors.Is(err, reader.ErrOtherRuntime) {
		t.Errorf("a shell gave %v", err)
	}
}

// refusedMemory answers as the kernel does under Yama.
type refusedMemory struct{}

func (refusedMemory) ReadAt([]byte, int64) (int, error) { return 0, syscall.EPERM }

func wantUnreadable(t *testing.T, err error, reason record.StacksUnread) {
	t.Helper()
	if unreadable, ok := errors.AsType[*reader.Unreadable](err); !ok || unreadable.Reason != reason {
		t.Errorf("got %v, want the reason %s", err, reason)
	}
}

func TestPprofStandsInOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	process := startReady(t, testlab.Build(t, "./probes/internal/stacks/golang/testdata/profiled"))
	_, err := open(t.Context(), targetOf(process, false), refusedMemory{})
	wantUnreadable(t, err, record.StacksRefused)

	for method, memory := range map[record.StacksMethod]reader.Memory{
		record.StacksFromPprof: refusedMemory{}, record.StacksFromMemory: reader.ProcessMemory(process.PID),
	} {
		r, err := open(t.Context(), targetOf(process, true), memory)
		must(t, err)
		if r.Info().Method != method {
			t.Fatalf("the method is %s, not %s", r.Info().Method, method)
		}
		a := app{process, r}
		a.await(t, "main.takeLock", record.ActivityLock)
		a.await(t, "main.backOff", record.ActivitySleep)
		a.await(t, "main.takeFromPool", record.ActivityPool)
		a.await(t, "main.callPeer", record.ActivityNetwork)
		a.await(t, "main.compute", record.ActivityRunning)
		a.await(t, "main.main", record.ActivityIdle)
		if text := fmt.Sprint(a.sample(t)); strings.Contains(text, "secret") || strings.Contains(text, "writeGoroutine") {
			t.Errorf("the sample has a label, or our own request: %s", text)
		}
		r.Close()
	}
}

func TestTheTableAgreesWithGosym(t *testing.T) {
	t.Parallel()
	path := usualBuild.compile(t)
	table := usualBuild.start(t, path, "wait").Reader.(*memoryReader).code.table
	file, err := elf.Open(path)
	must(t, err)
	defer file.Close()
	data, err := file.Section(".gopclntab").Data()
	must(t, err)
	witness, err := gosym.NewTable(nil, gosym.NewLineTable(data, file.Section(".text").Addr))
	must(t, err)
	compared := 0
	for _, function := range witness.Funcs {
		pc := (function.Entry + function.End) / 2 &^ 3
		wantFile, wantLine, _ := witness.PCToLine(pc)
		frames, _ := table.frames(pc)
		if len(frames) != 1 || wantLine < 0 || !strings.HasPrefix(function.Name, frames[0].Function) {
			continue // gosym knows nothing of inlined calls and wrappers
		}
		compared++
		if frames[0].File != wantFile || frames[0].Line != wantLine {
			t.Errorf("%#x is at %v, not %s:%d", pc, frames[0], wantFile, wantLine)
		}
	}
	if compared < len(witness.Funcs)/3 {
		t.Errorf("only %d of %d functions could be compared", compared, len(witness.Funcs))
	}
}

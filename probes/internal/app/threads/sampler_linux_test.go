package threads

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/record"
	"podtriage/test/testlab"
)

var waits = []struct {
	name string
	make func(*cast) wait
	mean func(record.ThreadStates) float64
}{
	{"pipe", (*cast).pipeWrite, func(s record.ThreadStates) float64 { return s.InPipeWrite }},
	{"flock", (*cast).fileLock, func(s record.ThreadStates) float64 { return s.OnFileLock }},
	{"futex", (*cast).futex, func(s record.ThreadStates) float64 { return s.InFutex }},
	{"sleep", (*cast).sleep, func(s record.ThreadStates) float64 { return s.Sleeping }},
	{"socket", (*cast).socketRead, func(s record.ThreadStates) float64 { return s.OnSocket }},
	{"child", (*cast).pipeRead, func(s record.ThreadStates) float64 { return s.OnChild }},
}

func TestEachWaitAgreesWithTheThreadsOwnClock(t *testing.T) {
	const threads = 10
	c := newCast(t)
	clocks := make([]stopwatch, len(waits))
	for i, w := range waits {
		for n := range threads {
			c.alternate(fmt.Sprint(w.name, "-", n), w.make(c), 200*time.Millisecond, &clocks[i])
		}
	}
	withAccount := follow(t, os.Getpid())
	without := follow(t, os.Getpid())
	without.accounted = false
	at20Hz(70, func() {
		withAccount.Sample(false)
		without.Sample(false)
	})
	for _, s := range []*Sampler{withAccount, without} {
		for i, w := range waits {
			g := groupNamed(t, s.Record(), w.name+"-#")
			wantNear(t, fmt.Sprint(w.name, ", schedstat ", s.accounted), w.mean(g.Mean)/threads, clocks[i].share(), 0.1)
			wantNear(t, w.name+" threads", float64(g.Threads), threads, 0)
		}
	}
	if _, known := without.Schedule(); known {
		t.Error("a schedule is known without schedstat")
	}
}

func TestSpinningThreadIsTheBusiestOnlyFromTheFirstSample(t *testing.T) {
	c := newCast(t)
	asked, used := make(chan bool), make(chan time.Duration, 1)
	c.start("spin-1", func() {
		for !c.ended() {
			select {
			case <-asked:
				used <- threadCPU()
			default:
			}
		}
	})
	c.park("spin-%d", 3)
	usedNow := func() time.Duration { asked <- true; return <-used }
	time.Sleep(500 * time.Millisecond)

	s := follow(t, os.Getpid())
	before := usedNow()
	s.Sample(false)
	r := watch(s, 30, false)
	ran := (usedNow() - before).Seconds()

	g := groupNamed(t, r, "spin-#")
	wantNear(t, "running", g.Busiest.Running, ran/s.now.at.Seconds(), 0.1)
	wantNear(t, "running or waiting", g.Mean.Running+g.Mean.WaitingForCPU, 1, 0.25)
	sum, _ := s.Schedule()
	wantNear(t, "seconds run", sum.Ran.Seconds(), ran, 0.2)
}

func TestStillThreadsOldAndNew(t *testing.T) {
	c := newCast(t)
	c.park("old-%d", 5)
	s := follow(t, os.Getpid())
	testlab.Eventually(t, "the threads park", func() bool {
		return groupNamed(t, watch(follow(t, os.Getpid()), 2, false), "old-#").Mean.InFutex == 5
	})
	watch(s, 10, false)
	c.park("new-%d", 20)
	var r *record.Threads
	testlab.Eventually(t, "the new threads are still", func() bool {
		r = watch(s, 25, true)
		return groupNamed(t, r, "new-#").NewlyStill == 20
	})
	old := groupNamed(t, r, "old-#")
	if old.Still != 5 || old.NewlyStill != 0 || r.WaitsHidden || r.Runtime != record.RuntimeGo {
		t.Errorf("%+v", r)
	}
	wantNear(t, "old in futex", old.Mean.InFutex, 5, 0.01)
	young := groupNamed(t, r, "new-#")
	wantNear(t, "new in futex", young.Mean.InFutex, 20*r.QueuedMS/1000/s.now.at.Seconds(), 3)
	wantNear(t, "new in futex while queued", young.WhileQueued.InFutex, 20, 4)
}

// startChild gives the child an output that nobody reads.
func startChild(t *testing.T, program string, args ...string) int {
	t.Helper()
	child := exec.CommandContext(t.Context(), program, args...)
	if _, err := child.StdoutPipe(); err != nil {
		t.Fatal(err)
	}
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Wait() })
	return child.Process.Pid
}

// A loop that never sleeps either runs or waits for a CPU, however seldom it gets one.
func TestStarvedThreadWaitsBeforeTheKernelSaysSo(t *testing.T) {
	var allowed, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	for cpu := 0; one.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	spin := func() int {
		pid := startChild(t, "sh", "-c", "while :; do :; done")
		if err := unix.SchedSetaffinity(pid, &one); err != nil {
			t.Fatal(err)
		}
		return pid
	}
	starved := spin()
	for range 4 {
		spin()
	}
	time.Sleep(200 * time.Millisecond) // for the shell to reach its loop
	if err := unix.SchedSetAttr(starved, &unix.SchedAttr{Policy: unix.SCHED_IDLE}, 0); err != nil {
		t.Fatal(err)
	}
	if mean := watch(follow(t, starved), 20, false).Mean; mean.Running+mean.WaitingForCPU < 0.8 {
		t.Errorf("it was ready all the time: %+v", mean)
	}
}

func TestFullPipeIsTheOutputOnlyOfItsApp(t *testing.T) {
	writer := startChild(t, testlab.NeedTool(t, "yes"))
	other := startChild(t, testlab.NeedTool(t, "sleep"), "600")
	for app, toOutput := range map[int]bool{writer: true, other: false} {
		s := New(app)
		defer s.Close()
		s.Follow([]int{writer, other})
		var g record.ThreadGroup
		testlab.Eventually(t, "the write stands still", func() bool {
			g = groupNamed(t, watch(s, 3, false), "yes")
			return g.PipeStillMS > 200
		})
		if g.ToOutput != toOutput || g.Mean.InPipeWrite == 0 {
			t.Errorf("want to_output %v: %+v", toOutput, g)
		}
	}
}

func TestOutputIsToldWithoutTheSystemCall(t *testing.T) {
	output := procfs.Pipe{FD: 1, Name: "log", Writes: true}
	wakeUp := []procfs.Pipe{{FD: 3, Name: "own"}, {FD: 4, Name: "own", Writes: true}}
	toChild := procfs.Pipe{FD: 5, Name: "child", Writes: true}
	for _, test := range []struct {
		pipes []procfs.Pipe
		want  bool
	}{
		{append([]procfs.Pipe{output, {FD: 0, Name: "input"}}, wakeUp...), true},
		{[]procfs.Pipe{output, toChild}, false},
		{wakeUp, false},
	} {
		if onlyOutput(test.pipes, []procfs.Pipe{output}) != test.want {
			t.Errorf("%+v: want %v", test.pipes, test.want)
		}
	}
}

func TestOpenFilesAreBoundedAndReleased(t *testing.T) {
	c := newCast(t)
	for range 10 {
		c.start("worker", func() {
			for !c.ended() {
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	threadFiles := func() (count int) {
		links, _ := filepath.Glob("/proc/self/fd/*")
		for _, link := range links {
			target, _ := os.Readlink(link)
			if strings.Contains(target, "/task/") {
				count++
			}
		}
		return count
	}
	s := follow(t, os.Getpid())
	s.reader.MaxOpen = 8
	watch(s, 10, false)
	if open := threadFiles(); open == 0 || open > 8 {
		t.Errorf("%d files are open", open)
	}
	s.Close()
	if open := threadFiles(); open != 0 {
		t.Errorf("%d files are left open", open)
	}
}

func TestSampleOfKnownThreadsAllocatesNothingForEach(t *testing.T) {
	newCast(t).park("pool-%d", 200)
	s := follow(t, os.Getpid())
	watch(s, 2, false)
	allocations := testing.AllocsPerRun(20, func() {
		for _, thread := range s.followed {
			thread.due = 0
			thread.state = running
		}
		s.Sample(false)
	})
	if allocations > 50 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestGoneProcessGivesNoRecord(t *testing.T) {
	const impossible = 1 << 23
	s := follow(t, impossible)
	r := watch(s, 2, false)
	if _, known := s.Schedule(); r != nil || known {
		t.Errorf("%+v", r)
	}
}

// Other kernels show these, which no thread here can.
func TestStatesOfOtherKernels(t *testing.T) {
	for _, test := range []struct {
		state, wchan string
		want         record.ThreadStates
		hidden       bool
	}{
		{"D", "folio_wait_bit_common", record.ThreadStates{InDisk: 1}, false},
		{"D", "_do_fork", record.ThreadStates{OnChild: 1}, false},
		{"S", "futex_wait_queue_me", record.ThreadStates{InFutex: 1}, false},
		{"S", "poll_schedule_timeout.constprop.0", record.ThreadStates{OnSocket: 1}, false},
		{"S", "0", record.ThreadStates{Idle: 1}, true},
		{"D", "0", record.ThreadStates{InDisk: 1}, false},
	} {
		root := t.TempDir()
		folder := filepath.Join(root, "7/task/7")
		if err := os.MkdirAll(folder, 0o700); err != nil {
			t.Fatal(err)
		}
		stat := "7 (a) 12\x1b) " + test.state + strings.Repeat(" 0", 40)
		for name, text := range map[string]string{"stat": stat, "wchan": test.wchan, "schedstat": "5 5 1\n"} {
			if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		s := New(7)
		s.proc = procfs.FS(root)
		s.Follow([]int{7})
		s.processes[0].stale = true // not every file system counts a folder's links
		r := watch(s, 2, false)
		s.Close()
		if r.Mean != test.want || r.WaitsHidden != test.hidden || r.Groups[0].Name != `a) #\x1b` {
			t.Errorf("%+v gave %+v", test, r)
		}
	}
}

func TestRuntimeOfProgram(t *testing.T) {
	for name, want := range map[string]record.Runtime{
		"java": record.RuntimeJVM, "python3.13": record.RuntimePython, "php-fpm8.4": record.RuntimePHP, "php8.4": record.RuntimePHP,
		"ruby3.3": record.RuntimeRuby, "node": record.RuntimeNode, "node_exporter": "", "nginx": "",
	} {
		if got := runtimeOfProgram(name); got != want {
			t.Errorf("%s: %q, want %q", name, got, want)
		}
	}
}

func TestGroupNames(t *testing.T) {
	for name, want := range map[string]string{
		"pool-12-thread-3": "pool-#-thread-#", "GC Thread#0": "GC Thread#", "G1 Conc#1": "G1 Conc#",
		"C2 CompilerThre": "C2 CompilerThre", "T7": "T#", "T17": "T#",
	} {
		if got := New(1).groupOf(name).name; got != want {
			t.Errorf("%s: %q, want %q", name, got, want)
		}
	}
}

//go:build linux

// Planted has goroutines that wait or compute in known functions. It imports little, as the tests build it with many toolchains.
//
//	planted wait               one goroutine for each kind of wait. Each first prints its stack, as the runtime sees it.
//	planted crowd              10,000 idle goroutines, one that is stuck and one that computes
//	planted spin               computes in spinFirst and, after SIGUSR1, in spinSecond
//	planted split WORK PERIOD REST   computes in major for 70% of each period and in minor for 30%, and then rests
package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sort"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

func main() {
	switch os.Args[1] {
	case "wait":
		wait()
	case "crowd":
		crowd()
	case "spin":
		spin()
	case "split":
		period, _ := time.ParseDuration(os.Args[3])
		rest, _ := time.ParseDuration(os.Args[4])
		go split(os.Args[2], period, rest)
	}
	fmt.Println("ready")
	time.Sleep(time.Hour)
}

// here prints the stack of its caller, and returns its argument, so that it can stand in the line that waits.
//
//go:noinline
func here[T any](value T) T {
	pcs := make([]uintptr, 32)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	text := "stack"
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		text += fmt.Sprintf(" %s@%s:%d", frame.Function, frame.File, frame.Line)
	}
	fmt.Println(text)
	return value
}

var (
	held    sync.Mutex
	heldRW  sync.RWMutex
	nothing = make(chan int)
)

func wait() {
	held.Lock()
	heldRW.Lock()
	go takeLock()
	go takeReadLock()
	go outer()
	go takeFromPool(nothing)
	go callPeer()
	go readPipe()
	go recurse(300)
}

func takeLock() { here(&held).Lock() }

func takeReadLock() { here(&heldRW).RLock() }

// The compiler inlines backOff into retry, and that into outer.
func outer() { retry() }

func retry() { backOff() }

func backOff() { sleep() }

//go:noinline
func sleep() { time.Sleep(here(time.Hour)) }

func takeFromPool[T any](pool chan T) { <-here(pool) }

func callPeer() {
	ends, _ := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_NONBLOCK, 0)
	fmt.Printf("socket %d\n", ends[0])
	_, _ = here(os.NewFile(uintptr(ends[0]), "peer")).Read(make([]byte, 1))
}

func readPipe() {
	runtime.LockOSThread()
	ends := make([]int, 2)
	_ = syscall.Pipe(ends)
	fmt.Printf("thread %d\n", syscall.Gettid())
	_, _ = syscall.Read(here(ends[0]), make([]byte, 1))
}

func recurse(depth int) {
	if depth > 0 {
		recurse(depth - 1)
	}
	<-nothing
}

func crowd() {
	var started sync.WaitGroup
	held.Lock()
	for i := range 10_000 {
		started.Add(1)
		go idle(&started)
		if i == 6_001 {
			go takeLock()
			go split("memory", 100*time.Millisecond, 0)
		}
	}
	started.Wait()
}

func idle(started *sync.WaitGroup) {
	started.Done()
	<-nothing
}

var (
	sink    uint64
	goOn    atomic.Bool
	stopped atomic.Bool
)

func spin() {
	next := make(chan os.Signal, 1)
	signal.Notify(next, syscall.SIGUSR1)
	go func() {
		<-next
		goOn.Store(true)
	}()
	go func() {
		spinFirst()
		spinSecond()
	}()
}

// decoy leaves its frames on the stack, beneath a loop that never overwrites them.
//
//go:noinline
func decoy(name string) { fmt.Println("in", name) }

//go:noinline
func spinFirst() {
	decoy("spinFirst")
	for !goOn.Load() {
	}
}

//go:noinline
func spinSecond() {
	decoy("spinSecond")
	for !stopped.Load() {
	}
}

func split(work string, period, rest time.Duration) {
	const trial = 100
	quickest := time.Hour
	for range 20 {
		start := time.Now()
		warmUp(work == "memory", trial)
		quickest = min(quickest, time.Since(start))
	}
	rounds := int(period * trial / quickest)
	for {
		major(work == "memory", rounds*7/10)
		minor(work == "memory", rounds*3/10)
		time.Sleep(rest)
	}
}

//go:noinline
func warmUp(memory bool, rounds int) { compute(memory, rounds) }

//go:noinline
func major(memory bool, rounds int) { compute(memory, rounds) }

//go:noinline
func minor(memory bool, rounds int) { compute(memory, rounds) }

// compute either allocates and calls libraries, as most code does, or keeps to the registers.
func compute(memory bool, rounds int) {
	if memory {
		sortWords(rounds)
	} else {
		mix(rounds)
	}
}

//go:noinline
func sortWords(rounds int) {
	for range rounds {
		words := make([]string, 50)
		for i := range words {
			words[i] = strconv.Itoa(i * 7919 % 1009)
		}
		sort.Slice(words, func(i, j int) bool { return words[i] < words[j] })
	}
}

//go:noinline
func mix(rounds int) {
	x := sink
	for range rounds * 1000 {
		x = x*31 + x>>7 + 1
	}
	sink = x
}

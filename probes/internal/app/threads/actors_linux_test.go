package threads

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/record"
)

// cast is threads of the test's own process, which the sampler then watches.
type cast struct {
	testing.TB
	over    chan struct{}
	playing sync.WaitGroup
}

func newCast(tb testing.TB) *cast {
	c := &cast{TB: tb, over: make(chan struct{})}
	tb.Cleanup(c.end)
	return c
}

func (c *cast) end() {
	if !c.ended() {
		close(c.over)
	}
	c.playing.Wait()
}

func (c *cast) ended() bool {
	select {
	case <-c.over:
		return true
	default:
		return false
	}
}

// The main thread never ends, so it must not be given a part and its name.
func init() { runtime.LockOSThread() }

// start plays a part on a new thread, which ends with it.
func (c *cast) start(name string, part func()) {
	named := make(chan error)
	c.playing.Go(func() {
		runtime.LockOSThread()
		named <- os.WriteFile("/proc/thread-self/comm", []byte(name), 0)
		part()
	})
	c.check(<-named)
}

func (c *cast) check(err error) {
	if err != nil {
		c.Error(err)
	}
}

// park starts threads that wait in a futex to the end.
func (c *cast) park(pattern string, count int) {
	for i := range count {
		c.start(fmt.Sprintf(pattern, i), func() { <-c.over })
	}
}

// wait blocks the calling thread in one way for about a given time.
type wait func(time.Duration)

// retry makes a system call again when one of the runtime's signals cut it short.
func retry(call func() error) {
	err := call()
	for errors.Is(err, unix.EINTR) {
		err = call()
	}
}

func (c *cast) closeLater(fds ...int) {
	c.Cleanup(func() {
		c.end()
		for _, fd := range fds {
			unix.Close(fd)
		}
	})
}

func (c *cast) pipeWrite() wait {
	var ends [2]int
	c.check(unix.Pipe2(ends[:], unix.O_CLOEXEC))
	c.closeLater(ends[:]...)
	size, err := unix.FcntlInt(uintptr(ends[1]), unix.F_SETPIPE_SZ, 1)
	c.check(err)
	page := make([]byte, size)
	write := func() error { _, err := unix.Write(ends[1], page); return err }
	c.check(write())
	return func(d time.Duration) {
		time.AfterFunc(d, func() { _, _ = unix.Read(ends[0], make([]byte, size)) })
		retry(write)
	}
}

// stuckPipeWrite is a part that writes to a pipe which nobody reads until the end.
func (c *cast) stuckPipeWrite() func() {
	var ends [2]int
	c.check(unix.Pipe2(ends[:], unix.O_CLOEXEC))
	go func() { <-c.over; unix.Close(ends[0]) }()
	return func() {
		defer unix.Close(ends[1])
		for !c.ended() {
			_, _ = unix.Write(ends[1], make([]byte, 1<<16))
		}
	}
}

func (c *cast) fileLock() wait {
	path := filepath.Join(c.TempDir(), "lock")
	var files [2]int
	for i := range files {
		var err error
		files[i], err = unix.Open(path, unix.O_CREAT|unix.O_RDWR|unix.O_CLOEXEC, 0o600)
		c.check(err)
	}
	c.closeLater(files[:]...)
	return func(d time.Duration) {
		c.check(unix.Flock(files[0], unix.LOCK_EX))
		time.AfterFunc(d, func() { _ = unix.Flock(files[0], unix.LOCK_UN) })
		retry(func() error { return unix.Flock(files[1], unix.LOCK_EX) })
		c.check(unix.Flock(files[1], unix.LOCK_UN))
	}
}

func (c *cast) read(ends [2]int) wait {
	c.closeLater(ends[:]...)
	return func(d time.Duration) {
		time.AfterFunc(d, func() { _, _ = unix.Write(ends[1], []byte{0}) })
		retry(func() error { _, err := unix.Read(ends[0], []byte{0}); return err })
	}
}

func (c *cast) socketRead() wait {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	c.check(err)
	return c.read(ends)
}

func (c *cast) pipeRead() wait {
	var ends [2]int
	c.check(unix.Pipe2(ends[:], unix.O_CLOEXEC))
	return c.read(ends)
}

// futex is where the runtime parks a thread whose goroutine sleeps.
func (*cast) futex() wait { return time.Sleep }

func (*cast) sleep() wait {
	return func(d time.Duration) {
		left := unix.NsecToTimespec(int64(d))
		retry(func() error { return unix.Nanosleep(&left, &left) })
	}
}

func (c *cast) epoll() wait {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	c.check(err)
	c.closeLater(fd)
	return func(d time.Duration) { _, _ = unix.EpollWait(fd, make([]unix.EpollEvent, 1), int(d.Milliseconds())) }
}

// stopwatch is the time that some threads spent in a wait by their own clocks, and their whole time.
type stopwatch struct{ waited, whole atomic.Int64 }

func (w *stopwatch) share() float64 { return float64(w.waited.Load()) / float64(w.whole.Load()) }

// alternate starts a thread that spends about 30% of each period in a wait, and the rest idle.
func (c *cast) alternate(name string, in wait, period time.Duration, w *stopwatch) {
	rest := c.epoll()
	chance := rand.New(rand.NewPCG(uint64(len(name)), uint64(name[len(name)-1])))
	about := func(share float64) time.Duration {
		return time.Duration(float64(period) * share * (0.5 + chance.Float64()))
	}
	c.start(name, func() {
		for !c.ended() {
			began := time.Now()
			queuedBefore := runQueueTime()
			in(about(0.3))
			w.waited.Add(int64(time.Since(began) - (runQueueTime() - queuedBefore)))
			rest(about(0.7))
			w.whole.Add(int64(time.Since(began)))
		}
	})
}

// runQueueTime is what a busy machine adds to the calling thread's waits.
func runQueueTime() (waited time.Duration) {
	text, _ := os.ReadFile("/proc/thread-self/schedstat")
	var ran time.Duration
	_, _ = fmt.Sscan(string(text), &ran, &waited)
	return waited
}

func threadCPU() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now)
	return time.Duration(now.Nano())
}

func follow(tb testing.TB, pids ...int) *Sampler {
	s := New(pids[0])
	tb.Cleanup(s.Close)
	s.Follow(pids)
	return s
}

// at20Hz calls sample as the probe does, with jitter.
func at20Hz(samples int, sample func()) {
	for range samples {
		time.Sleep(30*time.Millisecond + rand.N(40*time.Millisecond))
		sample()
	}
}

func watch(s *Sampler, samples int, queued bool) *record.Threads {
	at20Hz(samples, func() { s.Sample(queued) })
	return s.Record()
}

func groupNamed(tb testing.TB, r *record.Threads, name string) record.ThreadGroup {
	tb.Helper()
	for _, g := range r.Groups {
		if g.Name == name {
			return g
		}
	}
	tb.Fatalf("no group %q in %+v", name, r)
	return record.ThreadGroup{}
}

func wantNear(tb testing.TB, what string, got, want, within float64) {
	tb.Helper()
	if got < want-within || got > want+within {
		tb.Errorf("%s is %.3f, want %.3f within %.3f", what, got, want, within)
	}
}

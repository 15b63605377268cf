package engine

import (
	"net"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// roundSize is short enough that the contenders, taking turns, meet the same
// noise from the rest of the machine.
const roundSize = 1000

type cost struct{ cpu, wall time.Duration }

func cpuTime(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // these clocks always exist
	return time.Duration(now.Nano())
}

func (c *cost) measure(f func()) {
	cpu, wall := cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID), time.Now()
	f()
	c.cpu += cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID) - cpu
	c.wall += time.Since(wall)
}

// BenchmarkUnpaced sets the engine against a bare loop of its own system calls
// and against a net.Dial loop. One operation is a round of each.
func BenchmarkUnpaced(b *testing.B) {
	quiet, accepting := listen(b), listen(b)
	serverCPU := serve(b, accepting)
	e := newEngine(b, longTimeout)
	target := e.Add(quiet.address, unpaced(0))
	round := func() {
		target.Plan.Count += roundSize
		runToEnd(e)
	}
	// Before the accepting server has work, as its allocations would count too.
	allocations := testing.AllocsPerRun(1, round)
	before := target.Connected()
	var engine, bare, dial cost
	for b.Loop() {
		engine.measure(round)
		bare.measure(func() { bareLoop(b, quiet) })
		dial.measure(func() { dialLoop(b, accepting) })
	}
	dial.cpu -= time.Duration(serverCPU.Load())
	connects := float64(target.Connected() - before)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(engine.cpu.Microseconds())/connects, "cpu-µs/connect")
	b.ReportMetric(connects/engine.wall.Seconds(), "connects/s")
	b.ReportMetric(float64(engine.cpu)/float64(bare.cpu), "cpu/bare")
	b.ReportMetric(float64(engine.cpu)/float64(dial.cpu), "cpu/dial")
	b.ReportMetric(float64(dial.wall)/float64(engine.wall), "rate/dial")
	b.ReportMetric(allocations/roundSize, "allocs/connect")
}

// bareLoop makes the engine's system calls, in the engine's batches, and nothing else.
func bareLoop(b *testing.B, s server) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	must(b, err)
	defer closeSocket(epoll)
	to := newSockaddr(s.address)
	var events [eventBatch]unix.EpollEvent
	for range roundSize / sendBatch {
		for range sendBatch {
			fd, _ := openSocket(unix.AF_INET, unix.SOCK_STREAM)
			setHalfOpen(fd)
			_ = startConnect(fd, &to)
			event := unix.EpollEvent{Events: unix.EPOLLOUT | unix.EPOLLONESHOT, Fd: int32(fd)}
			if err := unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &event); err != nil {
				b.Fatal(err)
			}
		}
		for left := sendBatch; left > 0; {
			n, _ := waitForEvents(epoll, &events, 0)
			for _, event := range events[:n] {
				readTCPInfo(int(event.Fd))
				closeSocket(int(event.Fd))
			}
			left -= n
		}
	}
}

// dialLoop closes by reset too, which spares it the cost of TIME_WAIT.
func dialLoop(b *testing.B, s server) {
	address := s.address.String()
	for range roundSize {
		conn, err := net.DialTimeout("tcp", address, longTimeout)
		if err != nil {
			b.Fatal(err)
		}
		_ = conn.(*net.TCPConn).SetLinger(0)
		_ = conn.Close()
	}
}

// serve accepts on a thread of its own, whose CPU time it reports in nanoseconds.
func serve(b *testing.B, s server) *atomic.Int64 {
	must(b, unix.SetNonblock(s.fd, false))
	var used atomic.Int64
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		before := cpuTime(unix.CLOCK_THREAD_CPUTIME_ID)
		for {
			fd, _, err := unix.Accept(s.fd)
			if err != nil {
				return
			}
			_, _ = unix.Read(fd, make([]byte, 1)) // until the client's reset
			closeSocket(fd)
			used.Store(int64(cpuTime(unix.CLOCK_THREAD_CPUTIME_ID) - before))
		}
	}()
	b.Cleanup(func() {
		_ = unix.Shutdown(s.fd, unix.SHUT_RDWR)
		<-done
	})
	return &used
}

// BenchmarkTimingError sends 5,000 connects a second while 256 others are
// stalled. It holds two figures against the kernel's round-trip time: the one
// that we report, and our own clock's, which stands in without TCP_INFO.
func BenchmarkTimingError(b *testing.B) {
	const rate, stalled = 5000, 256
	silent, e := listen(b), newEngine(b, time.Hour)
	silent.dropSYNs(b, true)
	waiting := e.Add(silent.address, unpaced(stalled))
	for waiting.InFlight < stalled {
		e.Step()
	}
	var kernel, reported, ownClock []time.Duration
	e.tcpInfo = func(fd int) tcpInfo {
		view := readTCPInfo(fd)
		kernel = append(kernel, view.rtt)
		return view
	}
	target := e.Add(listen(b).address, Plan{Rate: rate, Concurrency: stalled})
	for b.Loop() {
		for target.Plan.Count += recentKept; !target.Done(); {
			e.Step()
		}
		for number, r := range target.Recent.All() {
			reported = append(reported, (r.Duration - kernel[number-1]).Abs())
			ownClock = append(ownClock, (r.Elapsed - kernel[number-1]).Abs())
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(target.Attempts)/b.Elapsed().Seconds(), "connects/s")
	b.ReportMetric(p99(reported).Seconds()*1000, "p99-error-ms")
	b.ReportMetric(p99(ownClock).Seconds()*1000, "p99-own-clock-error-ms")
}

func p99(all []time.Duration) time.Duration {
	slices.Sort(all)
	return all[(99*len(all)+99)/100-1]
}

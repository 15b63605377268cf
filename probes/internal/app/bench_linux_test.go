package app

import (
	"errors"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/run"
	"podtriage/probes/record"
	"podtriage/test/testlab"
)

// BenchmarkVitals samples this process for the default window, in a network of its own.
// Run it with -benchtime 1x.
func BenchmarkVitals(b *testing.B) {
	for _, size := range []struct {
		name               string
		processes, sockets int
	}{{"quiet", 0, 0}, {"5000 processes, 100000 sockets", 5000, 100_000}} {
		b.Run(size.name, func(b *testing.B) {
			enterEmptyNetwork(b)
			startSleepers(b, size.processes)
			leaveTimeWaits(b, size.sockets)
			var last *record.Vitals
			var before, after runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&before)
			cpu, began := cpuClock(unix.CLOCK_PROCESS_CPUTIME_ID), time.Now()
			var sampled *session
			for b.Loop() {
				sampled = newSession(&run.Inputs{Place: record.Place{InPod: true}, App: &record.App{PID: os.Getpid()}})
				sampled.sample(b.Context(), run.DefaultWindow, func(v *record.Vitals) { last = v })
			}
			b.ReportMetric(100*coresOf(cpuClock(unix.CLOCK_PROCESS_CPUTIME_ID)-cpu, time.Since(began)), "%core")
			runtime.GC()
			runtime.ReadMemStats(&after)
			runtime.KeepAlive(sampled)
			b.ReportMetric((float64(after.HeapAlloc)-float64(before.HeapAlloc))/1024, "KiB-held")
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/1024/float64(b.N), "KiB-allocated/op")
			ports := 0
			for _, peer := range last.Sockets.Peers {
				ports += peer.Ports
			}
			if ports != size.sockets || last.Zombies.Processes < size.processes {
				b.Errorf("saw %d sockets and %d processes", ports, last.Zombies.Processes)
			}
		})
	}
}

// enterEmptyNetwork moves this goroutine's thread, which ends with it.
func enterEmptyNetwork(b *testing.B) {
	testlab.NeedRoot(b)
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		b.Fatal(err)
	}
	fd, socketErr := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	defer unix.Close(fd)
	loopback, _ := unix.NewIfreq("lo")
	loopback.SetUint16(unix.IFF_UP)
	if err := errors.Join(socketErr, unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, loopback)); err != nil {
		b.Fatal(err)
	}
}

func startSleepers(b *testing.B, count int) {
	sleep := testlab.NeedTool(b, "sleep")
	for range count {
		pid, err := syscall.ForkExec(sleep, []string{"sleep", "300"}, &syscall.ProcAttr{})
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() {
			_ = unix.Kill(pid, unix.SIGKILL)
			_, _ = unix.Wait4(pid, nil, 0, nil)
		})
	}
}

// leaveTimeWaits makes sockets that take no file, towards ten destinations.
func leaveTimeWaits(b *testing.B, count int) {
	const port, destinations = 8000, 10
	listener, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	b.Cleanup(func() { unix.Close(listener) })
	err = errors.Join(err, unix.Bind(listener, &unix.SockaddrInet4{Port: port}), unix.Listen(listener, 16),
		os.WriteFile("/proc/sys/net/ipv4/tcp_tw_reuse", []byte("0"), 0),
		os.WriteFile("/proc/sys/net/ipv4/tcp_max_tw_buckets", []byte("200000"), 0))
	for i := 0; i < count && err == nil; i++ {
		client, socketErr := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		to := &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, byte(1 + i%destinations)}}
		if err = errors.Join(socketErr, unix.Connect(client, to)); err == nil {
			server, _, acceptErr := unix.Accept(listener)
			err = errors.Join(acceptErr, unix.Close(client), unix.Close(server))
		}
	}
	if err != nil {
		b.Fatal(err)
	}
}

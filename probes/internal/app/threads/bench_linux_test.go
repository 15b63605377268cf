package threads

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/procfs"
)

// BenchmarkThreads samples 500 threads for 10 s, in turns with a bare loop that holds their three files
// open and reads them all. Ten of them wake 5 times a second, and one is held up by a pipe 30% of its time.
// Run it with -benchtime 1x.
func BenchmarkThreads(b *testing.B) {
	const samples = 200
	c := newCast(b)
	c.park("pool-%d", 489)
	var workers, writer stopwatch
	for i := range 10 {
		c.alternate(fmt.Sprint("worker-", i), c.socketRead(), 400*time.Millisecond, &workers)
	}
	c.alternate("writer", c.pipeWrite(), 400*time.Millisecond, &writer)
	readAll := bareLoop(b)

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var ours, bare time.Duration
	s := follow(b, os.Getpid())
	for b.Loop() {
		at20Hz(samples, func() {
			ours += cpuOf(func() { s.Sample(false) })
			bare += cpuOf(readAll)
		})
	}
	ratio := float64(ours) / float64(bare)
	inPipe := groupNamed(b, s.Record(), "writer").Mean.InPipeWrite
	onSocket := groupNamed(b, s.Record(), "worker-#").Mean.OnSocket / 10
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ratio, "of-bare-cpu")
	b.ReportMetric(100*ours.Seconds()/s.now.at.Seconds(), "%core")
	b.ReportMetric(100*(inPipe-writer.share()), "one-thread-points-off")
	b.ReportMetric(100*(onSocket-workers.share()), "ten-threads-points-off")
	wantNear(b, "the share of the bare loop's CPU", ratio, 0, 0.5)
	wantNear(b, "the wait of one thread", inPipe, writer.share(), 0.05)
	wantNear(b, "the wait of ten threads", onSocket, workers.share(), 0.05)
}

func cpuOf(work func()) time.Duration {
	before := threadCPU()
	work()
	return threadCPU() - before
}

func bareLoop(b *testing.B) (readAll func()) {
	ids, err := procfs.Default.Self().AppendThreadIDs(nil)
	if err != nil {
		b.Fatal(err)
	}
	var files []int
	for _, id := range ids {
		for _, name := range []string{"stat", "schedstat", "wchan"} {
			fd, err := unix.Open(fmt.Sprintf("/proc/self/task/%d/%s", id, name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
			if err != nil {
				b.Fatal(err)
			}
			b.Cleanup(func() { unix.Close(fd) })
			files = append(files, fd)
		}
	}
	text := make([]byte, 1024)
	return func() {
		for _, fd := range files {
			_, _ = unix.Pread(fd, text, 0)
		}
	}
}

// BenchmarkIdleCrowd is the CPU that 10 s of samples take beside 2,500 idle threads. Run it with -benchtime 1x.
func BenchmarkIdleCrowd(b *testing.B) {
	newCast(b).park("pool-%d", 2500)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var used time.Duration
	s := follow(b, os.Getpid())
	for b.Loop() {
		at20Hz(200, func() { used += cpuOf(func() { s.Sample(false) }) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(used.Seconds()*1000, "cpu-ms")
}

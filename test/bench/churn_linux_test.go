package bench

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"podtriage/test/testlab"
)

// A churn is what an app did while clients made one connection for each request.
type churn struct {
	served    float64
	wall, cpu time.Duration
}

func (c churn) perSecond() float64 { return c.served / c.wall.Seconds() }

func (c churn) cpuPerRequest() float64 { return float64(c.cpu.Microseconds()) / c.served }

// BenchmarkShortConnections gives the app's loss of throughput during a default run, at about 5,000 connections
// a second. An app with CPU to spare hides a cost, so it also gives the rise in the app's CPU time for each.
func BenchmarkShortConnections(b *testing.B) {
	pod := newServingPod(b, testlab.Build(b, "./test/incidents/testdata/goapp"))
	testlab.Podtriage(b)
	var alone, watched churn
	for b.Loop() {
		alone.measure(b, pod, func() { time.Sleep(5 * time.Second) })
		watched.measure(b, pod, func() { testlab.Run(b, pod.Debug("-o", "json")) })
		alone.measure(b, pod, func() { time.Sleep(5 * time.Second) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(alone.perSecond(), "connections/s")
	b.ReportMetric(100*(1-watched.perSecond()/alone.perSecond()), "throughput-loss-%")
	b.ReportMetric(alone.cpuPerRequest(), "app-cpu-µs")
	b.ReportMetric(watched.cpuPerRequest()-alone.cpuPerRequest(), "added-app-cpu-µs")
}

// measure adds what the app serves while run lasts. Each client waits for its answer and then pauses,
// so a slower app gets fewer requests.
func (c *churn) measure(b *testing.B, pod *testlab.HealthyPod, run func()) {
	const clients, pause = 40, 6 * time.Millisecond
	var served atomic.Int64
	var stop atomic.Bool
	var running sync.WaitGroup
	request := func() error {
		conn, err := net.Dial("tcp4", appAddress)
		if err != nil {
			return err
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "GET /ok HTTP/1.0\r\n\r\n") // the read fails too
		_, err = io.Copy(io.Discard, conn)
		return err
	}
	start, cpuBefore := time.Now(), cpuTime(pod.Init.PID)
	for range clients {
		running.Go(func() {
			pod.Network.Router.Do(b, func() error {
				for ; !stop.Load(); time.Sleep(pause) {
					if err := request(); err != nil {
						return err
					}
					served.Add(1)
				}
				return nil
			})
		})
	}
	defer func() {
		stop.Store(true)
		running.Wait()
		c.served += float64(served.Load())
		c.wall += time.Since(start)
		c.cpu += cpuTime(pod.Init.PID) - cpuBefore
	}()
	run()
}

// cpuTime adds up the time that a process's threads have run.
func cpuTime(pid int) (total time.Duration) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range paths {
		var nanoseconds int64
		text, _ := os.ReadFile(path)
		_, _ = fmt.Sscan(string(text), &nanoseconds)
		total += time.Duration(nanoseconds)
	}
	return total
}

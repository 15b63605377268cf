package tui

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"podtriage/probes/record"
)

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

func heapKiB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1024
}

// connectUntil adds the connects of a steady 50 a second, of which one in 25 loses its SYN.
func (f *fakeRun) connectUntil(now time.Duration, random *rand.Rand) {
	const gap, recentKept, slowKept = 20 * time.Millisecond, 500, 200
	connects := *f.snapshot.Connect
	connects.Targets = slices.Clone(connects.Targets)
	t := &connects.Targets[0]
	for t.Done = false; time.Duration(t.Attempts)*gap < now; t.Attempts++ {
		at := time.Duration(t.Attempts) * gap
		sample := record.ConnectSample{AtMS: float64(at.Milliseconds()), DurationMS: math.Exp(random.NormFloat64() / 2), Outcome: record.ConnectClean}
		if t.Clean++; t.Attempts%25 == 0 {
			t.Clean, t.SYNLost, sample.DurationMS, sample.Outcome = t.Clean-1, t.SYNLost+1, 1020, record.ConnectSYNLost
			slow := record.SlowConnect{Seq: t.SYNLost, At: connects.StartedAt.Add(at), DurationMS: 1020, Outcome: sample.Outcome}
			t.Slow = append(t.Slow[max(len(t.Slow)-slowKept+1, 0):], slow)
		}
		t.Recent = append(t.Recent[max(len(t.Recent)-recentKept+1, 0):], sample)
	}
	f.snapshot.Connect, f.snapshot.ElapsedS = &connects, now.Seconds()
	f.snapshot.Progress = []record.Progress{{Sensor: record.SensorConnect, State: record.Running, Fraction: 1}}
}

// BenchmarkAnHourOfConnecting judges and paints every frame of an hour on the Connects panel.
func BenchmarkAnHourOfConnecting(b *testing.B) {
	for _, size := range [][2]int{{80, 24}, {120, 40}, {250, 70}} {
		b.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(b *testing.B) {
			var written byteCounter
			var early, late float64
			for b.Loop() {
				m, run := liveModel(b)
				s, random := newSession(m, &written, func() (int, int) { return size[0], size[1] }), rand.New(rand.NewPCG(1, 2))
				m.press("2")
				for now := 6 * time.Second; now < time.Hour; now += frameGap {
					run.connectUntil(now, random)
					if s.Update(measured{}); now == 5*time.Minute {
						early = heapKiB()
					}
				}
				late = heapKiB()
				runtime.KeepAlive(s)
			}
			hours := float64(b.N) * time.Hour.Seconds()
			b.ReportMetric(float64(written)/hours, "written-B/s")
			b.ReportMetric(100*b.Elapsed().Seconds()/hours, "%core")
			b.ReportMetric(early, "heap-KiB@5min")
			b.ReportMetric(late, "heap-KiB@60min")
		})
	}
}

// BenchmarkServiceTable is the time from a key to its frame, with 5,000 Services.
func BenchmarkServiceTable(b *testing.B) {
	for name, key := range map[string]tea.KeyMsg{"scroll": {Type: tea.KeyDown}, "sort": {Type: tea.KeyRunes, Runes: []rune("o")}} {
		b.Run(name, func(b *testing.B) {
			m, _ := liveModel(b)
			withServices(m, 5000)
			s := newSession(m, new(byteCounter), func() (int, int) { return 120, 40 })
			defer s.startTimers(func(tea.Msg) {})()
			m.press("4")
			for b.Loop() {
				s.Update(key)
			}
		})
	}
}

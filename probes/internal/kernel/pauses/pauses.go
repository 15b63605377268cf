// Package pauses measures how long our own process is held up, as by the pod's CPU limit, so that
// the time is not laid at a server's door.
package pauses

import (
	"sync"
	"time"
)

const (
	beat = 25 * time.Millisecond
	// longestGap is more than a beat and a turn on a busy CPU, and less than a CPU limit's 100 ms period.
	longestGap = 75 * time.Millisecond
)

// Meter adds up the pauses. It is safe for concurrent use.
type Meter struct {
	mu    sync.Mutex
	awake time.Time
	total time.Duration
	stop  chan struct{}
}

// Start begins to measure, until Stop.
func Start() *Meter {
	m := &Meter{awake: time.Now(), stop: make(chan struct{})}
	go func() {
		for {
			select {
			case <-m.stop:
				return
			case <-time.After(beat):
				m.soFar()
			}
		}
	}()
	return m
}

// Stop ends the measuring.
func (m *Meter) Stop() { close(m.stop) }

// During runs f, and returns the most that we can have been held up meanwhile.
func (m *Meter) During(f func()) time.Duration {
	before := m.soFar()
	f()
	return m.soFar() - before
}

// soFar also counts a pause that has just ended, which the beat may not have seen yet.
func (m *Meter) soFar() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if gap := now.Sub(m.awake); gap > longestGap {
		m.total += gap
	}
	m.awake = now
	return m.total
}

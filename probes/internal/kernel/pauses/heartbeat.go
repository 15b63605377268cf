package pauses

import (
	"context"
	"sync"
	"time"

	"podtriage/probes/internal/shared/panics"
)

const beat = 25 * time.Millisecond

// Heartbeat drives a Meter for a sensor that has no tight loop of its own. It is safe for concurrent use.
type Heartbeat struct {
	began   time.Time
	stop    chan struct{}
	beating sync.WaitGroup

	mu    sync.Mutex
	meter Meter
}

// Start begins to measure, until Stop. It outlasts ctx, as work that is winding down is still timed.
func Start(ctx context.Context) *Heartbeat {
	// A pause may have begun right after the last beat, so the beat's own sleep counts as part of it.
	h := &Heartbeat{began: time.Now(), stop: make(chan struct{}), meter: Meter{Tolerance: beat + Scheduling}}
	panics.Go(ctx, &h.beating, func() {
		for {
			select {
			case <-h.stop:
				return
			case <-time.After(beat):
				h.soFar()
			}
		}
	})
	return h
}

// Stop ends the measuring.
func (h *Heartbeat) Stop() {
	close(h.stop)
	h.beating.Wait()
}

// During runs f, and returns an upper bound on how long our process was paused meanwhile.
func (h *Heartbeat) During(f func()) time.Duration {
	before := h.soFar()
	f()
	return h.soFar() - before
}

// soFar is the total of all pauses. It includes one that has just ended, which the heartbeat may not have seen yet.
func (h *Heartbeat) soFar() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.meter.Woke(time.Since(h.began), 0)
	return h.meter.Total
}

package run

import (
	"context"
	"sync"
	"time"
)

// Millis is a duration as records hold it: in milliseconds, to the microsecond.
func Millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// SleepUntil sleeps until the time, or until ctx ends. It returns false if ctx has ended.
func SleepUntil(ctx context.Context, when time.Time) bool {
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(when)):
	}
	return ctx.Err() == nil
}

// WhenDone gives a channel that is closed when the group has ended.
func WhenDone(group *sync.WaitGroup) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	return done
}

// Package asynccall makes calls that may never return, as any on a hung mount, without waiting for them.
package asynccall

import (
	"context"
	"sync"
	"time"

	"podtriage/probes/internal/shared/panics"
)

// Call repeats one call. At most one is under way, so a hung mount costs one thread.
type Call[Answer any] struct {
	answers chan Answer // nil with no call under way
	began   time.Time
}

// Start makes the call, unless the last one has not been collected.
func (e *Call[Answer]) Start(ctx context.Context, call func() Answer) {
	if e.answers != nil {
		return
	}
	answers := make(chan Answer, 1)
	e.answers, e.began = answers, time.Now()
	panics.Go(ctx, &sync.WaitGroup{}, func() { answers <- call() })
}

// Collect gives the answer, if it comes within timeout of the call's start.
func (e *Call[Answer]) Collect(timeout time.Duration) (answer Answer, came bool) {
	if e.answers == nil {
		return answer, false
	}
	if len(e.answers) == 0 {
		select {
		case answer = <-e.answers:
		case <-time.After(time.Until(e.began.Add(timeout))):
			return answer, false
		}
	} else {
		answer = <-e.answers
	}
	e.answers = nil
	return answer, true
}

// Pending is how long the call under way has gone unanswered, or 0.
func (e *Call[Answer]) Pending() time.Duration {
	if e.answers == nil || len(e.answers) > 0 {
		return 0
	}
	return time.Since(e.began)
}

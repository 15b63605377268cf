package remote

import (
	"context"
	"io"
	"time"

	"podtriage/internal/manifest"
)

const (
	// uploadCost is the CPU that the pod spends on a MiB of the binary, to store it and to check it, with busybox's tools.
	uploadCost = 10 * time.Millisecond
	// uploadShare of the pod's CPU limit is half of what an app at 60% leaves unused.
	uploadShare = 0.2
	// leastUploadCores lets an upload end in a pod with a tiny limit.
	leastUploadCores = 0.02
	// uploadChunk is a small part of what one 100 ms period of a CPU limit gets.
	uploadChunk = 64 << 10
)

// uploadRate is in bytes a second. It is 0, for unpaced, where no CPU limit is shared with an app.
func uploadRate(pod *manifest.Pod) float64 {
	if pod == nil || podCPULimit(pod) == 0 {
		return 0
	}
	cores := max(uploadShare*float64(podCPULimit(pod))/1000, leastUploadCores)
	return cores / uploadCost.Seconds() * (1 << 20)
}

// pacedReader gives its bytes at a steady rate. It saves nothing up while nobody reads, as that would come as a burst.
type pacedReader struct {
	source io.Reader
	rate   float64
	wait   func(time.Duration) error
	next   time.Time
}

func paced(ctx context.Context, source io.Reader, rate float64) io.Reader {
	if rate == 0 {
		return source
	}
	return &pacedReader{source: source, rate: rate, wait: func(d time.Duration) error { return pause(ctx, d) }}
}

func (p *pacedReader) Read(buffer []byte) (int, error) {
	const timerSlack = 5 * time.Millisecond // a late timer must not lower the rate
	if err := p.wait(time.Until(p.next)); err != nil {
		return 0, err
	}
	if earliest := time.Now().Add(-timerSlack); p.next.Before(earliest) {
		p.next = earliest
	}
	n, err := p.source.Read(buffer[:min(len(buffer), uploadChunk)])
	p.next = p.next.Add(time.Duration(float64(n) / p.rate * float64(time.Second)))
	return n, err
}

package engine

import (
	"math"
	"math/bits"
	"time"
)

const (
	// subBits splits each power of two into 64 buckets, so the middle of a
	// bucket is within 0.8% of every value in it.
	subBits = 6
	// rangeBits covers 268 s in microseconds; the kernel gives up sooner.
	rangeBits = 28
)

// BandEdges are the borders of the bands in which durations are shown. Each of
// the first retransmit waits starts a band of its own.
var BandEdges = [...]time.Duration{
	0, 50 * time.Microsecond, 100 * time.Microsecond, 200 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2 * time.Millisecond, 5 * time.Millisecond, 10 * time.Millisecond,
	20 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 200 * time.Millisecond,
	500 * time.Millisecond, time.Second, 2 * time.Second, 3 * time.Second, 4 * time.Second,
	7 * time.Second, 15 * time.Second, 300 * time.Second,
}

// A Histogram holds any number of durations in fixed memory.
type Histogram struct {
	Count    int
	Min, Max time.Duration
	// Bands[i] counts the durations from BandEdges[i] up to BandEdges[i+1].
	Bands [len(BandEdges) - 1]int

	buckets [(rangeBits - subBits + 1) << subBits]int
}

func (h *Histogram) add(d time.Duration) {
	if h.Count == 0 || d < h.Min {
		h.Min = d
	}
	h.Max = max(h.Max, d)
	h.Count++
	h.buckets[bucketOf(d)]++
	band := 0
	for band < len(h.Bands)-1 && d >= BandEdges[band+1] {
		band++
	}
	h.Bands[band]++
}

// Percentile gives the nearest-rank percentile, within 1% or 1 µs.
func (h *Histogram) Percentile(percent float64) time.Duration {
	rank := max(int(math.Ceil(percent*float64(h.Count)/100)), 1)
	for i, n := range &h.buckets {
		rank -= n
		if rank <= 0 {
			return min(max(middleOf(i), h.Min), h.Max)
		}
	}
	return 0
}

func bucketOf(d time.Duration) int {
	us := min(max(d.Microseconds(), 0), 1<<rangeBits-1)
	shift := max(bits.Len64(uint64(us))-subBits-1, 0)
	return shift<<subBits + int(us>>shift)
}

func middleOf(bucket int) time.Duration {
	shift := max(bucket>>subBits-1, 0)
	us := (bucket-shift<<subBits)<<shift + 1<<shift>>1
	return time.Duration(us) * time.Microsecond
}

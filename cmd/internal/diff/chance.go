package diff

import "math"

// sample is so many hits in so many tries.
type sample struct{ hits, size float64 }

// during turns events in a window into a sample, by cutting the window into moments so short that each holds at most one.
func during(events, seconds float64) sample {
	const momentsPerSecond = 1e7
	return sample{events, math.Ceil(seconds * momentsPerSecond)}
}

// exactHits is where the normal distribution takes over from adding up terms.
const exactHits = 2000

// chance is the probability that two samples of one share differ as much as these do, in
// this direction: Fisher's exact test.
func chance(a, b sample) float64 {
	// Lost SYNs can outnumber connects, and a loaded report may hold anything.
	a.hits = math.Round(max(min(a.hits, a.size), 0))
	b.hits = math.Round(max(min(b.hits, b.size), 0))
	if a.hits/a.size < b.hits/b.size {
		a, b = b, a
	}
	hits, size := a.hits+b.hits, a.size+b.size
	if hits > exactHits {
		share := hits / size
		deviation := math.Sqrt(share * (1 - share) * (1/a.size + 1/b.size))
		if deviation == 0 {
			return 1
		}
		return math.Erfc((a.hits/a.size-b.hits/b.size)/deviation/math.Sqrt2) / 2
	}
	p := 0.0
	for k := a.hits; k <= min(hits, a.size); k++ {
		p += math.Exp(logChoose(a.size, k) + logChoose(b.size, hits-k) - logChoose(size, hits))
	}
	return p
}

func logChoose(n, k float64) float64 {
	all, _ := math.Lgamma(n + 1)
	chosen, _ := math.Lgamma(k + 1)
	rest, _ := math.Lgamma(n - k + 1)
	return all - chosen - rest
}

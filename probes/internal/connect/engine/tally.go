package engine

import "iter"

const (
	// recentKept is ten seconds at the default rate: a screenful of plot.
	recentKept = 500
	// slowKept holds every slow connect of a default run that loses up to two
	// in three.
	slowKept = 200
	// troubleMemory is how many recent attempts are remembered, to find consecutive failures among results that come
	// out of order.
	troubleMemory = 1024
)

// A Tally sums up one target's results: exact counts and bounded samples.
type Tally struct {
	Attempts int
	Outcomes [outcomeCount]int
	// Gaps[i] counts the completed handshakes that waited for i+1 retransmits.
	Gaps                  [scheduleSteps]int
	SYNsLost, SYNACKsLost int
	RefusedLate           int // refusals that came only after a retransmit
	Rejected              int // refusals by ICMP
	QuickRetransmits      int
	NoDirection           int
	ByTiming              int

	Durations    Histogram // of completed handshakes
	Trouble      Trouble
	Recent, Slow Ring
}

// Connected counts the completed handshakes.
func (t *Tally) Connected() int { return t.Durations.Count }

func newTally() Tally {
	return Tally{Recent: Ring{kept: make([]Result, recentKept)}, Slow: Ring{kept: make([]Result, slowKept)}}
}

func (t *Tally) add(r *Result) {
	t.Attempts++
	t.Outcomes[r.Outcome]++
	t.Recent.add(r)
	if r.Duration >= SlowAfter || r.Outcome == TimedOut {
		t.Slow.add(r)
	}
	if r.Outcome != Clean {
		t.Trouble.add(r.Attempt)
	}
	if !r.Outcome.Connected() {
		t.RefusedLate += count(r.Retransmits > 0)
		t.Rejected += count(r.Rejected)
		return
	}
	t.Durations.add(r.Duration)
	t.QuickRetransmits += count(r.QuickRetransmit)
	t.ByTiming += count(r.ByTiming)
	if r.Retransmits > 0 {
		t.Gaps[r.Retransmits-1]++
		t.SYNsLost += r.SYNsLost
		t.SYNACKsLost += r.Retransmits - r.SYNsLost
		t.NoDirection += count(r.NoDirection)
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Trouble says where the failed and slow attempts lie in sending order, which tells a burst from scattered loss.
type Trouble struct {
	Count int
	First int // the first one's attempt number
	Runs  int // groups of consecutive ones

	seen [troubleMemory]int // a ring of attempt numbers plus 1, so that 0 means empty
}

func (t *Trouble) add(place int) {
	if t.Count == 0 || place < t.First {
		t.First = place
	}
	t.Count++
	// Results come out of order, so one can start, extend or join runs.
	t.Runs += 1 - count(t.has(place-1)) - count(t.has(place+1))
	t.seen[place%troubleMemory] = place + 1
}

func (t *Trouble) has(place int) bool {
	return place >= 0 && t.seen[place%troubleMemory] == place+1
}

// A Ring keeps the latest results.
type Ring struct {
	kept  []Result
	total int
}

func (g *Ring) add(r *Result) {
	g.kept[g.total%len(g.kept)] = *r
	g.total++
}

// Len is the number of results kept.
func (g *Ring) Len() int { return min(g.total, len(g.kept)) }

// All yields the kept results, oldest first, each with its number among all
// that were ever added, from 1.
func (g *Ring) All() iter.Seq2[int, Result] {
	return func(yield func(int, Result) bool) {
		for i := g.total - g.Len(); i < g.total; i++ {
			if !yield(i+1, g.kept[i%len(g.kept)]) {
				return
			}
		}
	}
}

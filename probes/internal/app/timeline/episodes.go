package timeline

import (
	"math"
	"slices"
	"time"

	"podtriage/probes/record"
)

const (
	// maxEpisodes is enough to show that a stall is periodic. Only maxDetailed keep their full record, to keep the report
	// small.
	maxEpisodes, maxDetailed = 256, 16
	// keptLatest keep their detail however low they are, so that a live view has time to judge each.
	keptLatest = 3
	// longestBreak is the longest that a level may be down within one rise. It spans two calm samples.
	longestBreak = 1500 * time.Millisecond
	// preciseQueue is the height from which a queue dates its episode whatever else rose, since the
	// kernel's ages tell just when it began.
	preciseQueue = 4
)

// Rise is a period in which one metric was high. Height is relative to its threshold, so under 1 is not notable.
type Rise struct {
	Level    record.Level
	Height   float64
	From, To time.Duration
}

func (r Rise) rank() float64 {
	if r.Level == record.LevelQueue && r.Height >= preciseQueue {
		return r.Height * math.MaxInt32
	}
	return r.Height
}

// Rises follows the levels through one window. The zero value is ready.
type Rises struct {
	latest  map[record.Level]Rise
	highest Rise
	// Last is when any level last stood out.
	Last time.Duration
}

// Add joins a rise to the one before it, if that was of the same level and ended just now.
func (r *Rises) Add(rise Rise) {
	if r.latest == nil {
		r.latest = map[record.Level]Rise{}
	}
	before, seen := r.latest[rise.Level]
	if seen && rise.From-before.To <= longestBreak {
		rise.From = min(rise.From, before.From)
		rise.Height = max(rise.Height, before.Height)
	}
	r.latest[rise.Level] = rise
	r.Last = max(r.Last, rise.To)
	if rise.rank() >= r.highest.rank() {
		r.highest = rise
	}
}

// Stretch describes the highest rise. What began before the watch starts with it.
func (r *Rises) Stretch() record.Stretch {
	tenths := func(value float64) float64 { return math.Round(value*10) / 10 }
	from := max(r.highest.From, 0)
	return record.Stretch{
		StartS: tenths(from.Seconds()), LengthS: tenths((r.highest.To - from).Seconds()),
		Level: r.highest.Level, Height: tenths(r.highest.Height),
	}
}

// PutEpisode numbers and adds an episode, or replaces the last one while that is open.
func (l *Log) PutEpisode(s record.Stretch) {
	s.Seq = 1
	if last := len(l.episodes) - 1; last >= 0 {
		s.Seq = l.episodes[last].Seq + 1
		if l.episodes[last].Open {
			s.Seq--
			l.episodes = l.episodes[:last]
		}
	}
	l.episodes = append(l.episodes, s)
	l.dropDetail()
	if len(l.episodes) > maxEpisodes {
		oldest := slices.IndexFunc(l.episodes, func(s record.Stretch) bool { return s.Vitals == nil })
		l.episodes = slices.Delete(l.episodes, oldest, oldest+1)
	}
}

// dropDetail drops the full record of the mildest episode of the commonest metric, so that one kind does not crowd out the
// rest.
func (l *Log) dropDetail() {
	var candidates []*record.Stretch
	ofLevel := map[record.Level]int{}
	for i := range max(len(l.episodes)-keptLatest, 0) {
		if s := &l.episodes[i]; s.Vitals != nil {
			candidates = append(candidates, s)
			ofLevel[s.Level]++
		}
	}
	if len(candidates) <= maxDetailed-keptLatest {
		return
	}
	loser := candidates[0]
	for _, s := range candidates {
		commoner := ofLevel[s.Level] - ofLevel[loser.Level]
		if commoner > 0 || commoner == 0 && s.Height <= loser.Height {
			loser = s
		}
	}
	loser.Vitals = nil
}

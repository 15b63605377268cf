package record

import "time"

// Timeline is the watch, second by second. Its times in seconds count from StartedAt.
type Timeline struct {
	StartedAt time.Time `json:"started_at"`
	// Rows follow one another with no gap, oldest first. In a long watch, old quiet ones are merged.
	Rows []TimelineRow `json:"rows,omitempty"`
	// Stretches is bounded, oldest first. A watch as short as a default run has none: it is one window itself.
	Stretches []Stretch `json:"stretches,omitempty"`
}

// Time gives the time of day of a second of the watch.
func (t *Timeline) Time(seconds float64) time.Time {
	return t.StartedAt.Add(time.Duration(seconds * float64(time.Second))).UTC().Truncate(time.Millisecond)
}

// TimelineRow is one second, or several that were merged. Requests and waits are peaks, threads are
// means, and the rest are sums, which a view divides by LengthS. What could not be read is 0, and
// its part of the Vitals is nil.
type TimelineRow struct {
	StartS  int `json:"start_s"`
	LengthS int `json:"length_s"`

	// Queued is the requests not yet accepted or read, and InProgress those read and not answered.
	Queued         int     `json:"queued,omitempty"`
	OldestQueuedMS float64 `json:"oldest_queued_ms,omitempty"`
	InProgress     int     `json:"in_progress,omitempty"`
	// OldestMS is the age of the oldest request of either kind.
	OldestMS  float64 `json:"oldest_ms,omitempty"`
	Abandoned int     `json:"abandoned,omitempty"`

	// Threads leaves out those that are idle.
	Threads ThreadStates `json:"threads,omitzero"`
	// Dependencies is the few peers that were waited for longest.
	Dependencies []PeerWait `json:"dependencies,omitempty"`

	Retransmits int64 `json:"retransmits,omitempty"`
	// ThrottledMS is the time stopped by a CPU limit, summed over CPUs.
	ThrottledMS   float64 `json:"throttled_ms,omitempty"`
	MemoryStallMS float64 `json:"memory_stall_ms,omitempty"`
	DiskStallMS   float64 `json:"disk_stall_ms,omitempty"`
	// SlowConnects is podtriage's that were sent then, and the app's own that were found stuck.
	SlowConnects int `json:"slow_connects,omitempty"`
	// ExecRuns is the runs of exec probes that started then.
	ExecRuns int `json:"exec_runs,omitempty"`
}

// EndS is where the next row starts.
func (r TimelineRow) EndS() int { return r.StartS + r.LengthS }

// PeerWait is the app's wait for one dependency. Waits.Dependencies has the name of its Service.
type PeerWait struct {
	Address  string  `json:"address"`
	Waiting  int     `json:"waiting"`
	OldestMS float64 `json:"oldest_ms"`
}

// Stretch is a period in which a measured level was unusually high. That is no verdict: the checks judge its Vitals,
// and a Diagnosis lists the periods that were bad. A long one is cut into several.
type Stretch struct {
	// Seq numbers the stretches from 1, including those that are no longer kept.
	Seq     int     `json:"seq"`
	StartS  float64 `json:"start_s"`
	LengthS float64 `json:"length_s"`
	// Open is set while its window is still being recorded.
	Open bool `json:"open,omitempty"`
	// Level is the measure that was highest, and Height its value as a multiple of its usual bound.
	Level  Level   `json:"level"`
	Height float64 `json:"height"`
	// Vitals covers the stretch and a few seconds on each side. Only the highest and the latest keep it.
	Vitals *Vitals `json:"vitals,omitempty"`
}

// EndS is when the level was last seen to stand out.
func (s Stretch) EndS() float64 { return s.StartS + s.LengthS }

// Level is a measure that can stand out. Later releases may add more.
type Level string

// The levels.
const (
	LevelQueue     Level = "queue"      // the age of a request that is not yet accepted or read
	LevelAbandoned Level = "abandoned"  // clients that gave up
	LevelSlow      Level = "slow"       // requests that are slow, and no long polls
	LevelDelivery  Level = "delivery"   // retransmits, or data that a peer does not take
	LevelLookups   Level = "lookups"    // the app's stalled DNS lookups
	LevelThrottled Level = "throttled"  // time stopped by a CPU limit
	LevelStalled   Level = "stalled"    // time lost to memory or a disk
	LevelPipe      Level = "pipe-write" // threads that write to a full pipe
)

package report

import "time"

// When places a fault in a long watch: when it struck, for how long, and how often.
type When struct {
	// Summary says all of it, as in "3 times, every 60 s, for about 3 s each, first at 16:40:03 UTC".
	Summary string `json:"summary"`
	// Count is how often it was found. Similar counts further stretches that look alike, and whose
	// detail was not kept, so that they were not judged.
	Count   int `json:"count"`
	Similar int `json:"similar,omitempty"`
	// PeriodS is the time from one start to the next, if that is steady.
	PeriodS float64 `json:"period_s,omitempty"`
	// Times has one entry for each of Count, oldest first.
	Times []Occurrence `json:"times"`
	// Meanwhile is what else happened in the second in which it began, most times, as in "an exec probe ran".
	Meanwhile []string `json:"meanwhile,omitempty"`
}

// Occurrence is one time that a fault struck.
type Occurrence struct {
	At time.Time `json:"at"`
	// StartS is the same moment on the axis of the timeline's rows.
	StartS  float64 `json:"start_s"`
	LengthS float64 `json:"length_s"`
	// Ongoing is set if it was not seen to end.
	Ongoing bool `json:"ongoing,omitempty"`
}

// EndS is when it was last seen.
func (o Occurrence) EndS() float64 { return o.StartS + o.LengthS }

package report

import (
	"strings"

	"podtriage/probes/record"
)

// Check describes a check. It is all that other code knows of one: explain, the reference page,
// diff, fleets and the live screen read it, and name no check themselves.
type Check struct {
	ID       string
	Title    string // a few words
	Subject  string // what a result's subject is
	Doc      string // the fault and how it is measured, in paragraphs
	Verdicts string // the thresholds: when each status is given
	Figures  []FigureDoc

	// Cause is that of its warning and critical results, unless a result names its own.
	Cause Cause
	// Topic is what a clean result rules out, in a word or two. Several checks may share one.
	Topic string

	// Sensor measures what the check judges. It is empty for a check that needs none.
	Sensor record.Sensor
	// Discovers is true when subjects are found, and not named by the user. If such a subject is
	// missing from a later run, it is gone.
	Discovers bool
	// Demo names the fault of podtriage demo that this check must find, if there is one.
	Demo string

	// Panel is the title of the live screen's panel for its results. A title that the screen does
	// not know, or none, gets a panel that lists them.
	Panel string
	// Picture names the gauge or column of that panel that shows the verdict. Most checks need none.
	Picture string

	// Subjects gives the subject of each entry in the sensor's record, in order, and "" for an entry
	// that is not judged. It is nil where an entry's name is its subject.
	Subjects func(*record.Snapshot) []string `json:"-"`
	// Window gives how much was observed for a subject's Count and TimeSpent figures, in seconds or
	// in tries, or 0 if the snapshot does not tell. A check with such figures needs one.
	Window func(s *record.Snapshot, subject string) float64 `json:"-"`
	// Pool is nil when a fleet only groups equal verdicts.
	Pool *Pool `json:"-"`
	// Rejudge, if set, ranks a member's suspects again once a fleet has shown how far the fault reaches.
	// It gives nil if the sample has no such subject.
	Rejudge func(Sample, Spread) *Result `json:"-"`
}

// Figure finds the description of one of the check's figures.
func (c Check) Figure(name string) (FigureDoc, bool) {
	for _, figure := range c.Figures {
		if figure.Name == name || (figure.Numbered && withoutDigits(figure.Name) == withoutDigits(name)) {
			return figure, true
		}
	}
	return FigureDoc{}, false
}

func withoutDigits(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return -1
		}
		return r
	}, name)
}

// FigureDoc says what one of a check's figures means, and how two of its values compare.
type FigureDoc struct {
	Name    string
	Meaning string

	Kind FigureKind
	// Worse is set for the figures that say how bad a finding is. The others only explain it.
	Worse Direction
	// Noise is set where the figure varies more, or less, than is usual for its kind.
	Noise Noise
	// Of names the figure with the size of the sample: the total of an OutOf, or the tries behind a Spread.
	Of string
	// Spread names the figure with the scatter around a median Time.
	Spread string
	// Numbered makes this describe every figure whose name differs only in its number.
	Numbered bool
	// Headroom marks how many more of something fit under a limit, which the check's picture shows.
	Headroom bool
}

// FigureKind is what sort of number a figure is.
type FigureKind string

// The kinds of figure. A time's name ends in its unit: _ms or _s.
const (
	Count     FigureKind = "count"      // events in the check's Window
	OutOf     FigureKind = "out-of"     // a count out of the total that Of names
	Level     FigureKind = "level"      // an amount or a setting, as it was read
	Share     FigureKind = "share"      // a part of a whole, or of a core
	Time      FigureKind = "time"       // how long one thing takes
	TimeSpent FigureKind = "time-spent" // time added up over the check's Window
)

// Direction is the way in which a figure moves.
type Direction string

// The directions.
const (
	Higher Direction = "higher"
	Lower  Direction = "lower"
)

// Noise is how much a figure varies between two runs when nothing has changed.
type Noise string

// The exceptions to what is usual for a kind.
const (
	Exact       Noise = "exact"        // any change is real
	NearlyExact Noise = "nearly-exact" // a size, to which a pod's name or address adds a little
	Tail        Noise = "tail"         // a high percentile, which a few samples decide
	FewTries    Noise = "few-tries"    // an OutOf whose total is too small to put a verdict down to chance
	Incidental  Noise = "incidental"   // describes the sample or restates another figure, so it is not compared
)

// Pool is how a fleet judges its members' small samples as one.
type Pool struct {
	Tried, Lost string // the figures that are added up
	Noun        string // one try, such as "connect"
	// Judge gives the verdict on the samples added up, as if each were so many times as large.
	// Whatever is not a count is taken from the first.
	Judge func(samples []Sample, times int) Result
	// Larger gives podtriage's arguments for so many tries on a subject.
	Larger func(subject string, tries int) string
}

// Sample is what one member of a fleet measured of a subject.
type Sample struct {
	Snapshot *record.Snapshot
	Subject  string
}

// Spread is how far a fault reaches in a fleet.
type Spread int

// The spreads.
const (
	Anywhere    Spread = iota // no member is known to be spared
	InSomePods                // other pods are spared
	OnSomeNodes               // other nodes are spared
)

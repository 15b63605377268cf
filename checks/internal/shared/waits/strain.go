package waits

import (
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Strain is what the app's requests and threads went through, for the checks that look for the cause.
type Strain struct {
	// Serves is false for an app that is known to listen on no socket.
	Serves bool
	// Suffers is set when its requests do, and Status says how badly.
	Suffers    bool
	Status     report.Status
	BlamesPeer bool
	Active     float64 // requests in progress, on average
	// States is that of the threads at the time that When words.
	States     record.ThreadStates
	When       string
	StatesOf   func(record.ThreadGroup) record.ThreadStates
	MostInDisk string // the name of a group
}

// StrainOf needs a snapshot with vitals.
func StrainOf(s *record.Snapshot) Strain {
	v := s.Vitals
	c := Threads{Snapshot: s, All: &record.Threads{}, Harm: WorstHarm(v, true)}
	if v.Threads != nil {
		c = ThreadsOf(s)
	}
	return Strain{
		Serves:  v.Waits == nil || len(v.Waits.Listeners) > 0,
		Suffers: c.Harm.Suffers(), Status: c.Harm.Status(), BlamesPeer: v.Waits != nil && BlamesAPeer(v), Active: c.Active,
		States: c.States, When: c.When(), StatesOf: c.StatesOf,
		MostInDisk: c.GroupWithMost(func(s record.ThreadStates) float64 { return s.InDisk }).Name,
	}
}

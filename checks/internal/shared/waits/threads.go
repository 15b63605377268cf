package waits

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/probes/record"
)

const (
	// minQueuedMS is enough samples to say what the threads did while requests queued.
	minQueuedMS = 500
	// Saturated is a thread with no time to spare.
	Saturated = 0.8
	// computing is the least of its time that such a thread must run. With less, it is starved.
	computing = 0.3
)

// Threads is what the threads did while the app's requests suffered.
type Threads struct {
	Snapshot *record.Snapshot
	All      *record.Threads
	Harm     Harm
	// InQueue is set when the states are those of the moments with a queue, and not of the whole watch.
	InQueue bool
	States  record.ThreadStates
	Active  float64 // requests in progress, on average
}

// ThreadsOf needs a snapshot with threads.
func ThreadsOf(s *record.Snapshot) Threads {
	v := s.Vitals
	c := Threads{Snapshot: s, All: v.Threads, Harm: WorstHarm(v, true), States: v.Threads.Mean}
	if c.Harm.Queues && v.Threads.QueuedMS >= minQueuedMS {
		c.InQueue, c.States = true, v.Threads.WhileQueued
	}
	if v.Waits != nil {
		c.Active = v.Waits.ActiveMean
	}
	return c
}

// StatesOf counts one group's threads by state, over the same time as States.
func (c Threads) StatesOf(g record.ThreadGroup) record.ThreadStates {
	if c.InQueue {
		return g.WhileQueued
	}
	return g.Mean
}

// GroupWithMost finds the group with the most threads in a state.
func (c Threads) GroupWithMost(count func(record.ThreadStates) float64) record.ThreadGroup {
	if len(c.All.Groups) == 0 {
		return record.ThreadGroup{}
	}
	return slices.MaxFunc(c.All.Groups, func(a, b record.ThreadGroup) int {
		return cmp.Compare(count(c.StatesOf(a)), count(c.StatesOf(b)))
	})
}

// When says over which time States was counted, to end a sentence.
func (c Threads) When() string {
	if c.InQueue {
		return "while requests queued"
	}
	return "in " + vitals.SampledFor(c.Snapshot)
}

// Working is the threads that are seen to do something other than wait for a peer or for each other.
func Working(s record.ThreadStates) float64 {
	return s.Running + s.WaitingForCPU + s.InDisk + s.InPipeWrite + s.Sleeping
}

// StatesInWords writes "0.20 run, 3.0 wait for a disk".
func StatesInWords(s record.ThreadStates) string {
	const noticeable = 0.05
	states := []struct {
		count float64
		words string
	}{
		{s.WaitingForCPU, "wait for a CPU"}, {s.InDisk, "wait for a disk"}, {s.InPipeWrite, "write to a full pipe"},
		{s.OnFileLock, "wait for a file lock"}, {s.OnChild, "wait for a child process"}, {s.OnSocket, "wait on sockets"},
		{s.Sleeping, "sleep"}, {s.InFutex, "wait for a lock or for work"},
	}
	parts := []string{fmt.Sprintf("%.2f run", s.Running)}
	for _, state := range states {
		if state.count >= noticeable {
			parts = append(parts, phrase.Number(state.count)+" "+state.words)
		}
	}
	return strings.Join(parts, ", ")
}

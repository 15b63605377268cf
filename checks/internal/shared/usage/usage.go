// Package usage relates the app's use of CPU, memory and disks to the state of its requests and threads.
package usage

import (
	"cmp"
	"slices"

	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// MostOfAThread is a wait that holds up an app with no requests to judge it by, such as a batch job.
const MostOfAThread = 0.8

// minQueuedMS is enough samples to say what the threads did while requests queued.
const minQueuedMS = 500

// App is the app's resource usage, with its latency budget and thread states.
type App struct {
	*record.Resources
	Snapshot *record.Snapshot
	CPU      *record.CPUVitals
	Seconds  float64
	// States counts the threads by state: while requests queued if InQueue is set, and else over the whole watch.
	States  record.ThreadStates
	InQueue bool
	// Budget is nil while it is being made.
	Budget *budget.Budget
}

// Of gathers the app's usage from a snapshot, which must have vitals.
func Of(s *record.Snapshot) App {
	v := s.Vitals
	c := App{
		Resources: cmp.Or(v.Resources, &record.Resources{}), Snapshot: s,
		CPU: cmp.Or(v.CPU, &record.CPUVitals{}), Seconds: max(v.WatchedMS/1000, 1),
	}
	c.States = c.Threads().Mean
	if c.InQueue = c.Threads().QueuedMS >= minQueuedMS; c.InQueue {
		c.States = c.Threads().WhileQueued
	}
	return c
}

// Check adapts a function that judges an App to a check. topic completes "Cannot see ...".
func Check(pod *budget.Pod, topic string, judge func(App) []report.Result) func(*record.Snapshot) []report.Result {
	return vitals.WithWaits(vitals.OfProcessParts(topic, func(s *record.Snapshot, _ *record.Vitals) []report.Result {
		c := Of(s)
		c.Budget = pod.Of(s)
		return judge(c)
	}))
}

// CheckRate is Check for a single result about a rate, which too short a sample cannot show to be healthy.
func CheckRate(pod *budget.Pod, topic string, judge func(App) report.Result) func(*record.Snapshot) []report.Result {
	return Check(pod, topic, func(c App) []report.Result { return []report.Result{vitals.BriefSample(c.Snapshot, judge(c))} })
}

// Alarm is the status of a fault that delays the app: a warning, or critical if its requests' status is.
func (c App) Alarm() report.Status { return waits.Worse(report.Warning, c.Budget.Status) }

// StatesOf counts one group's threads by state, over the same time as States.
func (c App) StatesOf(g record.ThreadGroup) record.ThreadStates {
	if c.InQueue {
		return g.WhileQueued
	}
	return g.Mean
}

// GroupWithMost finds the group with the most threads in a state.
func (c App) GroupWithMost(count func(record.ThreadStates) float64) record.ThreadGroup {
	if len(c.Threads().Groups) == 0 {
		return record.ThreadGroup{}
	}
	return slices.MaxFunc(c.Threads().Groups, func(a, b record.ThreadGroup) int {
		return cmp.Compare(count(c.StatesOf(a)), count(c.StatesOf(b)))
	})
}

// When says over which time States was counted, to end a sentence.
func (c App) When() string {
	if c.InQueue {
		return "while requests queued"
	}
	return "in " + c.Watched()
}

// Watched is the length of the watch, in words.
func (c App) Watched() string { return vitals.SampledFor(c.Snapshot) }

// MemoryLimit is 0 if there is none, or it was not read.
func (c App) MemoryLimit() int64 {
	return cmp.Or(c.Snapshot.Vitals.Memory, &record.MemoryVitals{}).LimitBytes
}

// Threads is empty if they were not read.
func (c App) Threads() *record.Threads { return cmp.Or(c.Snapshot.Vitals.Threads, &record.Threads{}) }

// UnseenCgroup is the result of a check that needs the app's cgroup, and could not read it.
func (c App) UnseenCgroup(summary string) report.Result {
	why, how := vitals.CgroupAdvice(c.Snapshot, c.Snapshot.Vitals)
	return report.Result{Status: report.Unknown, Summary: summary, Evidence: []string{why}, Fix: how}
}

const (
	// ThrottledShare of the periods makes the wait for a CPU the limit's doing, and not the node's.
	ThrottledShare = 0.1
	// NotableWait is the share of one thread's time that is worth a line.
	NotableWait = 0.25
)

// Throttled reports whether the app waits for a CPU mostly because of its own limit.
func (c App) Throttled() bool {
	return float64(c.CPU.ThrottledPeriods) > ThrottledShare*float64(c.CPU.Periods) ||
		vitals.PodHeldBack(c.CPU) > ThrottledShare*1000*c.Seconds
}

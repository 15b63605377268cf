// Package usage sets the app's use of CPU, memory and disks beside what its requests and threads went through.
package usage

import (
	"cmp"

	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// MostOfAThread is a wait that holds up an app with no requests to judge it by, such as a batch job.
const MostOfAThread = 0.8

// A App is the app's resources, beside what its requests and threads went through.
type App struct {
	waits.Strain
	*record.Resources
	Snapshot *record.Snapshot
	CPU      *record.CPUVitals
	Seconds  float64
}

// Check makes a check of a judge. topic completes "Cannot see ...".
func Check(topic string, judge func(App) []report.Result) func(*record.Snapshot) []report.Result {
	return vitals.WithWaits(vitals.OfProcessParts(topic, func(s *record.Snapshot, v *record.Vitals) []report.Result {
		c := App{
			Strain: waits.StrainOf(s), Resources: cmp.Or(v.Resources, &record.Resources{}), Snapshot: s,
			CPU: cmp.Or(v.CPU, &record.CPUVitals{}), Seconds: max(v.WatchedMS/1000, 1),
		}
		return judge(c)
	}))
}

// CheckRate is for a judge with one result, which a brief sample cannot clear.
func CheckRate(topic string, judge func(App) report.Result) func(*record.Snapshot) []report.Result {
	return Check(topic, func(c App) []report.Result { return []report.Result{vitals.BriefSample(c.Snapshot, judge(c))} })
}

// Alarm is the status of a fault that holds up the app: critical when its requests' is.
func (c App) Alarm() report.Status {
	if c.Status == report.Critical {
		return report.Critical
	}
	return report.Warning
}

// WaitsHere is true when requests suffer, and no peer is seen to be what they wait for.
func (c App) WaitsHere() bool { return c.Suffers && !c.BlamesPeer }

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
	return float64(c.CPU.ThrottledPeriods) > ThrottledShare*float64(c.CPU.Periods) || vitals.PodHeldBack(c.CPU) > ThrottledShare*1000*c.Seconds
}

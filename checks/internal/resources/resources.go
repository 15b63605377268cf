// Package resources judges what the app is short of: a disk's speed or room, memory for its pages,
// the node's CPUs, heap, and processes.
package resources

import (
	"cmp"

	"podtriage/checks/internal/vitals"
	"podtriage/checks/internal/waits"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// mostOfAThread is a wait that holds up an app with no requests to judge it by, such as a batch job.
const mostOfAThread = 0.8

// A scene is the app's resources, beside what its requests and threads went through.
type scene struct {
	waits.Strain
	*record.Resources
	snapshot *record.Snapshot
	cpu      *record.CPUVitals
	seconds  float64
}

// ofResources makes a check of a judge. topic completes "Cannot see ...".
func ofResources(topic string, judge func(scene) []report.Result) func(*record.Snapshot) []report.Result {
	evaluate := vitals.OfProcessParts(topic, func(s *record.Snapshot, v *record.Vitals) []report.Result {
		c := scene{
			Strain: waits.StrainOf(s), Resources: cmp.Or(v.Resources, &record.Resources{}), snapshot: s,
			cpu: cmp.Or(v.CPU, &record.CPUVitals{}), seconds: max(v.WatchedMS/1000, 1),
		}
		var results []report.Result
		for _, result := range judge(c) {
			// An older release recorded too little to clear anything.
			if v.Resources != nil || v.ProcessError != "" || result.Status.AtLeast(report.Warning) {
				results = append(results, result)
			}
		}
		return results
	})
	return func(s *record.Snapshot) []report.Result {
		if v := s.Vitals; v != nil && v.Sockets != nil && v.Waits == nil {
			return nil // an older release made the snapshot
		}
		return evaluate(s)
	}
}

// ofRate is for a judge with one result, which a brief sample cannot clear.
func ofRate(topic string, judge func(scene) report.Result) func(*record.Snapshot) []report.Result {
	return ofResources(topic, func(c scene) []report.Result { return []report.Result{vitals.BriefSample(c.snapshot, judge(c))} })
}

// alarm is the status of a fault that holds up the app: critical when its requests' is.
func (c scene) alarm() report.Status {
	if c.Status == report.Critical {
		return report.Critical
	}
	return report.Warning
}

// waitsHere is true when requests suffer, and no peer is seen to be what they wait for.
func (c scene) waitsHere() bool { return c.Suffers && !c.BlamesPeer }

func (c scene) watched() string { return vitals.SampledFor(c.snapshot) }

func (c scene) memoryLimit() int64 {
	return cmp.Or(c.snapshot.Vitals.Memory, &record.MemoryVitals{}).LimitBytes
}

func (c scene) threads() *record.Threads { return cmp.Or(c.snapshot.Vitals.Threads, &record.Threads{}) }

// unseenCgroup is the result of a check that needs the app's cgroup, and could not read it.
func (c scene) unseenCgroup(summary string) report.Result {
	why, how := vitals.CgroupAdvice(c.snapshot, c.snapshot.Vitals)
	return report.Result{Status: report.Unknown, Summary: summary, Evidence: []string{why}, Fix: how}
}

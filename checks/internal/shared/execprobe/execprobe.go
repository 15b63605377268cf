// Package execprobe works out what the kubelet's exec probes cost, and which cheaper probe can replace one.
package execprobe

import (
	"path"
	"slices"
	"strconv"

	"podtriage/checks/internal/shared/environment"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

const (
	// HeavyCores is the CPU use from which a probe is heavy: 200 ms every 10 s.
	HeavyCores = 0.02
	// HeavyLimitShare of its container's limit also makes a probe heavy.
	HeavyLimitShare = 0.10
	// CheapMs is the CPU time under which a command is never heavy: a small limit is not its fault.
	CheapMs = 50
	// SlowSetupMs is far above the 5 to 20 ms of CPU that runc usually spends before the command.
	// Under 10,000 variables runc 1.1 spends about 200 ms, whatever the command.
	SlowSetupMs = 100
	// ReachedTimeout allows for the runtime's clock starting a little before ours.
	ReachedTimeout = 0.97
	// ShortestTimeoutMs is the default timeout, and the least that a probe can have.
	ShortestTimeoutMs    = 1000
	maxProbeSubjectBytes = 120
)

// Probe is one exec probe, with the medians of its runs.
type Probe struct {
	record.ExecSchedule
	Snapshot *record.Snapshot
	Subject  string
	// WallMs, CPUMs and SetupMs are medians. If Unfinished is set, no run has ended, and they are lower bounds.
	WallMs, CPUMs, SetupMs float64
	Unfinished             bool
	PeakBytes              int64
}

// Subjects names each schedule by its command, and numbers those that would share a name.
// A startup probe that does not run has done its work: it is not judged, and gets none.
func Subjects(s *record.Snapshot) []string {
	if s.ExecProbes == nil {
		return nil
	}
	all := make([]string, len(s.ExecProbes.Schedules))
	seen := map[string]int{}
	for i, schedule := range s.ExecProbes.Schedules {
		if schedule.Spec != nil && schedule.Spec.Kind == "startup" && len(schedule.Runs) == 0 {
			continue
		}
		name := safetext.Clip(schedule.Command, maxProbeSubjectBytes)
		seen[name]++
		all[i] = name
		if seen[name] > 1 {
			all[i] += " #" + strconv.Itoa(seen[name])
		}
	}
	return all
}

// Watched lists the probes that are judged.
func Watched(s *record.Snapshot) []Probe {
	var all []Probe
	for i, subject := range Subjects(s) {
		if subject == "" {
			continue
		}
		p := Probe{ExecSchedule: s.ExecProbes.Schedules[i], Snapshot: s, Subject: subject}
		p.sumUp()
		all = append(all, p)
	}
	return all
}

func (p *Probe) sumUp() {
	ended := p.EndedRuns()
	p.Unfinished = len(ended) > 0 && ended[0].Running
	p.WallMs = MedianOfRuns(ended, RunWallMs)
	p.CPUMs = MedianOfRuns(ended, func(run record.ExecRun) float64 { return run.CPUMs })
	p.SetupMs = MedianOfRuns(ended, func(run record.ExecRun) float64 { return run.SetupCPUMs })
	for _, run := range p.Runs {
		p.PeakBytes = max(p.PeakBytes, run.PeakBytes)
	}
}

// EndedRuns gives the runs that ended, or all runs if none has.
func (p *Probe) EndedRuns() []record.ExecRun {
	if ended := slices.DeleteFunc(slices.Clone(p.Runs), func(run record.ExecRun) bool { return run.Running }); len(ended) > 0 {
		return ended
	}
	return p.Runs
}

// MedianOfRuns takes the lower middle value, so that one bad run of two is not the usual one.
func MedianOfRuns(runs []record.ExecRun, figure func(record.ExecRun) float64) float64 {
	if len(runs) == 0 {
		return 0
	}
	values := make([]float64, len(runs))
	for i, run := range runs {
		values[i] = figure(run)
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// TimeoutMs is the default timeout where the pod's spec is not known.
func (p *Probe) TimeoutMs() float64 {
	if p.Spec == nil {
		return ShortestTimeoutMs
	}
	return max(float64(p.Spec.TimeoutS)*1000, ShortestTimeoutMs)
}

// RunWallMs is the time of a run on the clock.
func RunWallMs(run record.ExecRun) float64 { return run.WallMs }

// RunMs is the CPU time of a run, with the runtime's own work where that is slow.
func (p *Probe) RunMs() float64 {
	if p.SlowSetup() {
		return p.CPUMs + p.SetupMs
	}
	return p.CPUMs
}

// Cores is the probe's mean use of CPU.
func (p *Probe) Cores() float64 { return p.RunMs() / 1000 / p.PeriodS }

// SlowSetup reports whether the runtime spends much CPU before each run.
func (p *Probe) SlowSetup() bool { return p.SetupMs >= SlowSetupMs }

// Heavy reports whether the probe takes much CPU.
func (p *Probe) Heavy() bool {
	overShare := p.CPULimitCores > 0 && p.Cores()/p.CPULimitCores >= HeavyLimitShare
	return p.RunMs() >= CheapMs && (p.Cores() >= HeavyCores || overShare)
}

// Heavy reports whether the probe with this subject takes much CPU, and is not merely frequent.
func Heavy(s *record.Snapshot, subject string) bool {
	return slices.ContainsFunc(Watched(s), func(p Probe) bool { return p.Subject == subject && p.Heavy() })
}

// notableImportMs is the time for importing Service links from which it is worth naming as a cause.
const notableImportMs = 20

// killedWithin times its timeout is how long a killed run can last, even in a throttled pod.
const killedWithin = 1.3

// LinkImportMs is the time that the probe's shell spends importing Service links, by podtriage's timing of a shell
// of that name. It is 0 unless the probe's own CPU time agrees, as its shell may be another build.
func (p *Probe) LinkImportMs() float64 {
	if p.Snapshot.Exec == nil || p.Shell == "" {
		return 0
	}
	var added float64
	for _, origin := range []record.Origin{record.OriginSelf, record.OriginFile, record.OriginApp} { // the best last
		for _, t := range p.Snapshot.Exec.Timings {
			if t.Origin == origin && t.Workload == record.WorkloadShell && environment.WasTimed(t.Full) &&
				environment.WasTimed(t.WithoutLinks) && path.Base(t.Program) == p.Shell {
				added = environment.StartCost(t.Full) - environment.StartCost(t.WithoutLinks)
			}
		}
	}
	// Under a CPU limit the timeout kills the shell before it has done all its work. With no pod
	// file, only a run that ends at the default timeout looks killed.
	atTimeout := p.WallMs >= ReachedTimeout*p.TimeoutMs() && (p.Spec != nil || p.WallMs < killedWithin*p.TimeoutMs())
	killed := atTimeout && p.CPUMs >= notableImportMs
	switch {
	case added < notableImportMs:
		return 0
	case killed:
		return added
	case p.CPUMs < added/2:
		return 0
	}
	return min(added, p.CPUMs)
}

// SlowedByEnvironment reports whether a large environment makes most of the cost of the probe with this subject.
func SlowedByEnvironment(s *record.Snapshot, subject string) bool {
	return slices.ContainsFunc(Watched(s), func(p Probe) bool {
		environmentMs := p.LinkImportMs() + p.RunMs() - p.CPUMs
		return p.Subject == subject && environmentMs > 0 && 2*environmentMs >= p.RunMs()
	})
}

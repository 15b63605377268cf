// Package execprobes judges the kubelet's exec probes: what they cost, and how near they come to their timeout.
package execprobes

import (
	"fmt"
	"slices"
	"strconv"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

const (
	// fastProbeS is the period below which the node's cost alone is over 0.7% of a core for each pod.
	fastProbeS = 5
	// A probe is heavy from heavyProbeCores, 200 ms of CPU every 10 s, or from heavyLimitShare of
	// its container's limit. A command under cheapProbeMs is never heavy: a small limit is not its fault.
	heavyProbeCores = 0.02
	heavyLimitShare = 0.10
	cheapProbeMs    = 50
	// slowSetupMs is far above the 5 to 20 ms of CPU that runc usually spends before the command.
	// Under 10,000 variables runc 1.1 spends about 200 ms, whatever the command.
	slowSetupMs = 100

	// A probe that usually needs half of its timeout, or once needed most of it, fails when the node gets busy.
	nearTimeoutUsually = 0.5
	nearTimeoutOnce    = 0.8
	// reachedTimeout allows for the runtime's clock starting a little before ours.
	reachedTimeout = 0.97
	// alwaysTimingOut is the runs that the plugin's watch is sure to hold.
	alwaysTimingOut = 2
	// shortestTimeoutMs is the default timeout, and the least that a probe can have.
	shortestTimeoutMs = 1000

	// A watch that found nothing says little below the default period of 10 s. It rules exec
	// probes out from thoroughWatchS, the longest period in common use.
	tooShortWatchS = 9
	thoroughWatchS = 30

	// A process that ends between two looks is too short to be a heavy probe, and a fast one is caught
	// on its return. That no longer holds when there are many of them, or the looks were far apart.
	fewUnseenPerS     = 2
	littlePausedShare = 0.05

	maxProbeSubjectBytes = 120
	// maxProbeNameBytes leaves room for the figures in a summary.
	maxProbeNameBytes = 48
)

// watchedProbe is a schedule with its summed-up runs.
type watchedProbe struct {
	record.ExecSchedule
	s       *record.Snapshot
	subject string
	// wallMs, cpuMs and setupMs are medians. With unfinished, no run has ended, and they are lower bounds.
	wallMs, cpuMs, setupMs float64
	unfinished             bool
	peakBytes              int64
}

// subjects names each schedule by its command, and numbers those that would share a name.
// A startup probe that does not run has done its work: it is not judged, and gets none.
func subjects(s *record.Snapshot) []string {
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

func watchedProbes(s *record.Snapshot) []watchedProbe {
	var all []watchedProbe
	for i, subject := range subjects(s) {
		if subject == "" {
			continue
		}
		p := watchedProbe{ExecSchedule: s.ExecProbes.Schedules[i], s: s, subject: subject}
		p.sumUp()
		all = append(all, p)
	}
	return all
}

func (p *watchedProbe) sumUp() {
	ended := p.endedRuns()
	p.unfinished = len(ended) > 0 && ended[0].Running
	p.wallMs = medianOfRuns(ended, runWallMs)
	p.cpuMs = medianOfRuns(ended, func(run record.ExecRun) float64 { return run.CPUMs })
	p.setupMs = medianOfRuns(ended, func(run record.ExecRun) float64 { return run.SetupCPUMs })
	for _, run := range p.Runs {
		p.peakBytes = max(p.peakBytes, run.PeakBytes)
	}
}

// endedRuns are all the runs if none has ended.
func (p *watchedProbe) endedRuns() []record.ExecRun {
	if ended := slices.DeleteFunc(slices.Clone(p.Runs), func(run record.ExecRun) bool { return run.Running }); len(ended) > 0 {
		return ended
	}
	return p.Runs
}

// medianOfRuns takes the lower middle value, so that one bad run of two is not the usual one.
func medianOfRuns(runs []record.ExecRun, figure func(record.ExecRun) float64) float64 {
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

func (p *watchedProbe) figures() report.Figures {
	figures := report.Figures{"runs": float64(p.RunCount)}
	if p.PeriodS > 0 {
		figures["period_s"] = p.PeriodS
	}
	if p.measured() {
		figures["wall_ms"] = p.wallMs
		figures["cpu_ms"] = p.cpuMs
	}
	return figures
}

// name starts a sentence.
func (p *watchedProbe) name() string {
	switch {
	case p.Spec != nil:
		return fmt.Sprintf("The %s probe of %s", p.Spec.Kind, p.Container)
	case !p.measured():
		return "A command"
	case p.PeriodS == 0:
		return "`" + safetext.Clip(p.Command, maxProbeNameBytes) + "`"
	}
	return "The probe `" + safetext.Clip(p.Command, maxProbeNameBytes) + "`"
}

// commandEvidence gives the command where the name does not.
func (p *watchedProbe) commandEvidence() []string {
	if p.Spec == nil && len(p.Command) <= maxProbeNameBytes {
		return nil
	}
	return []string{"It runs: " + p.Command}
}

// cost ends a sentence. verb is "takes" or "took".
func (p *watchedProbe) cost(verb string) string {
	switch {
	case !p.measured():
		return "ended between two samples"
	case p.unfinished:
		verb += " at least"
	}
	return fmt.Sprintf("%s %s, with %s of CPU", verb, probeMillis(p.wallMs), probeMillis(p.cpuMs))
}

// measured is false when only the runtime's setup of each run was seen, and never its command.
func (p *watchedProbe) measured() bool { return len(p.Runs) > 0 && p.Command != "[unknown]" }

// probeMillis claims no more than sampling can tell.
func probeMillis(ms float64) string {
	if ms < 1 {
		return "under 1 ms"
	}
	return human.Millis(ms)
}

func probeSeconds(s float64) string { return strconv.FormatFloat(s, 'f', -1, 64) + " s" }

package kubelet

import (
	"fmt"
	"strconv"

	"podtriage/checks/internal/shared/execprobe"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

const (
	// fastProbeS is the period below which the node's cost alone is over 0.7% of a core for each pod.
	fastProbeS = 5

	// A probe that usually needs half of its timeout, or once needed most of it, fails when the node gets busy.
	nearTimeoutUsually = 0.5
	nearTimeoutOnce    = 0.8
	// alwaysTimingOut is the fewest runs that must all time out for a critical result. The plugin's watch always sees
	// that many.
	alwaysTimingOut = 2

	// A watch that found nothing says little below the default period of 10 s. It rules exec
	// probes out from thoroughWatchS, the longest period in common use.
	tooShortWatchS = 9
	thoroughWatchS = 30

	// A process that ends between two looks is too short to be a heavy probe, and a fast one is caught
	// on its return. That no longer holds when there are many of them, or the looks were far apart.
	fewUnseenPerS  = 2
	maxPausedShare = 0.05

	// maxProbeNameBytes leaves room for the figures in a summary.
	maxProbeNameBytes = 48
)

func (p *watchedProbe) figures() report.Figures {
	figures := report.Figures{"runs": float64(p.RunCount)}
	if p.PeriodS > 0 {
		figures["period_s"] = p.PeriodS
	}
	if p.measured() {
		figures["wall_ms"] = p.WallMs
		figures["cpu_ms"] = p.CPUMs
	}
	return figures
}

// name names the probe at the start of a sentence.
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

// cost describes the time and CPU of a run, to end a sentence. verb is "takes" or "took".
func (p *watchedProbe) cost(verb string) string {
	switch {
	case !p.measured():
		return "ended between two samples"
	case p.Unfinished:
		verb += " at least"
	}
	return fmt.Sprintf("%s %s, with %s of CPU", verb, probeMillis(p.WallMs), probeMillis(p.CPUMs))
}

// measured is false when only the runtime's setup of each run was seen, and never its command.
func (p *watchedProbe) measured() bool { return len(p.Runs) > 0 && p.Command != "[unknown]" }

// probeMillis writes a time no finer than the sampling can measure.
func probeMillis(ms float64) string {
	if ms < 1 {
		return "under 1 ms"
	}
	return human.Millis(ms)
}

func probeSeconds(s float64) string { return strconv.FormatFloat(s, 'f', -1, 64) + " s" }

// watchedProbe is an exec probe that is being judged.
type watchedProbe struct{ execprobe.Probe }

func watchedProbes(s *record.Snapshot) (all []watchedProbe) {
	for _, p := range execprobe.Watched(s) {
		all = append(all, watchedProbe{p})
	}
	return all
}

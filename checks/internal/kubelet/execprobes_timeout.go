package kubelet

import (
	"fmt"
	"math"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/execprobe"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

func evaluateProbeTimeouts(s *record.Snapshot) []report.Result {
	var results []report.Result
	for _, p := range watchedProbes(s) {
		if p.PeriodS == 0 || !p.measured() {
			continue
		}
		result := p.judgeTimeout()
		if result.Status == report.OK && (p.Unfinished || p.Spec == nil && !s.Request.Named(record.SensorExecProbes)) {
			continue
		}
		results = append(results, result)
	}
	return results
}

// ownWallMs is the part of a run that podtriage cannot have caused by using up the pod's CPU limit.
func (p *watchedProbe) ownWallMs(run record.ExecRun) float64 {
	const quotaPeriodMs = 100 // of which one quota is there to spend at once
	needed := run.CPUMs
	if p.CPULimitCores > 0 && p.CPULimitCores < 1 {
		needed = max(needed, run.CPUMs/p.CPULimitCores-quotaPeriodMs)
	}
	return min(run.WallMs, max(run.WallMs-run.PausedMs, needed))
}

// decidedRuns leaves out a run that the end of the watch cut off before its timeout: it neither passed nor failed.
func (p *watchedProbe) decidedRuns() (runs []record.ExecRun) {
	for _, run := range p.Runs {
		if !run.Running || run.WallMs >= execprobe.ReachedTimeout*p.TimeoutMs() {
			runs = append(runs, run)
		}
	}
	return runs
}

// timeoutStatus judges how close the runs came to the timeout, by the given measure, and counts those that reached
// it.
func (p *watchedProbe) timeoutStatus(wall func(record.ExecRun) float64) (status report.Status, timedOut int) {
	status = report.OK
	timeout := p.TimeoutMs()
	inRow := 0
	if execprobe.MedianOfRuns(p.EndedRuns(), wall) >= nearTimeoutUsually*timeout ||
		slices.ContainsFunc(p.Runs, func(run record.ExecRun) bool { return wall(run) >= nearTimeoutOnce*timeout }) {
		status = report.Warning
	}
	decided := p.decidedRuns()
	for _, run := range decided {
		if wall(run) < execprobe.ReachedTimeout*timeout {
			inRow = 0
			continue
		}
		timedOut++
		inRow++
		if p.Spec != nil && inRow >= p.Spec.FailureThreshold {
			status = report.Critical
		}
	}
	// A watch may be too short for the threshold. A startup probe is meant to fail for a while.
	if p.Spec != nil && p.Spec.Kind != "startup" && timedOut >= alwaysTimingOut && timedOut == len(decided) {
		status = report.Critical
	}
	return status, timedOut
}

func (p *watchedProbe) judgeTimeout() report.Result {
	longest := 0.0
	for _, run := range p.Runs {
		longest = max(longest, run.WallMs)
	}
	onClock, timedOut := p.timeoutStatus(execprobe.RunWallMs)
	result := report.Result{Subject: p.Subject, Figures: p.figures()}
	result.Figures["max_wall_ms"] = longest
	result.Status, _ = p.timeoutStatus(p.ownWallMs)
	took := fmt.Sprintf("%s takes %s, at most %s", p.name(), probeMillis(p.WallMs), probeMillis(longest))
	if probeMillis(p.WallMs) == probeMillis(longest) {
		took = p.name() + " takes " + probeMillis(longest)
	}
	if onClock != report.OK {
		result.Evidence = slices.Concat(p.commandEvidence(), p.shellEvidence(), p.waitEvidence())
	}
	if p.Spec == nil {
		result.Summary = took + "; no timeout is under 1 s"
		if onClock != report.OK {
			result.Status = report.Unknown
			result.Summary = took + "; its timeout is not known, and the default is 1 s"
			result.Fix = advice.Step(p.Snapshot, "Judge it against its real timeout", specWatch())
		}
		return result
	}
	result.Figures["timeout_s"] = float64(p.Spec.TimeoutS)
	result.Figures["timed_out"] = float64(timedOut)
	result.Summary = fmt.Sprintf("%s; its timeout is %d s", took, p.Spec.TimeoutS)
	if timedOut > 0 {
		result.Summary = fmt.Sprintf("%s reached its %d s timeout in %d of %s",
			p.name(), p.Spec.TimeoutS, timedOut, human.Plural(len(p.decidedRuns()), "run"))
	}
	if result.Status == report.Critical && p.mayBeUnenforced() {
		result.Status = report.Warning
	}
	switch {
	case result.Status != report.OK:
		result.Evidence = append(result.Evidence, p.consequence())
		result.Fix = p.timeoutFix(longest, timedOut > 0)
	case onClock != report.OK:
		result.Status = report.Unknown
		result.Summary += ", but the whole pod was held up meanwhile"
		result.Fix = advice.Step(p.Snapshot,
			"podtriage shares the pod's CPU limit, and may be the cause. See whether the probe fails without it",
			advice.FailedProbes())
	}
	return result
}

// waitEvidence says where the time goes.
func (p *watchedProbe) waitEvidence() []string {
	pausedMs := execprobe.MedianOfRuns(p.EndedRuns(), func(run record.ExecRun) float64 { return run.PausedMs })
	text := fmt.Sprintf("A run uses %s of CPU", probeMillis(p.CPUMs))
	switch {
	case p.CPULimitCores > 0 && p.CPULimitCores < 1 && p.CPUMs/p.CPULimitCores > p.WallMs/2:
		text += fmt.Sprintf(", which the container's %.0fm limit stretches out", p.CPULimitCores*1000)
	case pausedMs > p.WallMs/2:
		text += "; for most of the rest podtriage was held up too, as by the pod's CPU limit"
	case p.CPUMs < p.WallMs/2:
		text += ", and waits for the rest of its time"
	}
	return []string{text + "."}
}

func (p *watchedProbe) consequence() string {
	effect := "the container is restarted"
	if p.Spec.Kind == "readiness" {
		effect = "the pod is taken out of its Services"
	}
	consequence := fmt.Sprintf("%s in a row, %s.", human.Plural(p.Spec.FailureThreshold, "failure"), effect)
	if p.Snapshot.ExecProbes.OnGKE {
		return "GKE counts an exec probe's timeout as a failure only from version 1.35. There, after " + consequence
	}
	return "After " + consequence
}

// mayBeUnenforced reports whether the kubelet may ignore the timeout. GKE does before 1.35, and a pod cannot read
// the version.
func (p *watchedProbe) mayBeUnenforced() bool {
	container := advice.StateOf(p.Snapshot, p.Container)
	harmed := container != nil && (!container.Ready || p.Spec.Kind != "readiness" && container.Restarts > 0)
	return p.Snapshot.ExecProbes.OnGKE && !harmed
}

func (p *watchedProbe) timeoutFix(longestMs float64, cutShort bool) string {
	const margin = 3
	fix := p.linksFix() + "Make the check quicker, or give it more time:"
	timeoutS := int(math.Ceil(margin*longestMs/1000 - 0.1))
	fix += advice.YAML(p.patch(advice.Int("timeoutSeconds", timeoutS)))
	if cutShort {
		fix += "\nA run may have been killed at the timeout, and need more than that: watch again afterwards."
	}
	return fix
}

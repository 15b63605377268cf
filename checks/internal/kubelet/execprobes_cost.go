package kubelet

import (
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/execprobe"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/method"
	"podtriage/probes/record"
)

// suggestedPeriodS is the period to suggest for a command that has to stay.
const suggestedPeriodS = 30

func evaluateExecProbes(s *record.Snapshot) []report.Result {
	switch {
	case s.ExecProbes == nil:
		return nil
	case s.ExecProbes.Blind != "":
		return resultsWithoutAccess(s)
	}
	var findings []finding
	for _, p := range watchedProbes(s) {
		findings = append(findings, p.judgeCost())
	}
	if len(findings) == 0 {
		findings = []finding{noExecProbe(s)}
	}
	// What holds for the whole watch is said once, where it is read first.
	slices.SortStableFunc(findings, func(a, b finding) int { return a.Status.Compare(b.Status) })
	first := &findings[0]
	first.Evidence = append(first.Evidence, watchCoverage(s, first.advisesLongerWatch)...)

	var results []report.Result
	for _, f := range findings {
		f.Figures["watched_s"] = s.ExecProbes.WatchedS
		results = append(results, f.Result)
	}
	return results
}

// finding is a result, and whether its Fix already advises a longer watch.
type finding struct {
	report.Result
	advisesLongerWatch bool
}

func (f *finding) adviseLongerWatch(s *record.Snapshot) {
	f.Fix = advice.Step(s, "Watch for longer", longerWatch(s))
	f.advisesLongerWatch = true
}

func (p *watchedProbe) judgeCost() finding {
	result := finding{
		Result: report.Result{Subject: p.Subject, Status: report.Unknown, Figures: p.figures(), Evidence: p.commandEvidence()},
	}
	if p.PeakBytes > 0 {
		result.Figures["peak_bytes"] = float64(p.PeakBytes)
	}
	switch {
	case p.PeriodS == 0:
		p.describeWithoutPeriod(&result)
	case len(p.Runs) == 0:
		p.describeUnseen(&result)
	default:
		p.describeSchedule(&result)
	}
	return result
}

func (p *watchedProbe) describeWithoutPeriod(result *finding) {
	times := "once"
	if p.RunCount != 1 {
		times = human.Plural(p.RunCount, "time")
	}
	result.Summary = fmt.Sprintf("%s ran %s in %s and %s; no period is known", p.name(), times, watchedFor(p.Snapshot), p.cost("took"))
	result.Evidence = append(result.Evidence,
		"It is an exec probe or someone's kubectl exec. A period needs three evenly spaced runs, or the pod's spec.")
	result.Evidence = append(result.Evidence, p.runEvidence()...)
	result.adviseLongerWatch(p.Snapshot)
	// A longer watch is enough for the usual period, and has been tried if the user asked for this one.
	if p.Snapshot.Place.InPod && !p.Snapshot.ExecProbes.HasPodFile && p.Snapshot.Request.Named(record.SensorExecProbes) {
		result.Fix += advice.Step(p.Snapshot, "\nOr give the pod's spec", specWatch())
	}
}

func (p *watchedProbe) describeUnseen(result *finding) {
	result.Summary = fmt.Sprintf("%s, due every %s, was not seen in %s", p.name(), probeSeconds(p.PeriodS), watchedFor(p.Snapshot))
	result.Evidence = append(result.Evidence, p.nodeEstimate(result))
	switch state := advice.StateOf(p.Snapshot, p.Container); {
	case state != nil && !state.Running:
		result.Fix = advice.StoppedAppFix(p.Snapshot, state)
	case p.Spec != nil && p.Spec.OutOfSight:
		result.Summary = fmt.Sprintf("%s, due every %s, runs in a container that cannot be seen from here",
			p.name(), probeSeconds(p.PeriodS))
		result.Fix = advice.Step(p.Snapshot, "Watch that container", specWatch().In(advice.Container{Name: p.Container}))
	case p.delayed():
		result.Status = report.Info
		result.Summary = fmt.Sprintf("%s was not due yet: %d s of its initial delay were left", p.name(), p.Spec.DelayLeftS)
	case p.rare():
		result.Status = report.Info
		result.Notable = true
		result.Summary = fmt.Sprintf("%s runs only every %s, and was not waited for", p.name(), probeSeconds(p.PeriodS))
		result.Fix = advice.Step(p.Snapshot, "To wait for it", oneRunWatch(p.Spec))
		result.advisesLongerWatch = true
	case p.Snapshot.ExecProbes.WatchedS > 2*p.PeriodS:
		result.Fix = advice.Step(p.Snapshot,
			"It may be waiting for a startup probe or its initial delay, or the pod file may be out of date. Try the live spec",
			specWatch())
	default:
		result.adviseLongerWatch(p.Snapshot)
	}
}

// delayed reports whether the probe's initial delay may have kept its first run out of the watch.
func (p *watchedProbe) delayed() bool {
	return p.Spec != nil && p.Spec.DelayLeftS > 0 && float64(p.Spec.DelayLeftS+p.Spec.PeriodS+1) > p.Snapshot.ExecProbes.WatchedS
}

// rare reports whether the period is longer than a default run, which therefore may not see the probe.
func (p *watchedProbe) rare() bool {
	longPeriod := p.PeriodS > max(method.OrdinaryProbePeriod.Seconds(), p.Snapshot.ExecProbes.PlannedS-1)
	return p.Spec != nil && longPeriod && !p.Snapshot.Request.Named(record.SensorExecProbes)
}

func (p *watchedProbe) describeSchedule(result *finding) {
	result.Status = report.Info
	result.Summary = fmt.Sprintf("%s runs every %s and %s", p.name(), probeSeconds(p.PeriodS), p.cost("takes"))
	spender := "the command uses"
	if p.SlowSetup() {
		spender = "with its setup it uses"
		result.Summary += ", after " + human.Millis(p.SetupMs) + " of setup"
	}
	cores := p.Cores()
	load := fmt.Sprintf("%s in %s; %s %s of a core", human.Plural(p.RunCount, "run"), watchedFor(p.Snapshot), spender, human.Percent(cores))
	if p.CPULimitCores > 0 {
		share := cores / p.CPULimitCores
		result.Figures["cpu_limit_share"] = share
		load += fmt.Sprintf(", or %s of the container's %.0fm limit", human.Percent(share), p.CPULimitCores*1000)
	}
	if p.PeakBytes > 0 {
		load += ", and up to " + human.Bytes(p.PeakBytes)
	}
	if !p.measured() {
		load = human.Plural(p.RunCount, "run") + " in " + watchedFor(p.Snapshot)
		delete(result.Figures, "cpu_limit_share")
	}
	result.Evidence = slices.Concat(result.Evidence, []string{load + "."}, p.runEvidence(),
		[]string{p.nodeEstimate(result)}, p.specEvidence())

	// A startup probe is meant to be frequent, and ends.
	fast := p.PeriodS < fastProbeS && (p.Spec == nil || p.Spec.Kind != "startup")
	switch {
	case p.Heavy():
		result.Status = report.Warning
		result.Summary += ": a heavy probe"
	case fast:
		result.Status = report.Warning
		result.Summary += ": too often for an exec probe"
	case p.Spec == nil:
		return
	}
	result.Fix = p.linksFix() + p.cheaperProbeFix(result.Status)
}

// runEvidence is what the runs show besides their cost.
func (p *watchedProbe) runEvidence() []string {
	evidence := p.shellEvidence()
	if p.SlowSetup() {
		evidence = append(evidence, fmt.Sprintf("Before the command, the runtime spends %s of the container's CPU on each run. "+
			"Thousands of environment variables do that; podtriage env counts them.", human.Millis(p.SetupMs)))
	}
	left := 0
	for _, run := range p.Runs {
		left += run.LeftBehind
	}
	if left > 0 {
		evidence = append(evidence, fmt.Sprintf("It left %s behind; unless process 1 reaps them, they stay as zombies.",
			human.Plural(left, "process")))
	}
	return evidence
}

func (p *watchedProbe) specEvidence() []string {
	switch {
	case p.Spec == nil && p.Snapshot.ExecProbes.HasPodFile:
		return []string{"The pod file has no such probe: the file is out of date, or something else runs this."}
	case p.Spec != nil && p.PeriodS != float64(p.Spec.PeriodS) && p.WallMs/1000 > float64(p.Spec.PeriodS)*nearTimeoutOnce:
		return []string{fmt.Sprintf("A run outlasts the period of %d s, so the next one starts at once.", p.Spec.PeriodS)}
	case p.Spec != nil && p.PeriodS != float64(p.Spec.PeriodS):
		return []string{fmt.Sprintf("The pod file says every %d s; it may be out of date.", p.Spec.PeriodS)}
	}
	return nil
}

func (p *watchedProbe) nodeEstimate(result *finding) string {
	const podsOnNode = 50
	perMs := 1 / p.PeriodS / 1000
	result.Figures["estimated_node_cores"] = execprobe.ExecProbeNodeMs * perMs
	text := fmt.Sprintf("Estimate, not measured here: at an assumed %d ms a run outside the pod, "+
		"starting it costs the node %s of a core (%.2f cores for %d such pods); an HTTP probe, %s.",
		execprobe.ExecProbeNodeMs, human.Percent(execprobe.ExecProbeNodeMs*perMs),
		podsOnNode*execprobe.ExecProbeNodeMs*perMs, podsOnNode, human.Percent(execprobe.HTTPProbeNodeMs*perMs))
	if p.SetupMs >= 1 && !p.SlowSetup() {
		text += fmt.Sprintf(" Of a run's start, %s of CPU showed inside the pod.", human.Millis(p.SetupMs))
	}
	return text
}

// failingCheck gives the ID of a check that finds the probe failing or about to, or "".
func (p *watchedProbe) failingCheck() string {
	if p.measured() && p.judgeTimeout().Status.AtLeast(report.Warning) {
		return id.ProbesTimeout
	}
	container := advice.StateOf(p.Snapshot, p.Container)
	unready := container != nil && container.Running && !container.Ready
	if unready && p.Spec != nil && p.Spec.Kind == "readiness" {
		return id.AppState
	}
	return ""
}

// patch puts a change into this probe.
func (p *watchedProbe) patch(change advice.Field) advice.Field {
	if p.Spec == nil {
		return advice.Object("livenessProbe", change).Commented("or readinessProbe")
	}
	return advice.Object(p.Spec.Kind+"Probe", change)
}

// cheaperProbeFix suggests an equivalent probe that starts no process or, if there is none, a longer period.
func (p *watchedProbe) cheaperProbeFix(status report.Status) string {
	var fix string
	if status == report.Info {
		if check := p.failingCheck(); check != "" {
			return "Its cost is not the trouble: see " + check + "."
		}
		fix = "Its cost needs no change, unless a node has many such pods. "
	}
	if p.Spec != nil {
		if handler, equal := execprobe.HandlerFor(p.Command, p.Spec.Port); equal {
			return fix + "Replace exec with a probe that starts no process:" +
				advice.YAML(p.patch(handler.Field().Inline())) + "\n" + execprobe.HandlerCaveat
		}
	}
	fix += "Have the kubelet call an HTTP or gRPC health endpoint on the pod's IP that makes the same check, which starts no process."
	if status != report.Info && p.PeriodS < suggestedPeriodS {
		fix += " If the command has to stay, run it less often:" +
			advice.YAML(p.patch(advice.Int("periodSeconds", suggestedPeriodS))) + "\n" + execprobe.PeriodCaveat
	}
	return fix
}

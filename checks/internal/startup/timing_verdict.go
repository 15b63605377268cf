package startup

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/environment"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// An environment under both of these is too small to slow a start: any difference is noise.
	blameFromVariables = 200
	blameFromBytes     = 64 << 10
	// slowShellMs is the CPU of a shell that is slow whatever its environment.
	slowShellMs = 100
)

// timedStart is the timing of one program under one environment, with its thresholds.
type timedStart struct {
	record.ExecTiming
	s      *record.Snapshot
	size   record.EnvSize
	levels cpuThresholds
	shell  bool
}

func newTimedStart(s *record.Snapshot, timing record.ExecTiming) timedStart {
	c := timedStart{ExecTiming: timing, s: s, levels: execveThresholds(), shell: timing.Workload == record.WorkloadShell}
	if c.shell {
		c.levels = shellThresholds()
	}
	for _, env := range s.Exec.Environments {
		if env.Origin == timing.Origin {
			c.size = env.EnvSize
		}
	}
	return c
}

func (c timedStart) judge() report.Result {
	result := report.Result{Subject: subjectOf(c.ExecTiming), Status: report.Unknown, Figures: c.figures()}
	switch status := c.status(); {
	case c.Full.TooBig:
		result.Status = report.Critical
		blameEnvironment(&result, c.size.LinkVariables > 0 && !c.WithoutLinks.TooBig)
		result.Summary = fmt.Sprintf(`%s fails with "argument list too long" %s`, c.name(), c.setting())
		result.Evidence = []string{c.sizeEvidence()}
	case c.Full.Failure != "":
		result.Summary = fmt.Sprintf("%s could not be timed: %s", c.name(), c.Full.Failure)
		result.Unexamined = c.s.Request.Named(record.SensorExec)
		result.Fix = "podtriage must be allowed to start processes, and --shell must name a working shell."
	case !environment.WasTimed(c.Full) || (c.Full.LowerBound && !status.AtLeast(report.Warning)):
		result.Summary = fmt.Sprintf("%s was not timed to its end %s: the time or CPU budget ran out", c.name(), c.setting())
		result.Fix = c.budgetFix()
	default:
		result.Status = status
		c.describe(&result)
	}
	return result
}

func (c timedStart) status() report.Status {
	added := c.addedBy(c.Full)
	if c.tooSmallToBlame() {
		added = 0
	}
	switch {
	case added >= c.levels.critical && (!c.shell || !c.appLacksShell()):
		return report.Critical
	case added >= c.levels.warning || c.slowWithMinimalEnvironment():
		return report.Warning
	case added >= c.levels.info:
		return report.Info
	}
	return report.OK
}

func (c timedStart) tooSmallToBlame() bool {
	return c.size.Variables < blameFromVariables && c.size.Bytes < blameFromBytes
}

func (c timedStart) addedBy(times record.StartTimes) float64 {
	return environment.StartCost(times) - environment.StartCost(c.Minimal)
}

func (c timedStart) slowWithMinimalEnvironment() bool {
	return c.shell && environment.StartCost(c.Minimal) >= slowShellMs
}

func (c timedStart) appLacksShell() bool {
	return c.Origin != record.OriginFile && c.s.App != nil && c.s.App.NoShell
}

// blame says whether turning links off would help, and whether the other variables are a burden too.
func (c timedStart) blame() (links, others bool) {
	if !environment.WasTimed(c.WithoutLinks) || c.WithoutLinks.LowerBound {
		otherVariables := c.size.Variables - c.size.LinkVariables
		return c.size.LinkVariables >= environment.VariablesInfo, otherVariables >= environment.VariablesInfo ||
			c.size.LinkVariables < environment.VariablesInfo
	}
	remains := c.addedBy(c.WithoutLinks)
	links = c.size.LinkVariables >= blameFromVariables/2 && remains <= 0.75*c.addedBy(c.Full)
	return links, !links || remains >= c.levels.warning
}

func (c timedStart) describe(result *report.Result) {
	links, others := c.blame()
	comparison := "with a minimal environment, " + c.time(c.Minimal)
	if links && environment.WasTimed(c.WithoutLinks) {
		comparison = "without Service links, " + c.time(c.WithoutLinks)
	}
	verb := " "
	if c.shell {
		verb = " to start "
	}
	result.Summary = fmt.Sprintf("%s takes %s%s%s", c.name(), c.time(c.Full), verb, c.setting())
	// Between two small environments the difference is noise.
	if result.Status != report.OK || !c.tooSmallToBlame() {
		result.Summary += "; " + comparison
	}
	result.Evidence = append([]string{c.sizeEvidence(), c.sampleEvidence()}, c.shellEvidence(result.Status)...)
	switch {
	case result.Status == report.OK:
	case c.slowWithMinimalEnvironment() && c.addedBy(c.Full) < environment.StartCost(c.Minimal):
		result.Cause = report.CauseSlowShell
		result.Fix = "The environment is not the cause: this shell is slow without one. Use a lighter shell."
	case links && others:
		result.Fix = environment.LinksOffFix + " The other variables are a burden too. " + ownVariablesFix
	default:
		blameEnvironment(result, links)
	}
}

func (c timedStart) name() string {
	if c.shell {
		return c.Program
	}
	return "execve"
}

func (c timedStart) setting() string {
	switch c.Origin {
	case record.OriginApp:
		return "with the app's environment"
	case record.OriginFile:
		return "with the saved environment"
	}
	return "here"
}

// waited reports whether most of the wall time was spent waiting for a CPU. The CPU time is then quoted instead.
func (c timedStart) waited() bool {
	const slackMs = 2
	return c.Full.WallMs > 1.5*c.Full.CPUMs+slackMs
}

func (c timedStart) time(times record.StartTimes) string {
	text := human.Millis(times.WallMs)
	if c.waited() {
		text = human.Millis(times.CPUMs) + " of CPU"
	}
	switch {
	case !environment.WasTimed(times):
		return "not timed"
	case times.LowerBound:
		return "at least " + text
	}
	return text
}

func (c timedStart) sizeEvidence() string {
	text := fmt.Sprintf("%s has %s (%s)",
		whoseEnvironment(c.s, c.Origin), human.Plural(c.size.Variables, "variable"), human.Bytes(c.size.Bytes))
	if c.size.Services > 0 {
		text += fmt.Sprintf("; %s of them link %s", human.Count(c.size.LinkVariables), human.Plural(c.size.Services, "Service"))
	}
	if c.Origin != record.OriginSelf {
		return text + ". podtriage timed a made-up environment of that size."
	}
	if app := c.s.App; app != nil && c.s.Exec.AppObstacle == "" && !c.timedOrigin(record.OriginApp) {
		return text + ". The app's is as large."
	}
	return text + "."
}

func (c timedStart) timedOrigin(origin record.Origin) bool {
	for _, env := range c.s.Exec.Environments {
		if env.Origin == origin {
			return true
		}
	}
	return false
}

func (c timedStart) sampleEvidence() string {
	var text string
	switch samples := len(c.Full.SamplesMs); {
	case c.Full.LowerBound:
		text = "podtriage stopped it there, to spare the pod's CPU."
	case samples == 1:
		text = fmt.Sprintf("One start, with %s of CPU.", human.Millis(c.Full.CPUMs))
	default:
		text = fmt.Sprintf("Median of %d starts, give or take %s.", samples, human.Millis(c.Full.SpreadMs))
	}
	if c.waited() {
		text += fmt.Sprintf(" On the clock it took %s; the rest was waiting, as under a CPU limit or on a busy node.",
			human.Millis(c.Full.WallMs))
	}
	return text
}

func (c timedStart) shellEvidence(status report.Status) []string {
	if !c.shell {
		return nil
	}
	evidence := c.whoseShell()
	if pipeline := c.sibling(record.WorkloadPipeline); environment.WasTimed(pipeline.Full) &&
		!pipeline.Full.LowerBound && environment.WasTimed(pipeline.Minimal) {
		evidence = append(evidence, fmt.Sprintf("With one pipeline: %s against %s.", c.time(pipeline.Full), c.time(pipeline.Minimal)))
	}
	switch {
	case !status.AtLeast(report.Warning):
	case c.appLacksShell():
		evidence = append(evidence, "This shell is ours. The app's image has none, so only sidecars and debug containers pay this.")
	default:
		evidence = append(evidence, "Every script, shell probe and kubectl exec that starts such a shell pays this.")
	}
	return evidence
}

// whoseShell says, in a pod, whether the timed shell is the app's or the debug container's.
func (c timedStart) whoseShell() []string {
	plugin := c.s.Plugin
	switch {
	case c.File == "" || !advice.InDebugContainer(c.s):
		return nil
	case plugin != nil && plugin.AppImage:
		return []string{"This is the app's own shell: " + c.File + " of its image."}
	}
	return []string{"This is " + c.File + " of the debug container's image, not the app's own shell."}
}

func (c timedStart) sibling(workload record.Workload) record.ExecTiming {
	for _, timing := range c.s.Exec.Timings {
		if timing.Workload == workload && timing.Program == c.Program && timing.Origin == c.Origin {
			return timing
		}
	}
	return record.ExecTiming{}
}

func (c timedStart) budgetFix() string {
	if c.shell {
		return advice.Step(c.s, "Give this shell the whole budget", advice.Here.Run("exec", "--shell", c.Program))
	}
	return advice.Step(c.s, "Try again when the pod has CPU to spare", advice.Here.Run("exec"))
}

// figures leaves out what was not timed, since a zero would read as fast.
func (c timedStart) figures() report.Figures {
	figures := report.Figures{}
	pipeline := record.ExecTiming{}
	if c.shell {
		pipeline = c.sibling(record.WorkloadPipeline)
	}
	add := func(name string, times, piped record.StartTimes) {
		if environment.WasTimed(times) {
			figures[name+"_ms"] = times.WallMs
			figures[name+"_cpu_ms"] = times.CPUMs
		}
		if environment.WasTimed(piped) && !piped.LowerBound {
			figures["pipeline_"+name+"_ms"] = piped.WallMs
		}
	}
	add("full", c.Full, pipeline.Full)
	add("without_links", c.WithoutLinks, pipeline.WithoutLinks)
	add("minimal", c.Minimal, pipeline.Minimal)
	if environment.WasTimed(c.Full) {
		figures["full_spread_ms"] = c.Full.SpreadMs
		figures["samples"] = float64(len(c.Full.SamplesMs))
	}
	if c.Full.LowerBound {
		figures["lower_bound"] = 1
	}
	return figures
}

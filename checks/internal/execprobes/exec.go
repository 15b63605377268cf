package execprobes

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/state"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// calmProbeS is the period to suggest for a command that has to stay.
const calmProbeS = 30

func evaluateExecProbes(s *record.Snapshot) []report.Result {
	switch {
	case s.Watch == nil:
		return nil
	case s.Watch.Blind != "":
		return blindWatchResults(s)
	}
	var results []report.Result
	for _, p := range watchedProbes(s) {
		results = append(results, p.judgeCost())
	}
	if len(results) == 0 {
		results = []report.Result{noExecProbeResult(s)}
	}
	// What holds for the whole watch is said once, where it is read first.
	slices.SortStableFunc(results, func(a, b report.Result) int { return a.Status.Compare(b.Status) })
	results[0].Evidence = append(results[0].Evidence, watchCoverage(s, results[0].Fix)...)
	for _, result := range results {
		result.Figures["watched_s"] = s.Watch.WatchedS
	}
	return results
}

func (p *watchedProbe) judgeCost() report.Result {
	result := report.Result{Subject: p.subject, Status: report.Unknown, Figures: p.figures(), Evidence: p.commandEvidence()}
	if p.peakBytes > 0 {
		result.Figures["peak_bytes"] = float64(p.peakBytes)
	}
	switch {
	case p.PeriodS == 0:
		p.describeStray(&result)
	case len(p.Runs) == 0:
		p.describeUnseen(&result)
	default:
		p.describeSchedule(&result)
	}
	return result
}

func (p *watchedProbe) describeStray(result *report.Result) {
	times := "once"
	if p.RunCount != 1 {
		times = human.Plural(p.RunCount, "time")
	}
	result.Summary = fmt.Sprintf("%s ran %s in %s and %s; no period is known", p.name(), times, watchedFor(p.s), p.cost("took"))
	result.Evidence = append(result.Evidence, "It is an exec probe or someone's kubectl exec. A period needs three evenly spaced runs, or the pod's spec.")
	result.Evidence = append(result.Evidence, p.runEvidence()...)
	result.Fix = "Watch for longer:" + advice.CommandLine(longerWatchCommand(p.s))
	// A longer watch is enough for the usual period, and has been tried if the user asked for this one.
	if p.s.Place.InPod && !p.s.Watch.HasPodFile && p.s.Request.Named(record.ProbeWatch) {
		result.Fix += "\nOr give the pod's spec:" + advice.CommandLine(specWatchCommand(p.s))
	}
}

func (p *watchedProbe) describeUnseen(result *report.Result) {
	result.Summary = fmt.Sprintf("%s, due every %s, was not seen in %s", p.name(), probeSeconds(p.PeriodS), watchedFor(p.s))
	result.Evidence = append(result.Evidence, p.nodeEstimate(result))
	switch state := advice.StateOf(p.s, p.Container); {
	case state != nil && !state.Running:
		result.Fix = advice.StoppedAppFix(p.s, state)
	case p.Spec != nil && p.Spec.OutOfSight:
		result.Summary = fmt.Sprintf("%s, due every %s, runs in a container that cannot be seen from here", p.name(), probeSeconds(p.PeriodS))
		other := *p.s
		other.App, other.Request.PID = &record.App{Container: p.Container}, 0
		result.Fix = "Watch that container:" + advice.CommandLine(specWatchCommand(&other))
	case p.s.Watch.WatchedS > 2*p.PeriodS:
		result.Fix = "It may be waiting for a startup probe or its initial delay, or the pod file may be out of date. Try the live spec:" +
			advice.CommandLine(specWatchCommand(p.s))
	default:
		result.Fix = "Watch for longer:" + advice.CommandLine(longerWatchCommand(p.s))
	}
}

func (p *watchedProbe) describeSchedule(result *report.Result) {
	result.Status = report.Info
	result.Summary = fmt.Sprintf("%s runs every %s and %s", p.name(), probeSeconds(p.PeriodS), p.cost("takes"))
	runMs, spender := p.cpuMs, "the command uses"
	if p.slowSetup() {
		runMs, spender = runMs+p.setupMs, "with its setup it uses"
		result.Summary += ", after " + human.Millis(p.setupMs) + " of setup"
	}
	cores := runMs / 1000 / p.PeriodS
	load := fmt.Sprintf("%s in %s; %s %s of a core", human.Plural(p.RunCount, "run"), watchedFor(p.s), spender, human.Percent(cores))
	heavy := cores >= heavyProbeCores
	if p.CPULimitCores > 0 {
		share := cores / p.CPULimitCores
		result.Figures["cpu_limit_share"], heavy = share, heavy || share >= heavyLimitShare
		load += fmt.Sprintf(", or %s of the container's %.0fm limit", human.Percent(share), p.CPULimitCores*1000)
	}
	if p.peakBytes > 0 {
		load += ", and up to " + human.Bytes(p.peakBytes)
	}
	if !p.measured() {
		load = human.Plural(p.RunCount, "run") + " in " + watchedFor(p.s)
		delete(result.Figures, "cpu_limit_share")
	}
	result.Evidence = slices.Concat(result.Evidence, []string{load + "."}, p.runEvidence(), []string{p.nodeEstimate(result)}, p.specEvidence())

	// A startup probe is meant to be frequent, and ends.
	fast := p.PeriodS < fastProbeS && (p.Spec == nil || p.Spec.Kind != "startup")
	switch heavy = heavy && runMs >= cheapProbeMs; {
	case heavy:
		result.Status, result.Summary = report.Warning, result.Summary+": a heavy probe"
	case fast:
		result.Status, result.Summary = report.Warning, result.Summary+": too often for an exec probe"
	case p.Spec == nil:
		return
	}
	result.Fix = p.linksFix() + p.moveFix(result.Status)
}

func (p *watchedProbe) slowSetup() bool { return p.setupMs >= slowSetupMs }

// runEvidence is what the runs show besides their cost.
func (p *watchedProbe) runEvidence() []string {
	evidence := p.shellEvidence()
	if p.slowSetup() {
		evidence = append(evidence, fmt.Sprintf("Before the command, the runtime spends %s of the container's CPU on each run. "+
			"Thousands of environment variables do that; podtriage env counts them.", human.Millis(p.setupMs)))
	}
	left := 0
	for _, run := range p.Runs {
		left += run.LeftBehind
	}
	if left > 0 {
		evidence = append(evidence, fmt.Sprintf("It left %s behind; unless process 1 reaps them, they stay as zombies.", human.Plural(left, "process")))
	}
	return evidence
}

func (p *watchedProbe) specEvidence() []string {
	switch {
	case p.Spec == nil && p.s.Watch.HasPodFile:
		return []string{"The pod file has no such probe: the file is out of date, or something else runs this."}
	case p.Spec != nil && p.PeriodS != float64(p.Spec.PeriodS) && p.wallMs/1000 > float64(p.Spec.PeriodS)*nearTimeoutOnce:
		return []string{fmt.Sprintf("A run outlasts the period of %d s, so the next one starts at once.", p.Spec.PeriodS)}
	case p.Spec != nil && p.PeriodS != float64(p.Spec.PeriodS):
		return []string{fmt.Sprintf("The pod file says every %d s; it may be out of date.", p.Spec.PeriodS)}
	}
	return nil
}

func (p *watchedProbe) nodeEstimate(result *report.Result) string {
	const podsOnNode = 50
	perMs := 1 / p.PeriodS / 1000
	result.Figures["estimated_node_cores"] = ExecProbeNodeMs * perMs
	text := fmt.Sprintf("Estimate, not measured here: at an assumed %d ms a run outside the pod, starting it costs the node %s of a core (%.2f cores for %d such pods); an HTTP probe, %s.",
		ExecProbeNodeMs, human.Percent(ExecProbeNodeMs*perMs), podsOnNode*ExecProbeNodeMs*perMs, podsOnNode, human.Percent(HttpProbeNodeMs*perMs))
	if p.setupMs >= 1 && !p.slowSetup() {
		text += fmt.Sprintf(" Of a run's start, %s of CPU showed inside the pod.", human.Millis(p.setupMs))
	}
	return text
}

// troubleIn names the check, if any, that finds the probe failing or about to.
func (p *watchedProbe) troubleIn() string {
	if p.measured() && p.judgeTimeout().Status.AtLeast(report.Warning) {
		return IDTimeout
	}
	if container := advice.StateOf(p.s, p.Container); container != nil && p.Spec != nil && p.Spec.Kind == "readiness" && container.Running && !container.Ready {
		return state.IDState
	}
	return ""
}

// moveFix gives the probe that starts no process.
func (p *watchedProbe) moveFix(status report.Status) string {
	field, port := "livenessProbe:  # or readinessProbe", 0
	if p.Spec != nil {
		field, port = p.Spec.Kind+"Probe:", p.Spec.Port
	}
	handler, found := HandlerFor(p.Command, port)
	fix := "Replace exec with a probe that starts no process:"
	if !found {
		handler = ProbeHandler{Kind: "httpGet", Port: 8080, Path: "/healthz"}
		fix = "Give the app a health endpoint, and replace exec with it. With your port and path:"
	}
	if status == report.Info {
		if check := p.troubleIn(); check != "" {
			return "Its cost is not the trouble: see " + check + "."
		}
		fix = "Its cost needs no change, unless a node has many such pods. " + fix
	}
	fix += "\n  " + field + "\n    " + handler.YAML()
	after := handler.Caveat
	if status != report.Info && p.PeriodS < calmProbeS {
		after += fmt.Sprintf(" If the command has to stay, raise periodSeconds, to %d if you can wait that long for a failure.", calmProbeS)
	}
	if after != "" {
		fix += "\n" + strings.TrimSpace(after)
	}
	return fix
}

func noExecProbeResult(s *record.Snapshot) report.Result {
	watch := s.Watch
	result := report.Result{Subject: "pod", Status: report.Unknown, Summary: "No exec probe ran in " + watchedFor(s), Figures: report.Figures{"runs": 0}}
	switch {
	case !watch.Done:
		result.Summary = "Watching for exec probes: none yet in " + watchedFor(s)
	case watch.WatchedS < tooShortWatchS:
		result.Summary += ", which is too short to rule one out"
	case watch.HasPodFile:
		result.Status, result.Summary = report.OK, result.Summary+", and the pod file has none that should"
	case watch.UnseenProcesses > 0:
		if float64(watch.UnseenProcesses) <= fewUnseenPerS*watch.WatchedS && watch.PausedMs < littlePausedShare*watch.WatchedS*1000 {
			result.Status = report.Info
		}
		result.Summary = fmt.Sprintf("No exec probe was seen in %s, but %s ended too soon to tell", watchedFor(s), human.Plural(watch.UnseenProcesses, "process"))
		result.Fix = "They are most likely the app's own. The pod's spec settles it:" + advice.CommandLine(specWatchCommand(s))
		return result
	case watch.WatchedS < thoroughWatchS:
		result.Status, result.Summary = report.Info, result.Summary+"; a less frequent one could have been missed"
	default:
		result.Status = report.OK
	}
	if result.Status == report.Unknown {
		result.Fix = "Watch for longer:" + advice.CommandLine(longerWatchCommand(s))
	}
	return result
}

func blindWatchResults(s *record.Snapshot) []report.Result {
	named := s.Request.Named(record.ProbeWatch)
	result := report.Result{Subject: "pod", Status: report.Unknown, Unexamined: named}
	switch blind := s.Watch.Blind; {
	case blind == record.WatchOwnNamespace:
		result.Summary = "Exec probes cannot be seen: this container does not share the app's processes"
		result.Fix = advice.AccessFix(s)
	case blind == record.WatchDenied:
		result.Summary = "Exec probes cannot be seen: " + cmp.Or(s.Watch.Error, "/proc does not show other processes")
		result.Fix = "Read them from the pod's spec instead:" + advice.CommandLine(lintPodCommand(s))
	case s.Watch.NoneDeclared:
		result.Status, result.Unexamined, result.Summary = report.OK, false, "The pod file has no exec probe"
	case !named && (!s.Place.HostPID || s.App == nil):
		return nil
	case s.Place.HostPID:
		result.Summary = "Among the node's processes, one pod's exec probes cannot be told apart"
		result.Fix = "Count them for the whole node:" + advice.CommandLine(advice.NodeCommand(s, false, "node"))
		if s.App != nil {
			result.Fix += "\nOr read them from the pod's spec:" + advice.CommandLine(lintPodCommand(s))
		}
	default:
		result.Summary = "Exec probes can be watched only from beside an app, in its pod"
		result.Fix = "Run it beside the app:" + advice.CommandLine(advice.AnyPodCommand(s, "probes"))
	}
	return []report.Result{result}
}

func lintPodCommand(s *record.Snapshot) string {
	return "kubectl get pod " + advice.PodReference(s) + " -o json | podtriage lint -"
}

// watchCoverage says what the watch could have missed. It does not repeat a command that is in fix.
func watchCoverage(s *record.Snapshot, fix string) []string {
	watch := s.Watch
	var evidence, others []string
	for _, other := range watch.NotProbes {
		why := map[record.EntryKind]string{
			record.EntryOtherContainer: "in another container", record.EntryTerminal: "on a terminal", record.EntryNotInSpec: "not in the pod file",
		}[other.Kind]
		others = append(others, fmt.Sprintf("%s (%s, %s)", other.Name, human.Plural(other.Runs, "run"), why))
	}
	if len(others) > 0 {
		evidence = append(evidence, "Not probes: "+human.List(others)+".")
	}
	// The pod file lists every probe, and one that was not seen has a result of its own.
	var missed []string
	if !watch.HasPodFile {
		missed = append(missed, "probes with a period over "+watchedFor(s))
	}
	if !watch.HasPodFile && s.App != nil && s.App.Container != "" && len(s.App.Others) == 0 {
		missed = append(missed, "those of containers other than "+s.App.Container)
	}
	if watch.UnseenProcesses > 0 {
		missed = append(missed, human.Plural(watch.UnseenProcesses, "process")+", perhaps the app's own, that came and went between two looks")
	}
	var limits []string
	if len(missed) > 0 {
		limits = append(limits, "This watch could have missed "+human.List(missed)+".")
	}
	if watch.PausedMs >= shortestTimeoutMs {
		limits = append(limits, "The watch was itself held up for "+human.Millis(watch.PausedMs)+".")
	}
	if watch.OmittedRuns > 0 {
		limits = append(limits, "The report leaves out "+human.Plural(watch.OmittedRuns, "run")+".")
	}
	text := strings.Join(limits, " ")
	if command := longerWatchCommand(s); !watch.HasPodFile && !strings.Contains(fix+"\n", advice.CommandLine(command)+"\n") {
		return append(evidence, text+" To watch for longer:", "$ "+command)
	}
	if text == "" {
		return evidence
	}
	return append(evidence, text)
}

func watchedFor(s *record.Snapshot) string {
	if watched := s.Watch.WatchedS; watched < 10 {
		return fmt.Sprintf("%.1f s", watched)
	}
	return fmt.Sprintf("%.0f s", s.Watch.WatchedS)
}

// longerWatchCommand watches for three times as long, or for three of the longest declared periods.
func longerWatchCommand(s *record.Snapshot) string {
	const usualWatchS, longestWatchS = 35, 24 * 60 * 60
	longest := s.Watch.PlannedS
	for _, schedule := range s.Watch.Schedules {
		longest = max(longest, schedule.PeriodS)
	}
	seconds, args := usualWatchS, []string{"probes"}
	if 3*longest > usualWatchS {
		minutes := int(math.Ceil(min(3*longest, longestWatchS) / 60))
		seconds, args = minutes*60, append(args, "-d", fmt.Sprintf("%dm", minutes))
	}
	if s.Watch.HasPodFile && s.Place.InPod {
		return advice.PodFileCommand(s, seconds+specWatchSlackS, args...)
	}
	return advice.RerunCommand(s, args...)
}

// specWatchSlackS is the time for a debug container to start.
const specWatchSlackS = 10

func specWatchCommand(s *record.Snapshot) string {
	const seconds = 35
	return advice.PodFileCommand(s, seconds+specWatchSlackS, "probes")
}

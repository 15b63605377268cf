package kubelet

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/execprobe"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

func noExecProbe(s *record.Snapshot) finding {
	watch := s.ExecProbes
	result := finding{
		Result: report.Result{
			Subject: "pod", Status: report.Unknown, Summary: "No exec probe ran in " + watchedFor(s), Figures: report.Figures{"runs": 0},
		},
	}
	switch {
	case !watch.Done:
		result.Summary = "Watching for exec probes: none yet in " + watchedFor(s)
	case watch.HasPodFile:
		result.Status = report.OK
		result.Summary += ", and the pod file has none that should"
	case watch.WatchedS < tooShortWatchS:
		result.Summary += ", which is too short to rule one out"
	case watch.UnseenProcesses > 0:
		if float64(watch.UnseenProcesses) <= fewUnseenPerS*watch.WatchedS && watch.PausedMs < maxPausedShare*watch.WatchedS*1000 {
			result.Status = report.Info
		}
		result.Summary = fmt.Sprintf("No exec probe was seen in %s, but %s ended too soon to tell",
			watchedFor(s), human.Plural(watch.UnseenProcesses, "process"))
		result.Fix = advice.Step(s, "They are most likely the app's own. The pod's spec settles it", specWatch())
		return result
	case watch.WatchedS < thoroughWatchS:
		result.Status = report.Info
		result.Summary += "; a less frequent one could have been missed"
	default:
		result.Status = report.OK
	}
	if result.Status == report.Unknown {
		result.adviseLongerWatch(s)
	}
	return result
}

func resultsWithoutAccess(s *record.Snapshot) []report.Result {
	named := s.Request.Named(record.SensorExecProbes)
	result := report.Result{Subject: "pod", Status: report.Unknown, Unexamined: named}
	switch blind := s.ExecProbes.Blind; {
	case blind == record.WatchOwnNamespace:
		result.Summary = "Exec probes cannot be seen: this container does not share the app's processes"
		result.Fix = advice.AccessFix(s)
	case blind == record.WatchDenied:
		result.Summary = "Exec probes cannot be seen: " + cmp.Or(s.ExecProbes.Error, "/proc does not show other processes")
		result.Fix = advice.Step(s, "Read them from the pod's spec instead", advice.Lint{})
	case s.ExecProbes.NoneDeclared:
		result.Status = report.OK
		result.Unexamined = false
		result.Summary = "The pod file has no exec probe"
	case !named && (!s.Place.HostPID || s.App == nil):
		return nil
	case s.Place.HostPID:
		result.Summary = "Among the node's processes, one pod's exec probes cannot be told apart"
		result.Fix = advice.Step(s, "Count them for the whole node", advice.OnNode.Run("node"))
		if s.App != nil {
			result.Fix += advice.Step(s, "\nOr read them from the pod's spec", advice.Lint{})
		}
	default:
		result.Summary = "Exec probes can be watched only from beside an app, in its pod"
		result.Fix = advice.Step(s, "Run it beside the app", advice.BesideSomeApp.Run("probes"))
	}
	return []report.Result{result}
}

// watchCoverage says what the watch could have missed. It advises a longer watch unless the fix already does.
func watchCoverage(s *record.Snapshot, advised bool) []string {
	watch := s.ExecProbes
	var evidence, others []string
	for _, other := range watch.NotProbes {
		why := map[record.EntryKind]string{
			record.EntryOtherContainer: "in another container", record.EntryTerminal: "on a terminal",
			record.EntryNotInSpec: "not in the pod file",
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
		missed = append(missed, human.Plural(watch.UnseenProcesses, "process")+", perhaps the app's own, "+
			"that came and went between two samples")
	}
	var limits []string
	if len(missed) > 0 {
		limits = append(limits, "This watch could have missed "+human.List(missed)+".")
	}
	if watch.PausedMs >= execprobe.ShortestTimeoutMs {
		limits = append(limits, "The watch was itself held up for "+human.Millis(watch.PausedMs)+".")
	}
	if watch.OmittedRuns > 0 {
		limits = append(limits, "The report leaves out "+human.Plural(watch.OmittedRuns, "run")+".")
	}
	text := strings.Join(limits, " ")
	if !watch.HasPodFile && !advised {
		return append(evidence, advice.StepLines(s, text+" To watch for longer", longerWatch(s))...)
	}
	if text == "" {
		return evidence
	}
	return append(evidence, text)
}

func watchedFor(s *record.Snapshot) string {
	if watched := s.ExecProbes.WatchedS; watched < 10 {
		return fmt.Sprintf("%.1f s", watched)
	}
	return fmt.Sprintf("%.0f s", s.ExecProbes.WatchedS)
}

// longerWatch watches for three times as long, or for three of the longest declared periods.
func longerWatch(s *record.Snapshot) advice.Run {
	longest := s.ExecProbes.PlannedS
	for _, schedule := range s.ExecProbes.Schedules {
		longest = max(longest, schedule.PeriodS)
	}
	seconds, args := usualWatchS, []string{"probes"}
	if 3*longest > usualWatchS {
		minutes := int(math.Ceil(min(3*longest, longestWatchS) / 60))
		seconds = minutes * 60
		args = append(args, "-d", fmt.Sprintf("%dm", minutes))
	}
	if s.ExecProbes.HasPodFile && s.Place.InPod {
		return advice.Here.Run(args...).WithPodSpec(seconds + specWatchSlackS)
	}
	return advice.Here.Run(args...)
}

// oneRunWatch lasts long enough for the probe to start once, and to end.
func oneRunWatch(spec *record.ExecSpec) advice.Run {
	seconds := min(spec.PeriodS+spec.TimeoutS+1, longestWatchS)
	return advice.Here.Run("probes", "-d", fmt.Sprintf("%ds", seconds)).WithPodSpec(seconds + specWatchSlackS)
}

const (
	longestWatchS = 24 * 60 * 60
	// usualWatchS is how long the probes command watches by default.
	usualWatchS = 35
	// specWatchSlackS is the time for a debug container to start.
	specWatchSlackS = 10
)

// specWatch watches with the pod's spec, for the usual time.
func specWatch() advice.Run {
	return advice.Here.Run("probes").WithPodSpec(usualWatchS + specWatchSlackS)
}

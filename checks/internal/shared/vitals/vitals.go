// Package vitals has what every check of the app sensor needs: results for an app that cannot be read,
// has exited or was watched too briefly, and counts scaled to the length of the watch.
package vitals

import (
	"cmp"
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// MinSampledMS is ten periods of the CPU limit, and one wait for a lost SYN.
	MinSampledMS = 950
	// minStoppedSampledMS is when a sample that is cut short has read its counters twice.
	minStoppedSampledMS = 3000
)

// vitalsJudge gives a result for what has been recorded so far.
type vitalsJudge func(*record.Snapshot, *record.Vitals) []report.Result

// WhileSampling shows only warnings and worse until the watch has ended, since other results may still change.
func WhileSampling(judge vitalsJudge) func(*record.Snapshot) []report.Result {
	return func(s *record.Snapshot) []report.Result {
		if s.Vitals == nil {
			return nil
		}
		stopped := slices.ContainsFunc(s.Progress, func(p record.Progress) bool {
			return p.Sensor == record.SensorApp && p.State == record.Stopped
		})
		ended := s.Vitals.Done || stopped && s.Vitals.WatchedMS >= minStoppedSampledMS
		var results []report.Result
		for _, result := range judge(s, s.Vitals) {
			if ended || result.Status.AtLeast(report.Warning) {
				results = append(results, result)
			}
		}
		return results
	}
}

// OfProcess is for the checks that need the app's process. topic completes "Cannot see ...",
// and has %s for the app or container.
func OfProcess(topic string, judge func(*record.Snapshot, *record.Vitals) report.Result) func(*record.Snapshot) []report.Result {
	return OfProcessParts(topic, func(s *record.Snapshot, v *record.Vitals) []report.Result { return []report.Result{judge(s, v)} })
}

// OfProcessParts is OfProcess for a judge with any number of results, which may name their subjects.
func OfProcessParts(topic string, judge vitalsJudge) func(*record.Snapshot) []report.Result {
	return WhileSampling(func(s *record.Snapshot, v *record.Vitals) []report.Result {
		topic := fmt.Sprintf(topic, s.Owner.Name())
		unseen := func(why, fix string) []report.Result {
			return []report.Result{{Status: report.Unknown, Summary: "Cannot see " + topic + ": " + why, Fix: fix}}
		}
		var results []report.Result
		switch {
		case s.App == nil:
			results = unseen("no process was named", findAppFix(s))
		case s.App.PID == 0:
			results = unseen("its process is not visible from this container", advice.AccessFix(s))
		default:
			results = judge(s, v)
		}
		if v.Exited && !slices.ContainsFunc(results, func(r report.Result) bool { return r.Status.AtLeast(report.Warning) }) {
			results = []report.Result{appExited(topic)}
		}
		for i := range results {
			results[i].Subject = cmp.Or(results[i].Subject, "app")
		}
		return results
	})
}

func appExited(topic string) report.Result {
	return report.Result{
		Subject: "app", Status: report.Unknown, Summary: "Cannot see " + topic + ": its process exited during the watch",
		Fix: "Look at why it ended, and run this again once it is back.",
	}
}

// findingsOrExited keeps only the faults found before the app exited: a dead app looks healthy.
func findingsOrExited(topic string, results []report.Result) []report.Result {
	findings := slices.DeleteFunc(results, func(r report.Result) bool { return !r.Status.AtLeast(report.Warning) })
	if len(findings) == 0 {
		return []report.Result{appExited(topic)}
	}
	return findings
}

// findAppFix is for a run that has no app at all.
func findAppFix(s *record.Snapshot) string {
	if s.Place.OwnContainer {
		return advice.Step(s, "Run it beside the app", advice.BesideSomeApp.Run("app"))
	}
	return advice.Step(s, "Name the app's process", advice.Here.Run("app").AskingForPID())
}

// OfSockets is for the checks that need the list of sockets.
func OfSockets(topic string, judge func(*record.Snapshot, *record.SocketVitals) []report.Result) func(*record.Snapshot) []report.Result {
	return WhileSampling(func(s *record.Snapshot, v *record.Vitals) []report.Result {
		result := report.Result{Subject: "app", Status: report.Unknown, Unexamined: s.Request.Named(record.SensorApp) && v.Zombies == nil}
		switch {
		case v.Sockets != nil && v.Exited:
			return findingsOrExited(topic, judge(s, v.Sockets))
		case v.Sockets != nil:
			return judge(s, v.Sockets)
		case v.SharedNetwork:
			result.Summary = "Cannot see " + topic + ": its sockets cannot be told from the rest of the host's"
			result.Fix = advice.AccessFix(s)
			if s.App == nil {
				result.Fix = findAppFix(s)
			}
		case v.OtherNetwork && s.App != nil:
			result.Summary = "Cannot see " + topic + ": the app is in another network namespace"
			result.Fix = advice.Step(s, "Run in its namespace", advice.InAppNetwork.Run("app"))
		default:
			result.Summary = "Cannot see " + topic + ": the sockets could not be listed"
			result.Evidence = []string{cmp.Or(v.SocketError, "No reason was recorded") + "."}
			result.Fix = "This needs /proc and the kernel's sock_diag interface, " +
				"which sandboxed runtimes and some seccomp profiles withhold. " +
				advice.Step(s, "The raw table may still be readable", advice.Here.Tool("cat /proc/net/tcp /proc/net/tcp6"))
		}
		return []report.Result{result}
	})
}

// UnreadProcess is the result when a world-readable file of the app's process could not be read.
func UnreadProcess(s *record.Snapshot, v *record.Vitals, summary string) report.Result {
	result := report.Result{Status: report.Unknown, Summary: summary, Fix: advice.AccessFix(s)}
	if v.ProcessError != "" {
		result.Evidence = []string{v.ProcessError + "."}
	}
	return result
}

// CgroupAdvice says why the app's cgroup was not read, and how to read it.
func CgroupAdvice(s *record.Snapshot, v *record.Vitals) (why, how string) {
	if v.CgroupDenied || !s.App.Readable {
		return fmt.Sprintf("%s's cgroup is not readable as UID %d.", s.Owner.Title(), s.Place.UID), advice.AccessFix(s)
	}
	why = s.Owner.Title() + "'s cgroup could not be read: " + cmp.Or(v.CgroupError, "no reason was recorded") + "."
	if !s.Place.InPod {
		return why, advice.Step(s, "Find its folder under /sys/fs/cgroup",
			advice.WithAppAccess.Tool(fmt.Sprintf("cat /proc/%d/cgroup", s.App.PID)))
	}
	return why, advice.Step(s, "The kubelet has the same figures", advice.KubeletMetrics())
}

// BriefSample turns a clean result of too short a sample into an unknown one.
func BriefSample(s *record.Snapshot, result report.Result) report.Result {
	if watched := s.Vitals.WatchedMS; watched < MinSampledMS && !result.Status.AtLeast(report.Unknown) {
		result.Status = report.Unknown
		result.Summary = "A watch of " + human.Millis(watched) + " is too short to tell"
		result.Fix = advice.Step(s, "Watch for longer", advice.Here.Run("app"))
	}
	return result
}

// SampledFor is the length of the watch, in words.
func SampledFor(s *record.Snapshot) string { return human.Millis(s.Vitals.WatchedMS) }

// SecondsWatched is the Window of every check of the vitals.
func SecondsWatched(s *record.Snapshot, _ string) float64 {
	if s.Vitals == nil {
		return 0
	}
	return s.Vitals.WatchedMS / 1000
}

// WithWaits is for a check that rests on the record of the app's connections. A snapshot that lists
// sockets without that record gives it nothing to judge.
func WithWaits(evaluate func(*record.Snapshot) []report.Result) func(*record.Snapshot) []report.Result {
	return func(s *record.Snapshot) []report.Result {
		if v := s.Vitals; v != nil && v.Sockets != nil && v.Waits == nil {
			return nil
		}
		return evaluate(s)
	}
}

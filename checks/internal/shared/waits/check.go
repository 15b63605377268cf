package waits

import (
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// NeedsTCPInfo wraps a check that relies on tcp_info, which needs sock_diag. Without it only the check's warnings and critical
// results still hold. topic completes "Cannot see ...".
func NeedsTCPInfo(topic string, judge func(*record.Snapshot, *record.Waits) []report.Result) func(*record.Snapshot) []report.Result {
	return OfWaits(topic, func(s *record.Snapshot, w *record.Waits) []report.Result {
		results := judge(s, w)
		if !s.Vitals.Sockets.Coarse {
			return results
		}
		alarms := slices.DeleteFunc(results, func(r report.Result) bool { return !r.Status.AtLeast(report.Warning) })
		if len(alarms) > 0 {
			return alarms
		}
		return []report.Result{{
			Subject: "app", Status: report.Unknown, Summary: "Cannot see " + topic + ": this container may not use sock_diag",
			Evidence: []string{"/proc/net/tcp shows the sockets and their accept queues, but not who spoke last, nor what was sent again."},
			Fix: advice.Step(s, "Have the node allow netlink's sock_diag: SELinux does from container-selinux 2.242. "+
				"Or, as root on the node",
				advice.OnNode.Tool("nsenter --net --target APP_PID podtriage app --pid APP_PID")),
		}}
	})
}

const (
	// maxFine keeps a pod with many ports or peers from burying the report in good news.
	maxFine = 4
	// NotableWaitMS is a wait that is worth a line even when it does no harm.
	NotableWaitMS = 2000
)

// OfWaits is for the checks that read the sampled connections. topic completes "Cannot see ...".
func OfWaits(topic string, judge func(*record.Snapshot, *record.Waits) []report.Result) func(*record.Snapshot) []report.Result {
	return vitals.WithWaits(vitals.OfSockets(topic, func(s *record.Snapshot, _ *record.SocketVitals) []report.Result {
		var results []report.Result
		for _, result := range judge(s, s.Vitals.Waits) {
			result = sparseSample(s, result)
			if result.Status != report.OK || len(results) < maxFine {
				results = append(results, vitals.BriefSample(s, result))
			}
		}
		return results
	}))
}

// sparseSample keeps a clean result from claiming more than a few listings can show.
func sparseSample(s *record.Snapshot, result report.Result) report.Result {
	const minListings, longGapMS = 4, 2000
	sockets := s.Vitals.Sockets
	if followed := s.Vitals.Waits.FollowedShare; result.Status == report.OK && followed < 1 {
		result.Status, result.Notable = report.Info, true
		result.Summary += ", among the " + human.Percent(followed) + " of its busy connections that could be followed"
	}
	if result.Status == report.OK && sockets.Samples < minListings && sockets.LongestGapMS > longGapMS {
		result.Status = report.Unknown
		result.Evidence = []string{"The sockets were listed only " + human.Plural(sockets.Samples, "time") +
			": there are very many, or podtriage got little CPU."}
		result.Fix = advice.Step(s, "Watch for longer", advice.Here.Run("app", "-d", "2m"))
	}
	return result
}

// ShortAddress leaves out a wildcard, which says nothing.
func ShortAddress(listener string) string {
	return strings.TrimPrefix(strings.TrimPrefix(listener, "0.0.0.0"), "[::]")
}

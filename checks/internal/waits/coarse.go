package waits

import (
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// needsTCPInfo is for a judge that goes by who spoke last, or by retransmits. Without those its alarms
// still hold, and nothing else does. topic completes "Cannot see ...".
func needsTCPInfo(topic string, judge func(*record.Snapshot, *record.Waits) []report.Result) func(*record.Snapshot) []report.Result {
	return ofWaits(topic, func(s *record.Snapshot, w *record.Waits) []report.Result {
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
			Fix: "Have the node allow netlink's sock_diag: SELinux does from container-selinux 2.242. Or, as root on the node:" +
				advice.Line(s, advice.OnNode.Tool("nsenter --net --target APP_PID podtriage app --pid APP_PID")),
		}}
	})
}

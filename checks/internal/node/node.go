// Package node judges a node's NAT rules, connection tracking and load from execs.
package node

import (
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

const nodeSubject = "node"

// onNode makes a check of a judge. While the sensor runs, only warnings and worse are shown.
func onNode(judge func(*record.Snapshot) report.Result) func(*record.Snapshot) []report.Result {
	return func(s *record.Snapshot) []report.Result {
		if s.Node == nil {
			return nil
		}
		result := judge(s)
		result.Subject = nodeSubject
		running := slices.ContainsFunc(s.Progress, func(p record.Progress) bool {
			return p.Sensor == record.SensorNode && p.State != record.Stopped && !s.Finished(p.Sensor)
		})
		if running && !result.Status.AtLeast(report.Warning) {
			return nil
		}
		return []report.Result{result}
	}
}

func notOnNode(s *record.Snapshot, what string) report.Result {
	return report.Result{
		Status: report.Unknown, Unexamined: s.Request.Named(record.SensorNode) && s.Node.ExecLoad == nil,
		Summary: "This is a pod's network namespace, not the node's: " + what + " here would be the pod's own",
		Fix:     lookOnNode(s, true),
	}
}

// lookOnNode gives the command that runs this check on the node itself.
func lookOnNode(s *record.Snapshot, netAdmin bool) string {
	args := append([]string{"node"}, s.Request.Targets...)
	if !s.Place.InPod && s.Node.Network != record.NetworkOfPod && netAdmin {
		return advice.Step(s, "Run it as root", advice.AsRoot.Run(args...))
	}
	if netAdmin {
		return advice.Step(s, "Run it on the node, as root with NET_ADMIN", advice.OnNodeAsAdmin.Run(args...))
	}
	return advice.Step(s, "Run it on the node", advice.OnNode.Run(args...))
}

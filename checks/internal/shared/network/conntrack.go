package network

import (
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// CriticalInsertFailures at a rate of one a second or more is a steady fault, not one unlucky packet.
const CriticalInsertFailures = 3

// FullyRandomFix is the remedy for SNAT rules that race for ports.
const FullyRandomFix = "Have whatever writes these rules add --random-fully (iptables) or fully-random (nftables). " +
	"On EKS set AWS_VPC_K8S_CNI_RANDOMIZESNAT=prng, if the node's iptables has it; or AWS_VPC_K8S_CNI_EXTERNALSNAT=true, " +
	"which needs another way out, such as a NAT gateway."

// InsertFailureStatus judges the failed inserts alone.
func InsertFailureStatus(node *record.Node) report.Status {
	c := node.Conntrack
	if c == nil || c.InsertFailed == 0 {
		return report.OK
	}
	switch dropped := min(c.InsertFailed, c.Drops); {
	case dropped >= CriticalInsertFailures && float64(dropped) >= node.WatchedS:
		return report.Critical
	case dropped > 0:
		return report.Warning
	}
	return report.Info
}

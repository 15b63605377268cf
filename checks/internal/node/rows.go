package node

import (
	"fmt"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/execprobe"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/network"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/probes/record"
)

// Rows lists this package's checks.
func Rows() []catalog.Row {
	return []catalog.Row{{
		Check: report.Check{
			ID: id.NodeSNAT, Title: "SNAT rules that are not fully random", Subject: nodeSubject,
			Cause: report.CauseConntrack, Topic: "conntrack",
			Sensor: record.SensorNode, Panel: display.Node, Picture: display.SNATRules,
			Doc: "Without fully random ports, two connections that leave the node at the same instant can be given the same source port. " +
				"The kernel drops the second one's SYN, and its connect takes 1 s more.\n\n" +
				"The SNAT and MASQUERADE rules of nftables, iptables-nft and iptables-legacy are read, which takes root with NET_ADMIN " +
				"in the node's network namespace. Masquerading in eBPF is not visible.",
			Verdicts: "Info for a rule that is not fully random. When insert_failed rises meanwhile, that rule is the prime suspect, " +
				"with the status of node.conntrack. Unknown when some rules could not be read.",
			Figures: []report.FigureDoc{
				{Name: "rules", Kind: report.Level, Noise: report.Exact, Meaning: "SNAT and MASQUERADE rules"},
				{Name: "not_fully_random", Kind: report.Level, Noise: report.Exact, Meaning: "those without fully random ports"},
			},
		},
		Evaluate: onNode(judgeSNATRules),
	}, {
		Check: report.Check{
			ID: id.NodeConntrack, Title: "Packets dropped by connection tracking", Subject: nodeSubject,
			Cause: report.CauseConntrack, Topic: "conntrack",
			Sensor: record.SensorNode, Panel: display.Node, Picture: display.Conntrack, Window: secondsWatched,
			Doc: "The node drops the first packet of a connection when it cannot insert its entry (insert_failed), " +
				"or when the table is full. " +
				"The counters are changes during the run. In a pod they would be the pod's own, so there the answer is unknown.\n\n" +
				"With a target, podtriage connects meanwhile and sets the lost SYNs beside insert_failed.",
			Verdicts: fmt.Sprintf("Warning when a failed insert dropped a packet, or the table is %s full. "+
				"Critical for %d or more such drops at one a second or more, or when a full table drops packets or evicts entries.",
				phrase.Percent(conntrackWarningShare), network.CriticalInsertFailures),
			Figures: []report.FigureDoc{
				{Name: "insert_failed", Kind: report.Count, Worse: report.Higher, Meaning: "failed inserts during the run"},
				{
					Name: "drops", Kind: report.Count, Worse: report.Higher,
					Meaning: "packets that connection tracking dropped during the run",
				},
				{
					Name: "early_drops", Kind: report.Count, Worse: report.Higher,
					Meaning: "entries evicted from a full table during the run",
				},
				{Name: "entries", Kind: report.Level, Meaning: "the most tracked connections seen"},
				{Name: "max_entries", Kind: report.Level, Noise: report.Exact, Meaning: "their limit"},
				{Name: "syns_lost", Kind: report.Count, Meaning: "SYNs that our own connects lost meanwhile"},
			},
		},
		Evaluate: onNode(judgeConntrack),
	}, {
		Check: report.Check{
			ID: id.NodeExecLoad, Title: "The node's load from exec probes", Subject: nodeSubject,
			Cause: report.CauseExecProbe, Topic: "exec load",
			Sensor: record.SensorNode, Panel: display.Node, Picture: display.ExecLoad, Window: secondsWatched,
			Doc: "Each exec probe makes the runtime enter a container, at a cost to the node that the pod cannot see. " +
				"podtriage counts the runtime's exec commands as they start, and reads the CPU time of systemd, containerd or CRI-O, " +
				"the shims and the kubelet, with the children that they reap. It needs the node's PID namespace, and no capability.\n\n" +
				"systemd has one thread. When that is busy all the time, pods stop starting.",
			Verdicts: fmt.Sprintf("Critical when systemd itself uses %s of a core. Warning at %s, "+
				"at %d execs a second, or when at %g a second the daemons take %s of the node's CPUs. Info for fewer execs. "+
				"Unknown when the watch took under %d s, or was held up for over %s of its time.",
				phrase.Percent(criticalSystemdCores), phrase.Percent(busySystemdCores),
				execprobe.BusyNodeExecs, minExecsPerSecond, phrase.Percent(heavyDaemonShare), shortestSampleS,
				phrase.Percent(maxBlindShare)),
			Figures: []report.FigureDoc{
				{Name: "execs", Kind: report.Count, Worse: report.Higher, Meaning: "execs during the run"},
				{Name: "execs_per_second", Kind: report.Level, Worse: report.Higher, Meaning: "their rate"},
				{
					Name: "daemon_cores", Kind: report.Share,
					Meaning: "the CPU of all those daemons and their reaped children, whatever they did",
				},
				{Name: "systemd_cores", Kind: report.Share, Worse: report.Higher, Meaning: "systemd's own CPU"},
			},
		},
		Evaluate: onNode(judgeExecLoad),
	}, podsRow()}
}

func secondsWatched(s *record.Snapshot, _ string) float64 {
	if s.Node == nil {
		return 0
	}
	return s.Node.WatchedS
}

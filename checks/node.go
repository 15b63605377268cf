package checks

import (
	"slices"

	"podtriage/probes/record"
)

const nodeSubject = "node"

func nodeChecks() []Check {
	return []Check{{
		ID: "node.snat", Title: "SNAT rules that are not fully random", Subject: nodeSubject,
		Doc: "Without fully random ports, two connections that leave the node at the same instant can be given the same source port. " +
			"The kernel drops the second one's SYN, and its connect takes 1 s more.\n\n" +
			"The SNAT and MASQUERADE rules of nftables, iptables-nft and iptables-legacy are read, which takes root with NET_ADMIN " +
			"in the node's network namespace. Masquerading in eBPF is not visible.",
		Verdicts: "Info for a rule that is not fully random. When insert_failed rises meanwhile, that rule is the prime suspect, " +
			"with the status of node.conntrack. Unknown when some rules could not be read.",
		Figures: []FigureDoc{
			{"rules", "SNAT and MASQUERADE rules"},
			{"not_fully_random", "those without fully random ports"},
		},
		evaluate: onNode(judgeSNATRules),
	}, {
		ID: "node.conntrack", Title: "Packets dropped by connection tracking", Subject: nodeSubject,
		Doc: "The node drops the first packet of a connection when it cannot insert its entry (insert_failed), or when the table is full. " +
			"The counters are changes during the run. In a pod they would be the pod's own, so there the answer is unknown.\n\n" +
			"With a target, podtriage connects meanwhile and sets the lost SYNs beside insert_failed.",
		Verdicts: "Warning when a failed insert dropped a packet, or the table is 80% full. " +
			"Critical for three or more such drops at one a second or more, or when a full table drops packets or evicts entries.",
		Figures: []FigureDoc{
			{"insert_failed", "failed inserts during the run"},
			{"drops", "packets that connection tracking dropped during the run"},
			{"early_drops", "entries evicted from a full table during the run"},
			{"entries", "the most tracked connections seen"},
			{"max_entries", "their limit"},
			{"syns_lost", "SYNs that our own connects lost meanwhile"},
		},
		evaluate: onNode(judgeConntrack),
	}, {
		ID: "node.exec-load", Title: "The node's load from exec probes", Subject: nodeSubject,
		Doc: "Each exec probe makes the runtime enter a container, at a cost to the node that the pod cannot see. " +
			"podtriage counts the runtime's exec commands as they start, and reads the CPU time of systemd, containerd or CRI-O, " +
			"the shims and the kubelet, with the children that they reap. It needs the node's PID namespace, and no capability.\n\n" +
			"systemd has one thread. When that is busy all the time, pods stop starting.",
		Verdicts: "Critical when systemd itself uses 80% of a core. Warning at 50%, or at 5 execs a second. Info for fewer execs. " +
			"Unknown when the watch took under 2 s, or was held up for over 15% of its time.",
		Figures: []FigureDoc{
			{"execs", "execs during the run"},
			{"execs_per_second", "their rate"},
			{"daemon_cores", "the CPU of all those daemons and their reaped children, whatever they did"},
			{"systemd_cores", "systemd's own CPU"},
		},
		evaluate: onNode(judgeExecLoad),
	}}
}

// onNode makes a check of a judge. While the probe runs, only an alarm is shown: more may come.
func onNode(judge func(*record.Snapshot) Result) func(*record.Snapshot) []Result {
	return func(s *record.Snapshot) []Result {
		if s.Node == nil {
			return nil
		}
		result := judge(s)
		result.Subject = nodeSubject
		running := slices.ContainsFunc(s.Progress, func(p record.Progress) bool {
			return p.Probe == record.ProbeNode && p.State != record.Stopped && !s.Finished(p.Probe)
		})
		if running && !result.Status.AtLeast(Warning) {
			return nil
		}
		return []Result{result}
	}
}

func notOnNode(s *record.Snapshot, what string, netAdmin bool) Result {
	return Result{
		Status: Unknown, Unexamined: s.Request.Named(record.ProbeNode) && s.Node.ExecLoad == nil,
		Summary: "This is a pod's network namespace, not the node's: " + what + " here would be the pod's own",
		Fix:     lookOnNode(s, netAdmin),
	}
}

// lookOnNode is the fix of an unknown result.
func lookOnNode(s *record.Snapshot, netAdmin bool) string {
	args := append([]string{"node"}, s.Request.Targets...)
	if !s.Place.InPod && s.Node.Network != record.NetworkOfPod && netAdmin {
		return "Run it as root:" + commandLine("sudo podtriage"+shellWords(args))
	}
	how := "Run it on the node:"
	if netAdmin {
		how = "Run it on the node, as root with NET_ADMIN:"
	}
	return how + commandLine(nodeCommand(s, netAdmin, args...))
}

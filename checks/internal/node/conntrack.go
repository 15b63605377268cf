package node

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/network"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// conntrackWarningShare of the table leaves too little room for a burst of new connections.
	conntrackWarningShare = 0.8
	// conntrackFullShare is how full an overflowing table stays, as the kernel evicts entries. Below it, a drop has
	// another cause.
	conntrackFullShare = 0.95
	// shortestSampleS is the shortest watch from which a rate, or a counter that did not rise, means anything.
	shortestSampleS = 2
)

func judgeConntrack(s *record.Snapshot) report.Result {
	c := s.Node.Conntrack
	switch {
	case c == nil:
		return notOnNode(s, "the conntrack counters")
	case c.Absent:
		return report.Result{Status: report.Skipped, Summary: "The kernel tracks no connections here"}
	}
	result := report.Result{Status: report.OK, Figures: report.Figures{}}
	fill := 0.0
	if c.MaxEntries > 0 {
		fill = float64(c.Entries) / float64(c.MaxEntries)
		result.Figures["entries"] = float64(c.Entries)
		result.Figures["max_entries"] = float64(c.MaxEntries)
		result.Evidence = []string{
			fmt.Sprintf("The table held at most %s of %s entries (%s).",
				human.Count(c.Entries), human.Count(c.MaxEntries), human.Percent(fill)),
		}
	}
	if c.Unread == "" {
		describeConntrackCounters(s, &result)
	} else {
		result.Status = report.Unknown
		result.Summary = "The conntrack counters could not be read"
		result.Fix = lookOnNode(s, true)
		result.Evidence = append(result.Evidence, c.Unread+".")
	}
	// A failed insert counts as a drop too.
	fullDrops := max(c.Drops-c.InsertFailed, 0)
	const enlarge = "Raise net.netfilter.nf_conntrack_max (kube-proxy sets it from conntrack.maxPerCore), " +
		"and have the busiest clients reuse their connections."
	switch {
	case c.EarlyDrops > 0 || (fullDrops > 0 && fill >= conntrackFullShare):
		result.Status, result.Fix = report.Critical, enlarge
		result.Summary = fmt.Sprintf("The conntrack table is full: it dropped %s and evicted %s in %s",
			human.Plural(fullDrops, "packet"), human.Plural(c.EarlyDrops, "connection"), sampledFor(s))
	case fill >= conntrackWarningShare && !result.Status.AtLeast(report.Warning):
		result.Status, result.Fix = report.Warning, enlarge
		result.Summary = "The conntrack table is " + human.Percent(fill) + " full; when it fills, new connections are dropped"
	case fullDrops > 0 && result.Status == report.OK:
		result.Status = report.Info
		result.Summary = fmt.Sprintf("Connection tracking dropped %s in %s, with no failed insert and room in the table",
			human.Plural(fullDrops, "packet"), sampledFor(s))
	}
	return result
}

func describeConntrackCounters(s *record.Snapshot, result *report.Result) {
	c := s.Node.Conntrack
	result.Figures["insert_failed"] = float64(c.InsertFailed)
	result.Figures["drops"] = float64(c.Drops)
	result.Figures["early_drops"] = float64(c.EarlyDrops)
	result.Status = network.InsertFailureStatus(s.Node)
	result.Summary = fmt.Sprintf("insert_failed rose by %s in %s", human.Count(c.InsertFailed), sampledFor(s))
	switch {
	case result.Status.AtLeast(report.Warning):
		result.Summary += ": the node drops the first packet of new connections"
		result.Evidence = append(result.Evidence, "Each costs a connect 1 s, or a DNS lookup 5 s. "+
			"The causes are a race for a SNAT port, too few SNAT ports, and the race between A and AAAA queries.")
		result.Fix = "See node.snat for the rules. For DNS, run NodeLocal DNSCache."
	case result.Status == report.Info:
		result.Summary += ", and the count of drops did not"
		result.Evidence = append(result.Evidence, "Older kernels, such as 5.4, also count the clashes that they resolved with no loss.")
	case s.Node.WatchedS < shortestSampleS:
		result.Status = report.Unknown
		result.Fix = advice.Step(s, "Watch for longer", advice.Here.Run("node"))
		result.Summary = "No insert failed, but " + sampledFor(s) + " is too short to tell"
	default:
		result.Summary = "No insert failed and no packet was dropped in " + sampledFor(s)
	}
	if c.InsertFailedBefore > 0 {
		result.Evidence = append(result.Evidence,
			fmt.Sprintf("Before this run, insert_failed stood at %s. That may be long past.", human.Count(c.InsertFailedBefore)))
	}
	if s.Node.Network == record.NetworkOfRouter {
		result.Evidence = append(result.Evidence,
			"No kubelet listens in this network namespace. It counts as a node because it routes for others.")
	}
	compareWithConnects(s, result)
}

func sampledFor(s *record.Snapshot) string { return fmt.Sprintf("%.1f s", s.Node.WatchedS) }

// compareWithConnects sets the SYNs that our own connects lost beside the failed inserts.
func compareWithConnects(s *record.Snapshot, result *report.Result) {
	attempts, lost := 0, 0
	if s.Connect == nil {
		return
	}
	for _, target := range s.Connect.Targets {
		if target.Role != record.ConnectClosedPort {
			attempts += target.Attempts
			lost += target.Loss.SYNs
		}
	}
	if attempts == 0 {
		return
	}
	failed := s.Node.Conntrack.InsertFailed
	result.Figures["syns_lost"] = float64(lost)
	line := fmt.Sprintf("Side by side: our %s lost %s, and insert_failed rose by %s. ",
		human.Plural(attempts, "connect"), human.Plural(lost, "SYN"), human.Count(failed))
	switch {
	case lost == 0:
		line += "A pod's connects may pass SNAT rules that the node's own do not."
	case failed == lost:
		line += "The counts match, which points to this node."
	case failed > lost:
		line += "That can account for them all; the counter covers the whole node's traffic."
	default:
		line += "So at least " + human.Count(lost-failed) + " of them had another cause."
	}
	result.Evidence = append([]string{line}, result.Evidence...)
}

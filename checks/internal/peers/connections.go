package peers

import (
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// minLost segments are more than one unlucky burst. Clients on the internet lose more than a
	// cluster does, so a listener is allowed more.
	minLost, peerLossShare, clientLossShare, criticalLossShare = 5, 0.02, 0.05, 0.1
	// Single clients vanish or sit on bad links, so a listener needs minClients in trouble, or half of all.
	minClients = 3
	// criticalStuckMS outlasts a failover of a switch or a node's network.
	criticalStuckMS = 5000
	// A leak adds minLeaked sockets during the watch, or has left more than any pool keeps.
	minLeaked, manyCloseWait = 10, 300
)

// link is the open connections to one peer, or from the clients of one listener.
type link struct {
	record.Delivery
	address, name string
	// foreign is set when another container of the pod holds the connections.
	inbound, foreign bool
	// lostPerMinute is Retransmitted, scaled down in a longer watch.
	lostPerMinute float64
}

func linksOf(s *record.Snapshot) []link {
	w := s.Vitals.Waits
	var links []link
	for _, d := range w.Dependencies {
		links = append(links, link{Delivery: d.Delivery, address: d.Address, name: "to " + peerName(s, d), foreign: d.Foreign})
	}
	for _, l := range w.Listeners {
		if !l.Unix {
			links = append(links, link{
				Delivery: l.Delivery, address: l.Address, name: "from the clients of " + waits.ShortAddress(l.Address),
				inbound: true, foreign: l.Foreign,
			})
		}
	}
	return links
}

func (l link) lossShare() float64 { return float64(l.Retransmitted) / float64(max(l.Segments, 1)) }

func (l link) lossy() bool {
	if l.inbound {
		return l.lostPerMinute >= minLost && l.lossShare() >= clientLossShare && (l.Lossy >= minClients || 2*l.Lossy > l.Senders)
	}
	return l.lostPerMinute >= minLost && l.lossShare() >= peerLossShare
}

func (l link) dead() bool {
	if l.inbound {
		return l.Stuck >= minClients && 2*l.Stuck >= l.Senders
	}
	// Heavy loss also makes a connection miss a few tries in a row, while many others get through.
	return l.Stuck > 0 && (l.StuckMS >= criticalStuckMS && l.Lossy <= 2*l.Stuck || !l.lossy() || l.Lossy <= l.Stuck)
}

func (l link) leaks(files *record.FileVitals) bool {
	// At the limit of open files a leak can grow no more.
	fillsFiles := files != nil && !l.foreign && l.CloseWait >= minLeaked && int64(l.CloseWait) >= files.Limit/2
	return l.Leaked >= minLeaked && l.LeakRises >= waits.MinRises || l.CloseWait >= manyCloseWait || fillsFiles
}

func judgeConnections(s *record.Snapshot, b *budget.Budget) []report.Result {
	var results []report.Result
	for _, l := range linksOf(s) {
		if l.Open == 0 && l.Segments == 0 && l.Stuck == 0 {
			continue
		}
		l.lostPerMinute = vitals.PerMinute(s.Vitals, l.Retransmitted)
		// A listener of the pod can be a peer too. Only the worse of the two ends is reported.
		result := judgeLink(s, l, b.Blame(l.address, report.ShareRetransmit))
		switch other := slices.IndexFunc(results, func(r report.Result) bool { return r.Subject == l.address }); {
		case other < 0:
			results = append(results, result)
		case !results[other].Status.AtLeast(result.Status):
			results[other] = result
		}
	}
	if len(results) == 0 {
		return []report.Result{{Subject: "app", Status: report.Skipped, Summary: "No connection was open at any sample"}}
	}
	return results
}

func judgeLink(s *record.Snapshot, l link, blame budget.Blame) report.Result {
	result := report.Result{
		Subject: l.address, Status: report.Warning,
		Figures: report.Figures{
			"segments": float64(l.Segments), "retransmitted": float64(l.Retransmitted),
			"stuck": float64(l.Stuck), "close_wait": float64(l.CloseWait),
		},
	}
	switch {
	case l.dead():
		describeDead(l, &result)
	case l.lossy() || blame.Finding:
		describeLoss(s, l, &result)
	case l.leaks(s.Vitals.Files):
		describeLeak(s, l, &result)
	case l.Segments == 0:
		result.Status = report.OK
		result.Summary = fmt.Sprintf("Nothing was sent in %s on the connections %s, and none is stuck", vitals.SampledFor(s), l.name)
	default:
		result.Status = report.OK
		result.Summary = fmt.Sprintf("%s of %s had to be sent again on the connections %s",
			human.Count(l.Retransmitted), human.Plural(l.Segments, "segment"), l.name)
	}
	blame.Weigh(&result)
	return result
}

func describeDead(l link, result *report.Result) {
	result.Cause = report.CauseDeadConnection
	if l.StuckMS >= criticalStuckMS {
		result.Status = report.Critical
	}
	result.Summary = fmt.Sprintf("%s %s got no acknowledgement for %s", human.Plural(l.Stuck, "open connection"),
		l.name, human.Millis(l.StuckMS))
	result.Evidence = []string{
		"The kernel keeps sending the same data, and waits twice as long each time. By default it gives up after about 15 minutes.",
		"New connections may work all the same: a NAT or firewall has forgotten this one, the peer is gone, or large packets are dropped.",
	}
	result.Fix = "Make the app reconnect, or restart it. To keep it from recurring, " +
		"turn on TCP keepalive at under the path's idle timeout " +
		"(4 minutes on Azure, 350 s on an AWS NAT gateway), and set TCP_USER_TIMEOUT or a timeout on each call."
}

func describeLoss(s *record.Snapshot, l link, result *report.Result) {
	result.Cause = report.CausePacketLoss
	if l.lossShare() >= criticalLossShare {
		result.Status = report.Critical
	}
	result.Summary = fmt.Sprintf("Open connections %s lose packets: %s of %s (%s) had to be sent again",
		l.name, human.Count(l.Retransmitted), human.Plural(l.Segments, "segment"), human.Percent(l.lossShare()))
	result.Evidence = []string{fmt.Sprintf("The kernel counted this on %s in %s. "+
		"Each loss of a small request or answer costs 200 ms or more.",
		human.Plural(l.Lossy, "connection"), vitals.SampledFor(s))}
	result.Fix = advice.Step(s, "The loss is on the path: the node's link, a firewall, a NAT or the peer's node. "+
		"Start with this node's own drops",
		advice.OnNodeAsAdmin.Run("node"))
}

func describeLeak(s *record.Snapshot, l link, result *report.Result) {
	result.Cause = report.CauseSocketLeak
	holder := "The app"
	if l.foreign {
		holder = "Another container of this pod"
	}
	if name := advice.Holder(s, l.address); name != "" && l.inbound {
		holder, result.Container = "Container "+name, name
	}
	result.Summary = fmt.Sprintf("%s leaks sockets: %s %s are in CLOSE_WAIT", holder, human.Plural(l.CloseWait, "connection"), l.name)
	result.Evidence = []string{fmt.Sprintf("The other side has closed them, and this one has not. Their number grew by %s in %s.",
		human.Count(l.Leaked), vitals.SampledFor(s))}
	if files := s.Vitals.Files; files != nil && !l.foreign && !files.AtMost {
		result.Evidence = append(result.Evidence, fmt.Sprintf("Each takes a file: %s has %s open, of a limit of %s.",
			files.Name, human.Count(files.Open), human.Count(files.Limit)))
	}
	result.Fix = "Close each connection or response body, on error paths too. A restart buys time."
}

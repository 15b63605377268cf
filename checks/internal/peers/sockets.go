package peers

import (
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// Linux gives connects the even ports first, so past half of the range each connect searches them all.
	portsWarnShare, portsCriticalShare = 0.5, 0.9
	// maxOfferedPeers keeps the command that tries them short.
	maxOfferedPeers = 5
	// maxSampleGapMS is the gap between two listings up to which no wait for a lost SYN slips through.
	maxSampleGapMS = 1000
)

func judgeStuckConnects(s *record.Snapshot, sockets *record.SocketVitals, b *budget.Budget) []report.Result {
	var results []report.Result
	for _, peer := range sockets.Peers {
		if peer.Stuck == 0 {
			continue
		}
		evidence := "None was seen to outlast its first retransmit, which fits single lost packets."
		if peer.MaxRetransmits > 0 {
			evidence = "One had already sent its SYN again " + human.Plural(peer.MaxRetransmits, "time") + "."
		}
		status := vitals.StallStatus(int64(vitals.PerMinute(s.Vitals, peer.Stuck)))
		if vitals.ByChance(s, peer.Stuck) {
			status = report.Info
		}
		results = append(results, report.Result{
			Subject: peer.Address, Status: status, Notable: status == report.Info,
			Summary: fmt.Sprintf("%s of the app's own connects to %s got no answer to a SYN in %s",
				human.Count(peer.Stuck), peer.Address, vitals.SampledFor(s)),
			Evidence: []string{evidence, "Open connections to this address: " + human.Count(peer.Established) + "."},
			Figures:  report.Figures{"stuck": float64(peer.Stuck), "max_retransmits": float64(peer.MaxRetransmits)},
			Fix:      advice.Step(s, "Measure the loss and rank its causes", advice.Here.Run("connect", peer.Address)),
		})
		if losesSYNs(b, peer.Address) {
			b.Blame(peer.Address, report.ShareConnect).Weigh(&results[len(results)-1])
		}
	}
	if len(results) > 0 {
		return results
	}
	result := report.Result{
		Subject: "app", Status: report.OK, Figures: report.Figures{"stuck": 0},
		Summary: fmt.Sprintf("None of the app's connects was stuck in %s over %s",
			human.Plural(sockets.Samples, "sample"), vitals.SampledFor(s)),
	}
	w := s.Vitals.Waits
	noneResent := w != nil && w.Unsampled != nil && w.Unsampled.SYNRetransmits == 0
	if sockets.LongestGapMS > maxSampleGapMS && !noneResent {
		result.Status = report.Unknown
		result.Evidence = []string{"Samples were up to " + human.Millis(sockets.LongestGapMS) +
			" apart, to spare the pod's CPU, so a 1 s wait could slip through."}
		result.Fix = advice.Step(s, "Test the app's peers directly",
			advice.Here.Run(append([]string{"connect"}, peersToTry(sockets, "HOST:PORT")...)...))
	}
	return []report.Result{vitals.BriefSample(s, result)}
}

func judgePorts(s *record.Snapshot, sockets *record.SocketVitals) []report.Result {
	if len(sockets.Peers) == 0 {
		return []report.Result{{Subject: "app", Status: report.OK, Summary: "The app holds no port towards any destination"}}
	}
	busiest := slices.MaxFunc(sockets.Peers, func(a, b record.Peer) int { return a.Ports - b.Ports })
	if sockets.EphemeralPorts == 0 {
		return []report.Result{{
			Subject: busiest.Address, Status: report.Unknown,
			Summary: "The app uses " + human.Plural(busiest.Ports, "port") + " here, of a range that could not be read",
			Fix:     advice.Step(s, "Compare it with", advice.Here.Tool("sysctl net.ipv4.ip_local_port_range")),
		}}
	}
	var results []report.Result
	for _, peer := range sockets.Peers {
		if result := judgePeerPorts(peer, sockets.EphemeralPorts); result.Status != report.OK || peer.Address == busiest.Address {
			results = append(results, result)
		}
	}
	return results
}

func judgePeerPorts(peer record.Peer, ports int) report.Result {
	result := report.Result{
		Subject: peer.Address, Status: report.OK,
		Summary: fmt.Sprintf("%s of the %s local ports in use towards this destination (%s)", human.Count(peer.Ports), human.Count(ports),
			human.Percent(float64(peer.Ports)/float64(ports))),
		Figures: report.Figures{"ports_used": float64(peer.Ports), "time_wait": float64(peer.TimeWait), "ports": float64(ports)},
	}
	taken := peer.Ports
	if peer.TimeWait > 0 {
		result.Evidence = []string{"Closed and in TIME_WAIT: " + human.Count(peer.TimeWait) + "."}
	}
	if peer.Reusable && peer.TimeWait > 0 {
		taken -= peer.TimeWait
		result.Evidence = append(result.Evidence, "The kernel may reuse those after a second (net.ipv4.tcp_tw_reuse).")
	}
	switch share := float64(taken) / float64(ports); {
	case share >= portsCriticalShare:
		result.Status = report.Critical
	case share >= portsWarnShare:
		result.Status = report.Warning
	case float64(peer.Ports) >= portsWarnShare*float64(ports):
		result.Status = report.Info
	default:
		return result
	}
	result.Evidence = append(result.Evidence,
		"Past half of the range connects slow down, and at its end they fail with \"cannot assign requested address\".")
	result.Fix = "The app holds its connections open: look for a leak, or bound its pool."
	if 2*peer.TimeWait >= peer.Ports {
		result.Fix = "Reuse connections (keep-alive, or a pool) in place of one for each request."
	}
	widerRange := advice.Entry(advice.Keyword("name", "net.ipv4.ip_local_port_range"), advice.String("value", "10000 65535"))
	result.Fix += " A wider range buys time:" + advice.YAML(advice.Object("securityContext", advice.List("sysctls", widerRange.Inline())))
	return result
}

func judgePeers(s *record.Snapshot, v *record.Vitals) []report.Result {
	if v.Sockets == nil {
		return nil
	}
	var lines []string
	for _, peer := range v.Sockets.Peers {
		if !peer.Probed {
			lines = append(lines, fmt.Sprintf("  %-22s %s open, %s closed lately", peer.Address,
				human.Count(peer.Established), human.Count(peer.TimeWait)))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	count := len(lines) + v.Sockets.UnlistedPeers
	addresses := human.Plural(count, "address")
	if v.Sockets.PeersUncounted {
		addresses = "at least " + addresses
	}
	if v.Sockets.UnlistedPeers > 0 {
		lines = append(lines, "These are the "+human.Count(len(lines))+" busiest.")
	}
	return []report.Result{{
		Subject: "app", Status: report.Info, Summary: "The app talks to " + addresses + " that this run did not test",
		Evidence: lines, Figures: report.Figures{"peers": float64(count)},
		Fix: advice.Step(s, "Test those that matter", advice.Here.Run(peersToTry(v.Sockets, "")...)),
	}}
}

func peersToTry(sockets *record.SocketVitals, otherwise string) []string {
	var addresses []string
	for _, peer := range sockets.Peers {
		if !peer.Probed && len(addresses) < maxOfferedPeers {
			addresses = append(addresses, peer.Address)
		}
	}
	if addresses == nil {
		return []string{otherwise}
	}
	return addresses
}

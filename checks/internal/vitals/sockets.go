package vitals

import (
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// manyStalls in one sample, each a wait of a second or more for someone, is an outage, not a passing delay.
	manyStalls = 10
	// Linux gives connects the even ports first, so past half of the range each connect searches them all.
	portsWarnShare, portsCriticalShare = 0.5, 0.9
	// maxFineListeners keeps a pod with many ports from filling the report with ok results.
	maxFineListeners = 4
	// maxOfferedPeers keeps the command that tries them short.
	maxOfferedPeers = 5
	// maxSampleGapMS is the gap between two listings up to which no wait for a lost SYN slips through.
	maxSampleGapMS = 1000
)

func judgeListeners(s *record.Snapshot, sockets *record.SocketVitals) []report.Result {
	var results []report.Result
	for _, queue := range sockets.Listeners {
		if result := judgeQueue(s, sockets, queue); result.Status != report.OK || len(results) < maxFineListeners {
			results = append(results, BriefSample(s, result))
		}
	}
	switch n := sockets.UnplacedOverflows; {
	case n > 0:
		results = append(results, report.Result{
			Subject: "app", Status: report.Warning, Confidence: report.Possible, Figures: report.Figures{"overflows": float64(n)},
			Summary:  fmt.Sprintf("An accept queue overflowed %s in %s", human.Plural(n, "time"), SampledFor(s)),
			Evidence: []string{"No listener that is still open accounts for it."},
			Fix:      "Watch again to catch the port:" + advice.Line(s, advice.Here.Run("app")),
		})
	case len(results) == 0:
		results = append(results, report.Result{Subject: "app", Status: report.Skipped, Summary: "The app listens on no TCP port"})
	}
	return results
}

func judgeQueue(s *record.Snapshot, sockets *record.SocketVitals, q record.ListenQueue) report.Result {
	result := report.Result{
		Subject: q.Address, Status: report.OK, Confidence: report.Likely,
		Summary: fmt.Sprintf("The accept queue did not overflow in %s (backlog %s)", SampledFor(s), human.Count(q.Backlog)),
		Figures: report.Figures{"overflows": float64(q.Overflows), "backlog": float64(q.Backlog), "peak_queued": float64(q.PeakQueued)},
	}
	backlogUnknown := sockets.Coarse && q.Overflows+q.OwnOverflows == 0
	if backlogUnknown {
		result.Summary = "The accept queue did not overflow in " + SampledFor(s)
		delete(result.Figures, "backlog")
	}
	mostlyFull := q.FullSamples >= 2 && 2*q.FullSamples > q.Samples
	switch {
	case q.Overflows > 0:
		result.Status = stallStatus(q.Overflows)
		result.Fix = backlogFix(q, sockets.MaxBacklog, mostlyFull)
		result.Summary = fmt.Sprintf("The accept queue of %s overflowed %s in %s (backlog %s)",
			q.Address, human.Plural(q.Overflows, "time"), SampledFor(s), human.Count(q.Backlog))
		result.Evidence = []string{"A client whose SYN is turned away waits 1 s or more, as if the network had lost it."}
	case q.OwnLoad && (q.OwnOverflows > 0 || mostlyFull):
		result.Status = report.Unknown
		result.Summary = "The accept queue was full, but podtriage's own connections may have filled it"
		result.Fix = "Watch with nothing sent:" + advice.Line(s, advice.Here.Run("app"))
	case mostlyFull:
		result.Status = report.Warning
		result.Fix = backlogFix(q, sockets.MaxBacklog, true)
		result.Summary = fmt.Sprintf("The accept queue of %s is full (backlog %s), so new clients must wait", q.Address, human.Count(q.Backlog))
	case q.OwnOverflows > 0:
		result.Status = report.Info
		result.Summary = fmt.Sprintf("The accept queue overflowed, but no more often than podtriage's own connects explain (backlog %s)", human.Count(q.Backlog))
	case backlogUnknown && sockets.UnplacedOverflows > 0:
		result.Status = report.Unknown
		result.Summary = "An accept queue overflowed, and without sock_diag it is not known whether it was this one"
		result.Fix = "Watch again to catch the port:" + advice.Line(s, advice.Here.Run("app"))
	case sockets.Overflows == nil:
		result.Status = report.Unknown
		result.Summary = "The kernel's count of overflows could not be read"
		result.Fix = "Look for ListenOverflows in:" + advice.Line(s, advice.Here.Tool("cat /proc/net/netstat"))
	}
	waiting := "up to " + human.Plural(q.PeakQueued, "connection") + " waiting."
	fill := fmt.Sprintf("It was full in %d of %s, with %s", q.FullSamples, human.Plural(q.Samples, "sample"), waiting)
	if sockets.Coarse {
		fill = "It had " + waiting
	}
	result.Evidence = append(result.Evidence, fill)
	if q.OwnOverflows > 0 {
		result.Evidence = append(result.Evidence, "Not counted: "+human.Plural(q.OwnOverflows, "overflow")+" that may be podtriage's own.")
	}
	if q.LifetimeDrops > 0 {
		result.Evidence = append(result.Evidence, "Since it began to listen it has dropped "+human.Plural(q.LifetimeDrops, "packet")+", for any reason.")
	}
	return result
}

func stallStatus(stalls int64) report.Status {
	if stalls >= manyStalls {
		return report.Critical
	}
	return report.Warning
}

func backlogFix(q record.ListenQueue, maxBacklog int, mostlyFull bool) string {
	fix := "Raise the backlog that the app passes to listen() (backlog= in nginx and gunicorn, acceptCount in Tomcat)."
	if maxBacklog > 0 && q.Backlog >= maxBacklog {
		fix = fmt.Sprintf("The backlog is capped by net.core.somaxconn, %s here. Raise that in the pod's securityContext.sysctls; "+
			"the kubelet must allow it with --allowed-unsafe-sysctls.", human.Count(maxBacklog))
	}
	if mostlyFull {
		return "The app is not keeping up with accept(): look for blocked workers or throttling, or add replicas. A longer queue only helps with bursts. " + fix
	}
	return fix + " If the queue still fills, the app needs more workers or replicas."
}

func judgeStuckConnects(s *record.Snapshot, sockets *record.SocketVitals) []report.Result {
	var results []report.Result
	for _, peer := range sockets.Peers {
		if peer.Stuck == 0 {
			continue
		}
		evidence := "None was seen to outlast its first retransmit, which fits single lost packets."
		if peer.MaxRetransmits > 0 {
			evidence = "One had already sent its SYN again " + human.Plural(peer.MaxRetransmits, "time") + "."
		}
		status := stallStatus(int64(PerMinute(s.Vitals, peer.Stuck)))
		if ByChance(s, peer.Stuck) {
			status = report.Info
		}
		results = append(results, report.Result{
			Subject: peer.Address, Status: status, Notable: status == report.Info,
			Summary:  fmt.Sprintf("%s of the app's own connects to %s got no answer to a SYN in %s", human.Count(peer.Stuck), peer.Address, SampledFor(s)),
			Evidence: []string{evidence, "Open connections to this address: " + human.Count(peer.Established) + "."},
			Figures:  report.Figures{"stuck": float64(peer.Stuck), "max_retransmits": float64(peer.MaxRetransmits)},
			Fix:      "Measure the loss and rank its causes:" + advice.Line(s, advice.Here.Run("connect", peer.Address)),
		})
	}
	if len(results) > 0 {
		return results
	}
	result := report.Result{
		Subject: "app", Status: report.OK, Figures: report.Figures{"stuck": 0},
		Summary: fmt.Sprintf("None of the app's connects was stuck in %s over %s", human.Plural(sockets.Samples, "sample"), SampledFor(s)),
	}
	waits := s.Vitals.Waits
	noneResent := waits != nil && waits.Unsampled != nil && waits.Unsampled.SYNRetransmits == 0
	if sockets.LongestGapMS > maxSampleGapMS && !noneResent {
		result.Status = report.Unknown
		result.Evidence = []string{"Samples were up to " + human.Millis(sockets.LongestGapMS) + " apart, to spare the pod's CPU, so a 1 s wait could slip through."}
		result.Fix = "Test the app's peers directly:" + advice.Line(s, advice.Here.Run(append([]string{"connect"}, peersToTry(sockets, "HOST:PORT")...)...))
	}
	return []report.Result{BriefSample(s, result)}
}

func judgePorts(s *record.Snapshot, sockets *record.SocketVitals) []report.Result {
	if len(sockets.Peers) == 0 {
		return []report.Result{{Subject: "app", Status: report.OK, Summary: "The app holds no port towards any destination"}}
	}
	busiest := slices.MaxFunc(sockets.Peers, func(a, b record.Peer) int { return a.Ports - b.Ports })
	if sockets.EphemeralPorts == 0 {
		return []report.Result{{
			Subject: busiest.Address, Status: report.Unknown, Summary: "The app uses " + human.Plural(busiest.Ports, "port") + " here, of a range that could not be read",
			Fix: "Compare it with:" + advice.Line(s, advice.Here.Tool("sysctl net.ipv4.ip_local_port_range")),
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
	result.Evidence = append(result.Evidence, "Past half of the range connects slow down, and at its end they fail with \"cannot assign requested address\".")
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
			lines = append(lines, fmt.Sprintf("  %-22s %s open, %s closed lately", peer.Address, human.Count(peer.Established), human.Count(peer.TimeWait)))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return []report.Result{{
		Subject: "app", Status: report.Info, Summary: "The app talks to " + human.Plural(len(lines), "address") + " that this run did not test",
		Evidence: lines, Figures: report.Figures{"peers": float64(len(lines))},
		Fix: "Test those that matter:" + advice.Line(s, advice.Here.Run(peersToTry(v.Sockets, "")...)),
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

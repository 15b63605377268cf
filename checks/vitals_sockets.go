package checks

import (
	"fmt"
	"slices"

	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// manyStalls in one watch, each a wait of a second or more for someone, is an outage and no blip.
	manyStalls = 10
	// Linux gives connects the even ports first, so past half of the range each connect searches them all.
	portsWarnShare, portsCriticalShare = 0.5, 0.9
	// maxFineListeners keeps a pod with many ports from burying the report in good news.
	maxFineListeners = 4
	// maxOfferedPeers keeps the command that tries them short.
	maxOfferedPeers = 5
	// maxSampleGapMS is the gap between two listings up to which no wait for a lost SYN slips through.
	maxSampleGapMS = 1000
)

func listenQueueCheck() Check {
	return Check{
		ID: "app.listen-queue", Title: "Accept queue overflows", Subject: "the listening address",
		Doc: "When an app accepts connections more slowly than they come, the queue fills and the kernel drops SYNs. " +
			"Clients wait 1 s or more, just as with a lossy network, and the app sees nothing.\n\n" +
			"The namespace's ListenOverflows counter proves an overflow, and each listener's own drops tell the port. " +
			"What podtriage's own connects may account for is left out.",
		Verdicts: "A warning for any overflow during the watch, or a queue that is full most of the time; critical from 10 overflows. " +
			"Unknown when podtriage's own whole connections may have filled the queue.",
		Figures: []FigureDoc{
			{"overflows", "packets of other clients that the full queue turned away during the watch"},
			{"backlog", "the queue's limit"},
			{"peak_queued", "the most connections seen waiting"},
		},
		evaluate: ofSockets("the accept queues", judgeListeners),
	}
}

func judgeListeners(s *record.Snapshot, sockets *record.SocketVitals) []Result {
	var results []Result
	for _, queue := range sockets.Listeners {
		if result := judgeQueue(s, sockets, queue); result.Status != OK || len(results) < maxFineListeners {
			results = append(results, briefWatch(s, result))
		}
	}
	switch n := sockets.UnplacedOverflows; {
	case n > 0:
		results = append(results, Result{
			Subject: "app", Status: Warning, Figures: Figures{"overflows": float64(n)},
			Summary:  fmt.Sprintf("An accept queue overflowed %s in %s", human.Plural(n, "time"), vitalsWatched(s)),
			Evidence: []string{"No listener that is still open accounts for it."},
			Fix:      "Watch again to catch the port:" + commandLine(rerunCommand(s, "app")),
		})
	case len(results) == 0:
		results = append(results, Result{Subject: "app", Status: Skipped, Summary: "The app listens on no TCP port"})
	}
	return results
}

func judgeQueue(s *record.Snapshot, sockets *record.SocketVitals, q record.ListenQueue) Result {
	result := Result{
		Subject: q.Address, Status: OK,
		Summary: fmt.Sprintf("The accept queue did not overflow in %s (backlog %s)", vitalsWatched(s), human.Count(q.Backlog)),
		Figures: Figures{"overflows": float64(q.Overflows), "backlog": float64(q.Backlog), "peak_queued": float64(q.PeakQueued)},
	}
	mostlyFull := q.FullSamples >= 2 && 2*q.FullSamples > q.Samples
	switch {
	case q.Overflows > 0:
		result.Status, result.Fix = stallStatus(q.Overflows), backlogFix(q, sockets.MaxBacklog, mostlyFull)
		result.Summary = fmt.Sprintf("The accept queue overflowed %s in %s (backlog %s)", human.Plural(q.Overflows, "time"), vitalsWatched(s), human.Count(q.Backlog))
		result.Evidence = []string{"A client whose SYN is turned away waits 1 s or more, as if the network had lost it."}
	case q.OwnLoad && (q.OwnOverflows > 0 || mostlyFull):
		result.Status, result.Summary = Unknown, "The accept queue was full, but podtriage's own connections may have filled it"
		result.Fix = "Watch with nothing sent:" + commandLine(rerunCommand(s, "app"))
	case mostlyFull:
		result.Status, result.Fix = Warning, backlogFix(q, sockets.MaxBacklog, true)
		result.Summary = fmt.Sprintf("The accept queue is full (backlog %s), so new clients must wait", human.Count(q.Backlog))
	case q.OwnOverflows > 0:
		result.Status = Info
		result.Summary = fmt.Sprintf("The accept queue overflowed, but no more often than podtriage's own connects explain (backlog %s)", human.Count(q.Backlog))
	case sockets.Overflows == nil:
		result.Status, result.Summary = Unknown, "The kernel's count of overflows could not be read"
		result.Fix = "Look for ListenOverflows in:" + commandLine("cat /proc/net/netstat")
	}
	result.Evidence = append(result.Evidence, fmt.Sprintf("It was full at %d of %s, with up to %s waiting.",
		q.FullSamples, human.Plural(q.Samples, "look"), human.Plural(q.PeakQueued, "connection")))
	if q.OwnOverflows > 0 {
		result.Evidence = append(result.Evidence, "Not counted: "+human.Plural(q.OwnOverflows, "overflow")+" that may be podtriage's own.")
	}
	if q.LifetimeDrops > 0 {
		result.Evidence = append(result.Evidence, "Since it began to listen it has dropped "+human.Plural(q.LifetimeDrops, "packet")+", for any reason.")
	}
	return result
}

func stallStatus(stalls int64) Status {
	if stalls >= manyStalls {
		return Critical
	}
	return Warning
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

func appSYNLossCheck() Check {
	return Check{
		ID: "app.syn-loss", Title: "The app's own stuck connects", Subject: "the destination",
		Doc: "The app's sockets in SYN_SENT are listed about twice a second. One that has been retransmitted, or is still there 400 ms later, " +
			"is waiting for an answer that did not come. Nothing is sent, and podtriage's own sockets are left out.\n\n" +
			"This shows where the app suffers, not how often: connects that succeed at once are never seen.",
		Verdicts: "A warning for any stuck connect, critical from 10 to one destination. Unknown when there are so many sockets that they could not be listed once a second.",
		Figures:  []FigureDoc{{"stuck", "connects seen waiting"}, {"max_retransmits", "the most SYNs that one of them sent again"}},
		evaluate: ofSockets("the app's connects", judgeStuckConnects),
	}
}

func judgeStuckConnects(s *record.Snapshot, sockets *record.SocketVitals) []Result {
	var results []Result
	for _, peer := range sockets.Peers {
		if peer.Stuck == 0 {
			continue
		}
		evidence := "None was seen to outlast its first retransmit, which fits single lost packets."
		if peer.MaxRetransmits > 0 {
			evidence = "One had already sent its SYN again " + human.Plural(peer.MaxRetransmits, "time") + "."
		}
		results = append(results, Result{
			Subject: peer.Address, Status: stallStatus(int64(peer.Stuck)),
			Summary:  fmt.Sprintf("%s of the app's own connects got no answer to a SYN in %s", human.Count(peer.Stuck), vitalsWatched(s)),
			Evidence: []string{evidence, "Open connections to this address: " + human.Count(peer.Established) + "."},
			Figures:  Figures{"stuck": float64(peer.Stuck), "max_retransmits": float64(peer.MaxRetransmits)},
			Fix:      "Measure the loss and rank its causes:" + commandLine(rerunCommand(s, "connect", peer.Address)),
		})
	}
	if len(results) > 0 {
		return results
	}
	result := Result{
		Subject: "app", Status: OK, Figures: Figures{"stuck": 0},
		Summary: fmt.Sprintf("None of the app's connects was stuck at %s in %s", human.Plural(sockets.Samples, "look"), vitalsWatched(s)),
	}
	if sockets.LongestGapMS > maxSampleGapMS {
		result.Status = Unknown
		result.Evidence = []string{"Looks were up to " + human.Millis(sockets.LongestGapMS) + " apart, to spare the pod's CPU, so a 1 s wait could slip through."}
		result.Fix = "Test the app's peers directly:" + commandLine(rerunCommand(s, append([]string{"connect"}, peersToTry(sockets, "HOST:PORT")...)...))
	}
	return []Result{briefWatch(s, result)}
}

func portsCheck() Check {
	return Check{
		ID: "app.ports", Title: "Ephemeral ports", Subject: "the destination",
		Doc: "Each connection to one address and port needs a local port of its own, and keeps it for 60 s after it closes. " +
			"An app that does not reuse connections runs out at about 470 a second: connects first slow down, then fail with EADDRNOTAVAIL.\n\n" +
			"Where podtriage connects too, only sockets known not to be its own are counted.",
		Verdicts: "A warning at half of the port range towards one destination, critical at 90%. Ports in TIME_WAIT do not count where the kernel may reuse them.",
		Figures: []FigureDoc{
			{"ports_used", "the most ports in use at once"}, {"time_wait", "of those, the ones in TIME_WAIT"}, {"ports", "the size of the range"},
		},
		evaluate: ofSockets("the app's use of ports", judgePorts),
	}
}

func judgePorts(_ *record.Snapshot, sockets *record.SocketVitals) []Result {
	if len(sockets.Peers) == 0 {
		return []Result{{Subject: "app", Status: OK, Summary: "The app holds no port towards any destination"}}
	}
	busiest := slices.MaxFunc(sockets.Peers, func(a, b record.Peer) int { return a.Ports - b.Ports })
	if sockets.EphemeralPorts == 0 {
		return []Result{{
			Subject: busiest.Address, Status: Unknown, Summary: "The app uses " + human.Plural(busiest.Ports, "port") + " here, of a range that could not be read",
			Fix: "Compare it with:" + commandLine("sysctl net.ipv4.ip_local_port_range"),
		}}
	}
	var results []Result
	for _, peer := range sockets.Peers {
		if result := judgePeerPorts(peer, sockets.EphemeralPorts); result.Status != OK || peer.Address == busiest.Address {
			results = append(results, result)
		}
	}
	return results
}

func judgePeerPorts(peer record.Peer, ports int) Result {
	result := Result{
		Subject: peer.Address, Status: OK,
		Summary: fmt.Sprintf("%s of the %s local ports in use towards this destination (%s)", human.Count(peer.Ports), human.Count(ports),
			human.Percent(float64(peer.Ports)/float64(ports))),
		Figures: Figures{"ports_used": float64(peer.Ports), "time_wait": float64(peer.TimeWait), "ports": float64(ports)},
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
		result.Status = Critical
	case share >= portsWarnShare:
		result.Status = Warning
	case float64(peer.Ports) >= portsWarnShare*float64(ports):
		result.Status = Info
	default:
		return result
	}
	result.Evidence = append(result.Evidence, "Past half of the range connects slow down, and at its end they fail with \"cannot assign requested address\".")
	result.Fix = "The app holds its connections open: look for a leak, or bound its pool."
	if 2*peer.TimeWait >= peer.Ports {
		result.Fix = "Reuse connections (keep-alive, or a pool) in place of one for each request."
	}
	result.Fix += " A wider range buys time:\n  securityContext:\n    sysctls:\n    - {name: net.ipv4.ip_local_port_range, value: \"10000 65535\"}"
	return result
}

func peersCheck() Check {
	return Check{
		ID: "app.peers", Title: "The app's peers", Subject: "app",
		Doc:      "The addresses that the app connects to are the targets worth testing. They are listed from its sockets, and nothing is sent to them unless you name them.",
		Verdicts: "Info when the app has peers that this run did not test.",
		Figures:  []FigureDoc{{"peers", "the peers listed"}},
		evaluate: whileWatching(judgePeers),
	}
}

func judgePeers(s *record.Snapshot, v *record.Vitals) []Result {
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
	return []Result{{
		Subject: "app", Status: Info, Summary: "The app talks to " + human.Plural(len(lines), "address") + " that this run did not test",
		Evidence: lines, Figures: Figures{"peers": float64(len(lines))},
		Fix: "Test those that matter:" + commandLine(rerunCommand(s, peersToTry(v.Sockets, "")...)),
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

// Package peers judges the app's own connections: slow dependencies, lost packets, failed connects and ports.
package peers

import (
	"fmt"

	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/internal/method"
	"podtriage/probes/record"
)

// Rows lists this package's checks.
func Rows(pod *budget.Pod) []catalog.Row {
	return []catalog.Row{dependencyRow(pod), nagleRow(pod), connectionsRow(pod), refusedRow(),
		appSYNLossCheck(pod), portsCheck(), peersCheck()}
}

func dependencyRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppDependency, Title: "Slow dependencies", Subject: "the peer",
			Cause: report.CauseSlowDependency, Topic: "slow dependencies", Picture: display.Dependencies,
			Discovers: true, Demo: "dependency",
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "A call lasts from the app's last write to the peer's answer. The kernel keeps those times for each connection, " +
				"and tells of the connections that close between two samples. " +
				"A call that is older than every request, or that goes on when there is none, is a background poll and blames nobody.\n\n" +
				"A peer is named by its Service or pod where that is known. Peers behind UDP are not seen.",
			Verdicts: fmt.Sprintf("%s The cause is %s when each request makes %d or more calls that take under %s, "+
				"or opens its own connection for such calls. "+
				"A warning too when a peer takes no data for %s, or resets %d calls and most of all. "+
				"Info for any other wait of %s or more.",
				budget.Verdict, report.CauseRoundTrips, manyRoundTrips, phrase.Duration(method.SlowCall),
				human.Millis(notReadingMS), minResets, human.Millis(waits.NotableWaitMS)),
			Figures: []report.FigureDoc{
				{Name: "connections", Kind: report.Level, Meaning: "the most connections that were open at once"},
				{Name: "waiting", Kind: report.Level, Meaning: "the most that waited for an answer"},
				{Name: "oldest_ms", Kind: report.Time, Noise: report.Tail, Worse: report.Higher, Meaning: "the longest wait seen"},
				{Name: "not_reading", Kind: report.Level, Meaning: "the most on which the peer took no more data"},
				{Name: "request_share", Kind: report.Share, Meaning: "the share of the requests' time that went to this peer"},
			},
		},
		Evaluate: waits.NeedsTCPInfo("whom the app waits for", pod.Judge(judgeDependencies)),
	}
}

func nagleRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppNagle, Title: "Stalls for a delayed ACK", Subject: "the peer, or the listener",
			Cause: report.CauseNagle, Topic: "delayed ACKs", Discovers: true,
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "When a message is written in two small pieces, Nagle's algorithm holds the second back until the " +
				"first is acknowledged, " +
				"and the other side holds its ACK back for 40 ms. The app's own stall shows as unsent bytes behind unacknowledged ones. " +
				"A peer's shows as answers in two parts, 40 ms apart, with no bare ACK before them.",
			Verdicts: budget.Verdict,
			Figures: []report.FigureDoc{
				{Name: "stalls", Kind: report.Count, Worse: report.Higher, Meaning: "how often a stall was seen"},
			},
		},
		Evaluate: waits.NeedsTCPInfo("whether the app waits for delayed ACKs", pod.Judge(judgeNagle)),
	}
}

func connectionsRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppConnections, Title: "Open connections", Subject: "the peer, or the listener",
			Cause: report.CausePacketLoss, Topic: "lost packets", Picture: display.Connections, Discovers: true,
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "A new connect that works says nothing of the connections that the app has open. " +
				"The kernel counts each one's retransmits, " +
				"knows one that gets no acknowledgement at all, and keeps in CLOSE_WAIT those that only the other side has closed.\n\n" +
				"Only what this pod sends is counted. Loss on the way in shows as a slow peer.",
			Verdicts: fmt.Sprintf("A warning from %d retransmits that are %s of the segments to a peer, "+
				"or %s of those to several clients; critical at %s. "+
				"A warning for a connection to a peer with %d unanswered retransmits in a row, or for %d such clients; critical after %s. "+
				"A warning when CLOSE_WAIT grows by %d, or stands at %d or half the limit of open files.",
				minLost, phrase.Percent(peerLossShare), phrase.Percent(clientLossShare),
				phrase.Percent(criticalLossShare), method.StuckRetransmits, minClients,
				human.Millis(criticalStuckMS), minLeaked, manyCloseWait),
			Figures: []report.FigureDoc{
				{
					Name: "segments", Kind: report.Count, Noise: report.Incidental,
					Meaning: "segments with data that were sent during the watch",
				},
				{
					Name: "retransmitted", Kind: report.OutOf, Of: "segments", Worse: report.Higher,
					Meaning: "those that had to be sent again",
				},
				{
					Name: "stuck", Kind: report.Level, Worse: report.Higher,
					Meaning: "the most connections at once that got no acknowledgement",
				},
				{Name: "close_wait", Kind: report.Level, Worse: report.Higher, Meaning: "connections that only the other side has closed"},
			},
		},
		Evaluate: waits.NeedsTCPInfo("the app's open connections", pod.Judge(judgeConnections)),
	}
}

func refusedRow() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppRefused, Title: "The app's refused connects", Subject: "app",
			Cause: report.CauseUnreachable, Topic: "refused connects",
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "A connect that is refused ends within a round trip, so no sample sees it. The pod's counters do, " +
				"and its close notice names the host. " +
				"podtriage's own connects are left out.",
			Verdicts: fmt.Sprintf("A warning from %d failures, at %d a second or more, that are %s of the pod's connects. "+
				"Info from %[1]d otherwise.",
				minRefused, minRefusedPerSecond, phrase.Percent(refusedShare)),
			Figures: []report.FigureDoc{
				{Name: "connects", Kind: report.Count, Noise: report.Incidental, Meaning: "the pod's connects during the watch"},
				{
					Name: "failed", Kind: report.OutOf, Of: "connects", Worse: report.Higher,
					Meaning: "those that were refused or found no route",
				},
			},
		},
		Evaluate: waits.OfWaits("whether the app's connects are refused", judgeRefused),
	}
}

func appSYNLossCheck(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppSYNLoss, Title: "The app's own stuck connects", Subject: "the destination",
			Cause: report.CauseSYNLoss, Topic: "lost SYNs",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.StuckConnects, Discovers: true, Window: vitals.SecondsWatched,
			Doc: fmt.Sprintf("The app's sockets in SYN_SENT are listed five times a second. One that has been retransmitted, "+
				"or is still there %s later, "+
				"is waiting for an answer that did not come. Nothing is sent, and podtriage's own sockets are left out.\n\n"+
				"This shows where the app suffers, not how often: connects that succeed at once are never seen.",
				phrase.Duration(method.SettleTime)),
			Verdicts: fmt.Sprintf("A warning for any stuck connect, critical from %d to one destination. "+
				"Unknown when there are so many sockets that they could not be listed every %s.",
				vitals.ManyStalls, phrase.Millis(maxSampleGapMS)),
			Figures: []report.FigureDoc{
				{Name: "stuck", Kind: report.Count, Worse: report.Higher, Meaning: "connects seen waiting"},
				{Name: "max_retransmits", Kind: report.Level, Meaning: "the most SYNs that one of them sent again"},
			},
		},
		Evaluate: vitals.OfSockets("the app's connects", func(s *record.Snapshot, sockets *record.SocketVitals) []report.Result {
			return judgeStuckConnects(s, sockets, pod.Of(s))
		}),
	}
}

func portsCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppPorts, Title: "Ephemeral ports", Subject: "the destination",
			Cause: report.CausePorts, Topic: "ports",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.Ports, Discovers: true,
			Doc: "Each connection to one address and port needs a local port of its own, and keeps it for 60 s after it closes. " +
				"An app that does not reuse connections runs out at about 470 a second: connects first slow down, " +
				"then fail with EADDRNOTAVAIL.\n\n" +
				"Where podtriage connects too, only sockets known not to be its own are counted.",
			Verdicts: fmt.Sprintf("A warning at %s of the port range towards one destination, critical at %s. "+
				"Ports in TIME_WAIT do not count where the kernel may reuse them.",
				phrase.Percent(portsWarnShare), phrase.Percent(portsCriticalShare)),
			Figures: []report.FigureDoc{
				{Name: "ports_used", Kind: report.Level, Worse: report.Higher, Meaning: "the most ports in use at once"},
				{Name: "time_wait", Kind: report.Level, Meaning: "of those, the ones in TIME_WAIT"},
				{Name: "ports", Kind: report.Level, Meaning: "the size of the range"},
			},
		},
		Evaluate: vitals.OfSockets("the app's use of ports", judgePorts),
	}
}

func peersCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppPeers, Title: "The app's peers", Subject: "app",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.Peers,
			Doc: "The addresses that the app connects to are the targets worth testing. " +
				"They are listed from its sockets, and nothing is sent to them unless you name them.",
			Verdicts: "Info when the app has peers that this run did not test.",
			Figures: []report.FigureDoc{
				{Name: "peers", Kind: report.Level, Meaning: "the peers listed"},
			},
		},
		Evaluate: vitals.WhileSampling(judgePeers),
	}
}

// Package peers judges the app's own connections: slow dependencies, lost packets, failed connects and ports.
package peers

import (
	"fmt"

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
func Rows() []catalog.Row {
	return []catalog.Row{dependencyRow(), connectionsRow(), refusedRow(), appSYNLossCheck(), portsCheck(), peersCheck()}
}

func dependencyRow() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppDependency, Title: "Slow dependencies", Subject: "the peer",
			Cause: report.CauseSlowDependency, Topic: "slow dependencies", Picture: display.Dependencies, Discovers: true, Demo: "dependency",
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "A connection waits for its peer when the app spoke last and the peer has acknowledged that. Each sample sets these waits beside " +
				"the app's own requests. A wait that is older than every request, or that goes on when there is none, is a background poll and blames nobody.\n\n" +
				"A peer is named by its Service where the Service links tell. Peers behind a Unix socket or UDP are not seen.",
			Verdicts: fmt.Sprintf("A warning when requests suffer, or most take %s or more, and %s of their time goes to one peer or every connection to it is in use. "+
				"Also when a peer takes no data for %s. Critical when %s is. Info for any other wait of %s or more.",
				human.Millis(float64(method.SlowRequest.Milliseconds())), phrase.Percent(waits.MostTime), human.Millis(notReadingMS), id.AppRequests, human.Millis(waits.NotableWaitMS)),
			Figures: []report.FigureDoc{
				{Name: "connections", Kind: report.Level, Meaning: "the most connections that were open at once"},
				{Name: "waiting", Kind: report.Level, Meaning: "the most that waited for an answer"},
				{Name: "oldest_ms", Kind: report.Time, Noise: report.Tail, Worse: report.Higher, Meaning: "the longest wait seen"},
				{Name: "not_reading", Kind: report.Level, Meaning: "the most on which the peer took no more data"},
				{Name: "request_share", Kind: report.Share, Meaning: "the share of the requests' time that went to this peer"},
			},
		},
		Evaluate: waits.NeedsTCPInfo("whom the app waits for", judgeDependencies),
	}
}

func connectionsRow() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppConnections, Title: "Open connections", Subject: "the peer, or the listener",
			Cause: report.CausePacketLoss, Topic: "lost packets", Picture: display.Connections, Discovers: true,
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "A new connect that works says nothing of the connections that the app has open. The kernel counts each one's retransmits, " +
				"knows one that gets no acknowledgement at all, and keeps in CLOSE_WAIT those that only the other side has closed.\n\n" +
				"Only what this pod sends is counted. Loss on the way in shows as a slow peer.",
			Verdicts: fmt.Sprintf("A warning from %d retransmits that are %s of the segments to a peer, or %s of those to several clients; critical at %s. "+
				"A warning for a connection to a peer with %d unanswered retransmits in a row, or for %d such clients; critical after %s. "+
				"A warning when CLOSE_WAIT grows by %d, or stands at %d or half the limit of open files.",
				minLost, phrase.Percent(peerLossShare), phrase.Percent(clientLossShare), phrase.Percent(criticalLossShare), method.StuckRetransmits, minClients,
				human.Millis(criticalStuckMS), minLeaked, manyCloseWait),
			Figures: []report.FigureDoc{
				{Name: "segments", Kind: report.Count, Noise: report.Incidental, Meaning: "segments with data that were sent during the watch"},
				{Name: "retransmitted", Kind: report.OutOf, Of: "segments", Worse: report.Higher, Meaning: "those that had to be sent again"},
				{Name: "stuck", Kind: report.Level, Worse: report.Higher, Meaning: "the most connections at once that got no acknowledgement"},
				{Name: "close_wait", Kind: report.Level, Worse: report.Higher, Meaning: "connections that only the other side has closed"},
			},
		},
		Evaluate: waits.NeedsTCPInfo("the app's open connections", judgeConnections),
	}
}

func refusedRow() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppRefused, Title: "The app's refused connects", Subject: "app", Cause: report.CauseUnreachable, Topic: "refused connects",
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "A connect that is refused ends within a round trip, so no sample sees it. The pod's counters do, without its address. " +
				"podtriage's own connects are left out.",
			Verdicts: fmt.Sprintf("A warning from %d failures, at %d a second or more, that are %s of the pod's connects. Info from %[1]d otherwise.",
				minRefused, minRefusedPerSecond, phrase.Percent(refusedShare)),
			Figures: []report.FigureDoc{
				{Name: "connects", Kind: report.Count, Noise: report.Incidental, Meaning: "the pod's connects during the watch"},
				{Name: "failed", Kind: report.OutOf, Of: "connects", Worse: report.Higher, Meaning: "those that were refused or found no route"},
			},
		},
		Evaluate: waits.OfWaits("whether the app's connects are refused", judgeRefused),
	}
}

func appSYNLossCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppSYNLoss, Title: "The app's own stuck connects", Subject: "the destination",
			Cause: report.CauseSYNLoss, Topic: "lost SYNs",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.StuckConnects, Discovers: true, Window: vitals.SecondsWatched,
			Doc: fmt.Sprintf("The app's sockets in SYN_SENT are listed five times a second. One that has been retransmitted, or is still there %s later, "+
				"is waiting for an answer that did not come. Nothing is sent, and podtriage's own sockets are left out.\n\n"+
				"This shows where the app suffers, not how often: connects that succeed at once are never seen.",
				phrase.Duration(method.SettleTime)),
			Verdicts: fmt.Sprintf("A warning for any stuck connect, critical from %d to one destination. Unknown when there are so many sockets that they could not be listed every %s.",
				vitals.ManyStalls, phrase.Millis(maxSampleGapMS)),
			Figures: []report.FigureDoc{
				{Name: "stuck", Kind: report.Count, Worse: report.Higher, Meaning: "connects seen waiting"},
				{Name: "max_retransmits", Kind: report.Level, Meaning: "the most SYNs that one of them sent again"},
			},
		},
		Evaluate: vitals.OfSockets("the app's connects", judgeStuckConnects),
	}
}

func portsCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppPorts, Title: "Ephemeral ports", Subject: "the destination",
			Cause: report.CausePorts, Topic: "ports",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.Ports, Discovers: true,
			Doc: "Each connection to one address and port needs a local port of its own, and keeps it for 60 s after it closes. " +
				"An app that does not reuse connections runs out at about 470 a second: connects first slow down, then fail with EADDRNOTAVAIL.\n\n" +
				"Where podtriage connects too, only sockets known not to be its own are counted.",
			Verdicts: fmt.Sprintf("A warning at %s of the port range towards one destination, critical at %s. Ports in TIME_WAIT do not count where the kernel may reuse them.",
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
			Doc:      "The addresses that the app connects to are the targets worth testing. They are listed from its sockets, and nothing is sent to them unless you name them.",
			Verdicts: "Info when the app has peers that this run did not test.",
			Figures: []report.FigureDoc{
				{Name: "peers", Kind: report.Level, Meaning: "the peers listed"},
			},
		},
		Evaluate: vitals.WhileSampling(judgePeers),
	}
}

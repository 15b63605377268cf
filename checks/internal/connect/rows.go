package connect

import (
	"fmt"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/network"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/method"
	"podtriage/internal/traffic"
	"podtriage/probes/record"
)

// Rows lists this package's checks.
func Rows() []catalog.Row {
	return []catalog.Row{synLossCheck(), connectFailuresCheck(), connectStallCheck(), interceptedCheck()}
}

func connectFailuresCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.ConnectFailures, Title: "Connects that fail", Subject: connectSubject,
			Cause: report.CauseUnreachable, Topic: "failed connects",
			Sensor: record.SensorConnect, Panel: display.Connects, Picture: display.FailedConnects,
			Rejudge: withFleetSpread(judgeConnectFailures),
			Doc: fmt.Sprintf("A connect can be refused, time out, find no route, or find no free local port. When all of them "+
				"fail, nothing listens or something blocks the way. When a steady share fails, a Service probably "+
				"still sends to a dead endpoint.\n\n"+
				"podtriage stops after %d failures with no success. A policy may well keep a pod from the API "+
				"Service, so its silence is no alarm.\n\n"+
				"A name's first address gets the sample, and up to %d more get %d connects each.",
				method.GiveUpAfter, method.MaxAddresses-1, method.OtherAddressConnects),
			Verdicts: fmt.Sprintf("Critical: every attempt failed, or %d or more that are at least %s of the attempts. "+
				"Warning: any failure, or a dead address among a name's others. Info: the API Service never answered, "+
				"or the server answers in the other address family alone. Ok otherwise.",
				criticalConnects, phrase.Percent(network.TolerableLoss)),
			Figures: []report.FigureDoc{
				{Name: "attempts", Kind: report.Count, Noise: report.Incidental, Meaning: "connects that ended"},
				{Name: "refused", Kind: report.OutOf, Of: "attempts", Worse: report.Higher, Meaning: "answered with a reset"},
				{Name: "timed_out", Kind: report.OutOf, Of: "attempts", Worse: report.Higher, Meaning: "not answered within the timeout"},
				{
					Name: "unreachable", Kind: report.OutOf, Of: "attempts",
					Worse: report.Higher, Meaning: "no route, or rejected on the way",
				},
				{
					Name: "no_ports", Kind: report.OutOf, Of: "attempts",
					Worse: report.Higher, Meaning: "not sent, for lack of a free local port",
				},
			},
		},
		Evaluate: eachTarget(judgeConnectFailures),
	}
}

func interceptedCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.ConnectIntercepted, Title: "A proxy answers in the target's place", Subject: connectSubject,
			Cause:  report.CauseIntercepted,
			Sensor: record.SensorConnect, Panel: display.Connects,
			Doc: "A service mesh's sidecar, or any other redirect, completes every handshake itself, even to an " +
				"address where nothing is. Connects then look perfect and say nothing about the network.\n\n" +
				"podtriage sends nothing extra to find this out: while its first connect is open, it looks for the " +
				"other end among the sockets of its own network namespace. A proxy outside that namespace shows " +
				"only with --closed-port, when a port that should refuse connects answers them.",
			Verdicts: fmt.Sprintf("Warning: a local socket answered for a named target, or the closed port answered; "+
				"for the API Service, and in a default run, this is info. Info: a public address answers in under %s. "+
				"Unknown: the sockets could not be listed, and the answers came within %s. Ok otherwise.",
				phrase.Millis(sameMachineMS), phrase.Millis(otherMachineMS)),
		},
		Evaluate: eachTarget(judgeInterception),
	}
}

func synLossCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.ConnectSYNLoss, Title: "Connects that wait for a retransmitted SYN", Subject: connectSubject,
			Cause: report.CauseSYNLoss, Topic: "lost SYNs",
			Sensor: record.SensorConnect, Panel: display.Connects, Picture: display.Retransmits, Demo: "syn-loss", Pool: lossPool(),
			Rejudge: withFleetSpread(judgeSYNLoss),
			Doc: fmt.Sprintf("When a SYN or its reply is lost, the kernel waits a whole second before it sends the SYN again. "+
				"The average hides this, and the 99th percentile rises by exactly 1 s, 2 s or 3 s.\n\n"+
				"podtriage makes %d connects at %d a second, and asks the kernel (TCP_INFO) whether each was "+
				"retransmitted and which packet was lost. A gap is a retransmit together with its wait, so a pause "+
				"of podtriage itself is never counted. In a pod the API Service is measured too, for comparison.\n\n"+
				"A gap proves a lost packet, not its cause. The suspects are ranked from the pattern of the loss, "+
				"and each comes with the command that settles it.",
				traffic.DefaultConnects, traffic.SafeRate),
			Verdicts: fmt.Sprintf("Critical: %d or more gaps that are at least %s of the attempts. Warning: any gap. "+
				"Unknown: a clean sample too small to rule out %s with %s confidence (fewer than %d connects), "+
				"one with timeouts, or one that a proxy answered. Ok otherwise.",
				criticalConnects, phrase.Percent(network.TolerableLoss), phrase.Percent(network.TolerableLoss),
				phrase.Percent(network.Confidence), network.CleanSample()),
			Figures: []report.FigureDoc{
				{Name: "attempts", Kind: report.Count, Noise: report.Incidental, Meaning: "connects that ended"},
				{
					Name: "connected", Kind: report.OutOf, Of: "attempts",
					Noise: report.Incidental, Meaning: "those that completed the handshake",
				},
				{
					Name: "retransmitted", Kind: report.OutOf, Of: "attempts", Worse: report.Higher,
					Meaning: "connects that completed only after waiting for a retransmit",
				},
				{Name: "syns_lost", Kind: report.OutOf, Of: "attempts", Worse: report.Higher, Meaning: "SYNs that those connects lost"},
				{
					Name: "syn_acks_lost", Kind: report.OutOf, Of: "attempts", Worse: report.Higher,
					Meaning: "retransmits of theirs that made up for a lost reply",
				},
				{Name: "gap_1s", Kind: report.OutOf, Of: "attempts", Worse: report.Higher, Meaning: "connects that waited 1 s"},
				{
					Name: "gap_2s", Kind: report.OutOf, Of: "attempts", Worse: report.Higher,
					Meaning: "connects that waited 2 s; only on a linear schedule, the default since Linux 6.5",
				},
				{
					Name: "gap_3s", Kind: report.OutOf, Of: "attempts", Worse: report.Higher, Numbered: true,
					Meaning: "connects that waited 3 s; longer waits are named in the same way",
				},
				{Name: "loss_percent", Kind: report.Share, Noise: report.Incidental, Meaning: "retransmitted, as a share of the attempts"},
				{
					Name: "loss_upper_percent", Kind: report.Share, Noise: report.Incidental,
					Meaning: "the most that this share can be, with " + phrase.Percent(network.Confidence) + " confidence",
				},
				{Name: "p50_ms", Kind: report.Time, Meaning: "median time of the completed handshakes"},
				{Name: "p90_ms", Kind: report.Time, Noise: report.Tail, Meaning: "their 90th percentile"},
				{Name: "p99_ms", Kind: report.Time, Noise: report.Tail, Meaning: "their 99th percentile"},
				{Name: "max_ms", Kind: report.Time, Noise: report.Incidental, Meaning: "the slowest of them"},
			},
		},
		Evaluate: evaluateSYNLoss,
	}
}

func connectStallCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.ConnectStall, Title: "Slow connects with no retransmit", Subject: connectSubject,
			Cause: report.CauseSYNLoss, Topic: "lost SYNs",
			Sensor: record.SensorConnect, Panel: display.Connects, Window: connectsMade, Rejudge: withFleetSpread(judgeConnectStalls),
			Doc: "A handshake can take long although we sent its SYN only once. Either the SYN waited for an ARP or " +
				"neighbour lookup, or the reply was lost and the server sent it again, or the path is that slow.\n\n" +
				"The time is the kernel's own, and any time in which podtriage was paused or throttled is taken off it.",
			Verdicts: fmt.Sprintf("Warning: any handshake of %s or more with no retransmit. "+
				"Info: none, but podtriage itself was paused for %s or more. Ok otherwise.",
				phrase.Duration(method.SlowConnect), phrase.Millis(notablePauseMS)),
			Figures: []report.FigureDoc{
				{Name: "stalled", Kind: report.Count, Worse: report.Higher, Meaning: "connects that were slow with no retransmit"},
			},
		},
		Evaluate: eachTarget(judgeConnectStalls),
	}
}

func connectsMade(s *record.Snapshot, subject string) float64 {
	if t := targetOf(s, subject); t != nil {
		return float64(t.Attempts)
	}
	return 0
}

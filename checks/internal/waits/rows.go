package waits

import (
	"fmt"
	"time"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/family"
	"podtriage/checks/internal/vitals"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/internal/method"
	"podtriage/probes/record"
)

// The IDs of this family's checks.
const (
	IDRequests    = "app.requests"
	IDDependency  = "app.dependency"
	IDConnections = "app.connections"
	IDThreads     = "app.threads"
	IDDNS         = "app.dns"
	IDRefused     = "app.refused"
)

// Rows lists this family's checks.
func Rows() []family.Row {
	rows := []family.Row{dependencyRow(), connectionsRow(), threadsRow(), lookupsRow(), refusedRow(), requestsRow()}
	for i := range rows {
		rows[i].Sensor, rows[i].Panel, rows[i].Window = record.SensorApp, display.Waits, vitals.SecondsWatched
	}
	return rows
}

// ofWaits is for the checks that read the sampled connections. topic completes "Cannot see ...".
func ofWaits(topic string, judge func(*record.Snapshot, *record.Waits) []report.Result) func(*record.Snapshot) []report.Result {
	return vitals.OfSockets(topic, func(s *record.Snapshot, _ *record.SocketVitals) []report.Result {
		if s.Vitals.Waits == nil {
			return nil // an older release made the snapshot
		}
		var results []report.Result
		for _, result := range judge(s, s.Vitals.Waits) {
			result = sparseSample(s, result)
			if result.Status != report.OK || len(results) < maxFine {
				results = append(results, vitals.BriefSample(s, result))
			}
		}
		return results
	})
}

// sparseSample keeps a clean result from claiming more than a few listings can show.
func sparseSample(s *record.Snapshot, result report.Result) report.Result {
	const minListings, longGapMS = 4, 2000
	sockets := s.Vitals.Sockets
	if result.Status == report.OK && sockets.Samples < minListings && sockets.LongestGapMS > longGapMS {
		result.Status = report.Unknown
		result.Evidence = []string{"The sockets were listed only " + human.Plural(sockets.Samples, "time") + ": there are very many, or podtriage got little CPU."}
		result.Fix = "Watch for longer:" + advice.Line(s, advice.Here.Run("app", "-d", "2m"))
	}
	return result
}

func evaluateThreads(s *record.Snapshot) []report.Result {
	if v := s.Vitals; v != nil && v.Sockets != nil && v.Waits == nil {
		return nil // an older release made the snapshot
	}
	return vitals.OfProcess("what the app's threads do", func(s *record.Snapshot, v *record.Vitals) report.Result {
		return vitals.BriefSample(s, judgeThreads(s, v))
	})(s)
}

func words(d time.Duration) string { return human.Millis(float64(d.Milliseconds())) }

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func requestsRow() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDRequests, Title: "Requests that wait", Subject: "the listener, TCP or Unix",
			Cause: report.CauseUnexplained, Topic: "waiting requests", Picture: display.Requests, Discovers: true,
			Doc: "The pod's connections are listed five times a second, with the kernel's times of their last data. A request is queued until the app " +
				"has accepted and read it, and in progress while its client spoke last. A client that hangs up before any answer has given up. " +
				"Nothing is sent, no payload is read, and podtriage's own requests are left out.\n\n" +
				"Waiting alone is no fault, as long polls wait by design. HTTP/2 hides single requests, as does an answer that has begun. " +
				"A Unix socket shows only its queue and its open connections.",
			Verdicts: fmt.Sprintf("A warning when a request queues for %s, or a queue of %s or more stands for %s of the watch; when %d or more clients, "+
				"and %s of all, give up; or when the unanswered requests grow steadily by %d or more, and either few of them end or each takes longer than the last. "+
				"Critical at %s in the queue, or %d clients that gave up. "+
				"Info when requests are slow or stay open, with none of that.",
				human.Millis(stalledQueueMS), words(method.QueueDelay), percent(standingShare), minAbandoned, percent(abandonedShare), minGrowth,
				human.Millis(criticalQueueMS), criticalAbandoned),
			Figures: []report.FigureDoc{
				{Name: "queued", Kind: report.Level, Worse: report.Higher, Meaning: "the most requests at once that were not yet accepted or read"},
				{Name: "in_progress", Kind: report.Level, Meaning: "the most that were read and not answered; on a Unix socket, open connections"},
				{Name: "oldest_ms", Kind: report.Time, Noise: report.Tail, Meaning: "the longest wait seen"},
				{Name: "abandoned", Kind: report.Count, Worse: report.Higher, Meaning: "clients that gave up, during the watch or just before"},
				{Name: "slow", Kind: report.Count, Meaning: "requests that ended after " + words(method.SlowRequest) + " to " + words(method.LongPoll)},
				{Name: "growth", Kind: report.Count, Meaning: "how many more slow requests were open at the end than at the start"},
			},
		},
		Evaluate: needsTCPInfo("whether requests wait", judgeRequests),
	}
}

func dependencyRow() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDDependency, Title: "Slow dependencies", Subject: "the peer",
			Cause: report.CauseSlowDependency, Topic: "slow dependencies", Picture: display.Dependencies, Discovers: true, Demo: "dependency",
			Doc: "A connection waits for its peer when the app spoke last and the peer has acknowledged that. Each sample sets these waits beside " +
				"the app's own requests. A wait that is older than every request, or that goes on when there is none, is a background poll and blames nobody.\n\n" +
				"A peer is named by its Service where the Service links tell. Peers behind a Unix socket or UDP are not seen.",
			Verdicts: fmt.Sprintf("A warning when requests suffer, or most take %s or more, and %s of their time goes to one peer or every connection to it is in use. "+
				"Also when a peer takes no data for %s. Critical when %s is. Info for any other wait of %s or more.",
				words(method.SlowRequest), percent(mostTime), human.Millis(notReadingMS), IDRequests, human.Millis(notableWaitMS)),
			Figures: []report.FigureDoc{
				{Name: "connections", Kind: report.Level, Meaning: "the most connections that were open at once"},
				{Name: "waiting", Kind: report.Level, Meaning: "the most that waited for an answer"},
				{Name: "oldest_ms", Kind: report.Time, Noise: report.Tail, Worse: report.Higher, Meaning: "the longest wait seen"},
				{Name: "not_reading", Kind: report.Level, Meaning: "the most on which the peer took no more data"},
				{Name: "request_share", Kind: report.Share, Meaning: "the share of the requests' time that went to this peer"},
			},
		},
		Evaluate: needsTCPInfo("whom the app waits for", judgeDependencies),
	}
}

func connectionsRow() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDConnections, Title: "Open connections", Subject: "the peer, or the listener",
			Cause: report.CausePacketLoss, Topic: "lost packets", Picture: display.Connections, Discovers: true,
			Doc: "A new connect that works says nothing of the connections that the app has open. The kernel counts each one's retransmits, " +
				"knows one that gets no acknowledgement at all, and keeps in CLOSE_WAIT those that only the other side has closed.\n\n" +
				"Only what this pod sends is counted. Loss on the way in shows as a slow peer.",
			Verdicts: fmt.Sprintf("A warning from %d retransmits that are %s of the segments to a peer, or %s of those to several clients; critical at %s. "+
				"A warning for a connection to a peer with %d unanswered retransmits in a row, or for %d such clients; critical after %s. "+
				"A warning when CLOSE_WAIT grows by %d, or stands at %d or half the limit of open files.",
				minLost, percent(peerLossShare), percent(clientLossShare), percent(criticalLossShare), method.StuckRetransmits, minClients,
				human.Millis(criticalStuckMS), minLeaked, manyCloseWait),
			Figures: []report.FigureDoc{
				{Name: "segments", Kind: report.Count, Noise: report.Incidental, Meaning: "segments with data that were sent during the watch"},
				{Name: "retransmitted", Kind: report.OutOf, Of: "segments", Worse: report.Higher, Meaning: "those that had to be sent again"},
				{Name: "stuck", Kind: report.Level, Worse: report.Higher, Meaning: "the most connections at once that got no acknowledgement"},
				{Name: "close_wait", Kind: report.Level, Worse: report.Higher, Meaning: "connections that only the other side has closed"},
			},
		},
		Evaluate: needsTCPInfo("the app's open connections", judgeConnections),
	}
}

func threadsRow() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDThreads, Title: "What the threads wait for", Subject: "app",
			Cause: report.CauseLock, Topic: "locks in the app", Picture: display.Threads, Demo: "log-pipe",
			Doc: "The threads of the app's container are sampled up to 20 times a second, from stat, schedstat and wchan. That shows which run, and which wait " +
				"for a CPU, a disk, a full pipe, a file lock or each other. What they sleep on needs the app's UID and GID.\n\n" +
				"Idle pools wait in a futex just as deadlocked threads do, so the threads are judged together with the requests. " +
				"Go parks goroutines and not threads, so its deadlocks show in the requests alone.",
			Verdicts: fmt.Sprintf("A warning when a write to the app's output blocks for %s. Otherwise only when requests suffer: for %s of a thread at "+
				"a full pipe or a file lock; for one thread that is %s busy; or for threads that wait for each other. "+
				"Critical when %s is. Unknown when requests suffer and the waits cannot be read.",
				human.Millis(blockedPipeMS), percent(heldThread), percent(saturated), IDRequests),
			Figures: []report.FigureDoc{
				{Name: "threads", Kind: report.Level, Meaning: "the most threads at once"},
				{Name: "running", Kind: report.Share, Meaning: "the mean number on a CPU"},
				{Name: "waiting_for_cpu", Kind: report.Share, Meaning: "the mean number that were ready and not running"},
				{Name: "in_disk", Kind: report.Share, Worse: report.Higher, Meaning: "the mean number in uninterruptible sleep"},
				{Name: "in_pipe_write", Kind: report.Share, Worse: report.Higher, Meaning: "the mean number writing to a full pipe"},
			},
		},
		Evaluate: evaluateThreads,
	}
}

func lookupsRow() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDDNS, Title: "The app's own DNS lookups", Subject: "the resolver", Cause: report.CauseDNS, Topic: "DNS", Discovers: true,
			Doc: "Most resolver libraries open a UDP socket for a lookup and close it on the answer, so a socket to port 53 that stays open is waiting. " +
				"That finds trouble with names that podtriage does not know. The sockets of musl (Alpine) name no server, and are known by closing after its 2.5 s or 5 s. " +
				"Proxies with one lasting socket do not show this way.",
			Verdicts: fmt.Sprintf("A warning when a lookup has waited %s or more, and critical from %d.", words(method.StalledLookup), manyStalledLookups),
			Figures: []report.FigureDoc{
				{Name: "stalled", Kind: report.Count, Worse: report.Higher, Meaning: "lookups seen waiting"},
				{Name: "longest_ms", Kind: report.Time, Noise: report.Tail, Meaning: "the longest wait seen"},
			},
		},
		Evaluate: ofWaits("the app's DNS lookups", judgeLookups),
	}
}

func refusedRow() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDRefused, Title: "The app's refused connects", Subject: "app", Cause: report.CauseUnreachable, Topic: "refused connects",
			Doc: "A connect that is refused ends within a round trip, so no sample sees it. The pod's counters do, without its address. " +
				"podtriage's own connects are left out.",
			Verdicts: fmt.Sprintf("A warning from %d failures, at %d a second or more, that are %s of the pod's connects. Info from %[1]d otherwise.",
				minRefused, minRefusedPerSecond, percent(refusedShare)),
			Figures: []report.FigureDoc{
				{Name: "connects", Kind: report.Count, Noise: report.Incidental, Meaning: "the pod's connects during the watch"},
				{Name: "failed", Kind: report.OutOf, Of: "connects", Worse: report.Higher, Meaning: "those that were refused or found no route"},
			},
		},
		Evaluate: ofWaits("whether the app's connects are refused", judgeRefused),
	}
}

// Package requests judges what the app's clients go through: requests that wait, and accept queues that overflow.
package requests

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
	return []catalog.Row{requestsRow(pod), slowClientsRow(pod), listenQueueCheck()}
}

func requestsRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppRequests, Title: "Slow requests", Subject: "the listener, TCP or Unix",
			Cause: report.CauseUnexplained, Topic: "slow requests", Picture: display.Requests, Discovers: true,
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "The pod's connections are listed five times a second, with the kernel's times of their last data. " +
				"A request is queued until the app " +
				"has accepted and read it, and in progress while its client spoke last. " +
				"A client that hangs up before any answer has given up. " +
				"Nothing is sent, no payload is read, and podtriage's own requests are left out.\n\n" +
				"Waiting alone is no fault, as long polls wait by design. Requests that share a connection, as on HTTP/2 and gRPC, " +
				"are timed by their stacks, or by the upstream calls that their answers follow. " +
				"A Unix socket shows only its queue and its open connections.",
			Verdicts: fmt.Sprintf("Requests suffer, which is a warning, "+
				"when %d or more take longer than --slow and add %s of it to the mean latency. "+
				"So they do when one queues for %s, or a queue of %s or more stands for %s of the watch; when %d or more clients, "+
				"and %s of all, give up; or when the unanswered ones grow steadily by %d or more. "+
				"Critical when most time out, at %s in the queue, or when %d clients gave up. "+
				"Info for requests that stay open or look like long polls. "+
				"Unknown when they overlap and cannot be timed, or none is seen to get an answer.",
				budget.MinSlow, phrase.Percent(budget.SlowWeight), phrase.Millis(waits.StalledQueueMS), phrase.Duration(method.QueueDelay),
				phrase.Percent(waits.StandingShare), waits.MinAbandoned, phrase.Percent(waits.AbandonedShare), waits.MinGrowth,
				phrase.Millis(waits.CriticalQueueMS), waits.CriticalAbandoned),
			Figures: []report.FigureDoc{
				{Name: "request_ms", Kind: report.Time, Noise: report.Tail, Worse: report.Higher, Meaning: "the mean latency"},
				{
					Name: "queued", Kind: report.Level, Worse: report.Higher,
					Meaning: "the most requests at once that were not yet accepted or read",
				},
				{
					Name: "in_progress", Kind: report.Level,
					Meaning: "the most that were read and not answered; on a Unix socket, open connections",
				},
				{Name: "oldest_ms", Kind: report.Time, Noise: report.Tail, Meaning: "the longest wait seen"},
				{
					Name: "abandoned", Kind: report.Count, Worse: report.Higher,
					Meaning: "clients that gave up, during the watch or just before",
				},
				{Name: "slow", Kind: report.Count,
					Meaning: "requests that ended after " + human.Millis(float64(method.SlowRequest.Milliseconds())) +
						" to " + human.Millis(float64(method.LongPoll.Milliseconds()))},
				{Name: "growth", Kind: report.Count, Meaning: "how many more slow requests were open at the end than at the start"},
			},
		},
		Evaluate: waits.NeedsTCPInfo("whether requests wait", func(s *record.Snapshot, _ *record.Waits) []report.Result {
			return judgeRequests(s, pod)
		}),
	}
}

func slowClientsRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppSlowClients, Title: "Workers held by slow clients", Subject: "the listener",
			Cause: report.CauseSlowClient, Topic: "slow clients", Discovers: true,
			Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "A worker that writes a large answer blocks until its client has read it. " +
				"A few phones on bad links can hold every worker, " +
				"while quick requests queue. The kernel shows the unsent bytes, and the threads that block on a socket.",
			Verdicts: budget.Verdict,
			Figures: []report.FigureDoc{
				{
					Name: "sending", Kind: report.Share, Worse: report.Higher,
					Meaning: "the mean number of answers that waited for their client",
				},
			},
		},
		Evaluate: waits.NeedsTCPInfo("whether slow clients hold the workers", pod.Judge(judgeClients)),
	}
}

func listenQueueCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppListenQueue, Title: "Accept queue overflows", Subject: "the listening address",
			Cause: report.CauseWorkersBusy, Topic: "accept queues",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.ListenQueues, Demo: "app", Window: vitals.SecondsWatched,
			Doc: "When an app accepts connections more slowly than they come, the queue fills and the kernel drops SYNs. " +
				"Clients wait 1 s or more, just as with a lossy network, and the app sees nothing.\n\n" +
				"The namespace's ListenOverflows counter proves an overflow, and each listener's own drops tell the port. " +
				"What podtriage's own connects may account for is left out.",
			Verdicts: fmt.Sprintf("A warning for any overflow during the watch, or a queue that is full most of the time; "+
				"critical from %d overflows. "+
				"Unknown when podtriage's own whole connections may have filled the queue.",
				vitals.ManyStalls),
			Figures: []report.FigureDoc{
				{
					Name: "overflows", Kind: report.Count, Worse: report.Higher,
					Meaning: "packets of other clients that the full queue turned away during the watch",
				},
				{Name: "backlog", Kind: report.Level, Noise: report.Exact, Meaning: "the queue's limit"},
				{Name: "peak_queued", Kind: report.Level, Meaning: "the most connections seen waiting"},
			},
		},
		Evaluate: vitals.OfSockets("the accept queues", judgeListeners),
	}
}

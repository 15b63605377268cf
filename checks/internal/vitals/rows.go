package vitals

import (
	"fmt"

	"podtriage/checks/internal/family"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/internal/method"
	"podtriage/probes/record"
)

// The IDs of this family's checks.
const (
	IDCPUThrottling = "app.cpu-throttling"
	IDMemory        = "app.memory"
	IDZombies       = "app.zombies"
	IDFileLimit     = "app.file-limit"
	IDListenQueue   = "app.listen-queue"
	IDSYNLoss       = "app.syn-loss"
	IDPorts         = "app.ports"
	IDPeers         = "app.peers"
)

// Rows lists this family's checks.
func Rows() []family.Row {
	return []family.Row{
		throttlingCheck(), memoryCheck(), listenQueueCheck(), appSYNLossCheck(), portsCheck(),
		zombiesCheck(), fileLimitCheck(), peersCheck(),
	}
}

func throttlingCheck() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDCPUThrottling, Title: "CPU throttling", Subject: "app",
			Cause: report.CauseCPULimit, Topic: "CPU limit",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.CPU, Window: SecondsWatched,
			Doc: "A container that uses up its CPU limit is stopped until the next 100 ms period, so requests stall " +
				"while its average use looks modest. The counters of the app's own cgroup are read at the start and the end of the watch.\n\n" +
				"Reading them needs the app's UID and GID. Without, the time that the app's threads wait in the run queue stands in, " +
				"which cannot tell a limit from a busy node.",
			Verdicts: fmt.Sprintf("Critical when %s of the periods are throttled, at least %g a second; a warning at %s and %g a second; info at %s. "+
				"Each needs %d throttled periods or more. "+
				"Also a warning when the pod's limit holds the app back for %s of the watch (critical at %s), or, with no cgroup to read, "+
				"when it waits that long in the run queue. Unknown when podtriage's own use of the CPU may be the cause.",
				family.Percent(throttledCriticalShare), throttledCriticalPerSecond, family.Percent(throttledWarnShare),
				throttledWarnPerSecond, family.Percent(throttledInfoShare), minThrottledPeriods, family.Percent(starvedShare),
				family.Percent(stoppedShare)),
			Figures: []report.FigureDoc{
				{Name: "periods", Kind: report.Count, Noise: report.Incidental, Meaning: "periods of the watch in which the app wanted to run"},
				{Name: "throttled_periods", Kind: report.OutOf, Of: "periods", Worse: report.Higher, Meaning: "those in which it was stopped"},
				{Name: "throttled_ms", Kind: report.TimeSpent, Meaning: "the time stopped, summed over CPUs"},
				{Name: "held_back_ms", Kind: report.TimeSpent, Meaning: "the time stopped by the pod's limit too, where that is the finding"},
				{
					Name: "used_cores", Kind: report.Share,
					Meaning: "the average use of the app's container or limited cgroup; failing that, of its process and children",
				},
				{Name: "limit_cores", Kind: report.Level, Noise: report.Exact, Meaning: "its limit"},
				{Name: "run_queue_ms", Kind: report.TimeSpent, Meaning: "the time that its threads, in sum, waited for a CPU"},
			},
		},
		Evaluate: OfProcess("whether the app is throttled", judgeThrottling),
	}
}

func memoryCheck() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDMemory, Title: "Memory and OOM kills", Subject: "app",
			Cause: report.CauseOOMKill, Topic: "memory limit",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.Memory, Window: SecondsWatched,
			Doc: "At its memory limit a container first loses its file cache, which slows it, and then a process to the OOM killer. " +
				"On cgroup v1 a killed worker leaves the container running, so Kubernetes may show nothing. On v2 the kubelet by default has the whole " +
				"container killed, and the count starts again with the next one: such a kill shows only as OOMKilled in kubectl describe pod.\n\n" +
				"The figures are those of the app's own cgroup, and need its UID and GID. Cache is not held against the limit.",
			Verdicts: fmt.Sprintf("Critical for an OOM kill during the watch. A warning when memory that cannot be reclaimed is at %s of the limit. Info for earlier kills. "+
				"Unknown when the pod has a limit of its own that other containers can use up.",
				family.Percent(memoryTightShare)),
			Figures: []report.FigureDoc{
				{Name: "working_set_bytes", Kind: report.Level, Meaning: "the working set at its fullest, as kubectl top counts it"},
				{Name: "limit_bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "the limit, or 0"},
				{Name: "oom_kills", Kind: report.Count, Worse: report.Higher, Meaning: "processes killed during the watch"},
				{Name: "lifetime_oom_kills", Kind: report.Level, Meaning: "processes killed since the container started"},
			},
		},
		Evaluate: OfProcess("the app's memory", judgeMemory),
	}
}

func zombiesCheck() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDZombies, Title: "Zombie processes", Subject: "app",
			Cause: report.CauseZombies, Topic: "zombies",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.Zombies, Demo: "app", Window: SecondsWatched,
			Doc: fmt.Sprintf("A process that has exited keeps its ID until its parent reaps it. Orphans go to process 1, and most apps never reap those: "+
				"each exec probe that times out can leave one, until the pod cannot fork.\n\n"+
				"A zombie is counted once it has lasted %s. In a pod all processes in sight count; elsewhere, the app's descendants.",
				family.Duration(method.SettleTime)),
			Verdicts: fmt.Sprintf("Critical from %s. A warning from %d, or when %d are added during the watch. Info for fewer.",
				human.Count(hordeOfZombies), manyZombies, leakingZombies),
			Figures: []report.FigureDoc{
				{Name: "zombies", Kind: report.Level, Worse: report.Higher, Meaning: "at the end of the watch"},
				{Name: "new_zombies", Kind: report.Count, Worse: report.Higher, Meaning: "of those, the ones added during it"},
			},
		},
		Evaluate: OfProcess("the app's zombies", judgeZombies),
	}
}

func fileLimitCheck() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDFileLimit, Title: "Open files", Subject: "app",
			Cause: report.CauseFileLimit, Topic: "open files",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.Files,
			Doc: "At its limit of open files a process can neither accept nor connect. Of the app's processes, the one nearest to its soft limit is shown.\n\n" +
				"A limit in the hundreds of millions has its own cost: a program that closes every possible descriptor before it starts a child, " +
				"or sizes a table by the limit, takes minutes or gigabytes.",
			Verdicts: fmt.Sprintf("Critical at %s of the limit, a warning at %s. Info for a limit above %s.",
				family.Percent(filesCriticalShare), family.Percent(filesWarnShare), human.Count(hugeFileLimit-1)),
			Figures: []report.FigureDoc{
				{Name: "open_files", Kind: report.Level, Worse: report.Higher, Meaning: "the files open at the end of the watch"},
				{Name: "limit", Kind: report.Level, Noise: report.Exact, Meaning: "the soft limit"},
			},
		},
		Evaluate: OfProcess("the app's open files", judgeFiles),
	}
}

func listenQueueCheck() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDListenQueue, Title: "Accept queue overflows", Subject: "the listening address",
			Cause: report.CauseWorkersBusy, Topic: "accept queues",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.ListenQueues, Demo: "app", Window: SecondsWatched,
			Doc: "When an app accepts connections more slowly than they come, the queue fills and the kernel drops SYNs. " +
				"Clients wait 1 s or more, just as with a lossy network, and the app sees nothing.\n\n" +
				"The namespace's ListenOverflows counter proves an overflow, and each listener's own drops tell the port. " +
				"What podtriage's own connects may account for is left out.",
			Verdicts: fmt.Sprintf("A warning for any overflow during the watch, or a queue that is full most of the time; critical from %d overflows. "+
				"Unknown when podtriage's own whole connections may have filled the queue.",
				manyStalls),
			Figures: []report.FigureDoc{
				{
					Name: "overflows", Kind: report.Count, Worse: report.Higher,
					Meaning: "packets of other clients that the full queue turned away during the watch",
				},
				{Name: "backlog", Kind: report.Level, Noise: report.Exact, Meaning: "the queue's limit"},
				{Name: "peak_queued", Kind: report.Level, Meaning: "the most connections seen waiting"},
			},
		},
		Evaluate: OfSockets("the accept queues", judgeListeners),
	}
}

func appSYNLossCheck() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDSYNLoss, Title: "The app's own stuck connects", Subject: "the destination",
			Cause: report.CauseSYNLoss, Topic: "lost SYNs",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.StuckConnects, Discovers: true, Window: SecondsWatched,
			Doc: fmt.Sprintf("The app's sockets in SYN_SENT are listed five times a second. One that has been retransmitted, or is still there %s later, "+
				"is waiting for an answer that did not come. Nothing is sent, and podtriage's own sockets are left out.\n\n"+
				"This shows where the app suffers, not how often: connects that succeed at once are never seen.",
				family.Duration(method.SettleTime)),
			Verdicts: fmt.Sprintf("A warning for any stuck connect, critical from %d to one destination. Unknown when there are so many sockets that they could not be listed every %s.",
				manyStalls, family.Millis(maxSampleGapMS)),
			Figures: []report.FigureDoc{
				{Name: "stuck", Kind: report.Count, Worse: report.Higher, Meaning: "connects seen waiting"},
				{Name: "max_retransmits", Kind: report.Level, Meaning: "the most SYNs that one of them sent again"},
			},
		},
		Evaluate: OfSockets("the app's connects", judgeStuckConnects),
	}
}

func portsCheck() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDPorts, Title: "Ephemeral ports", Subject: "the destination",
			Cause: report.CausePorts, Topic: "ports",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.Ports, Discovers: true,
			Doc: "Each connection to one address and port needs a local port of its own, and keeps it for 60 s after it closes. " +
				"An app that does not reuse connections runs out at about 470 a second: connects first slow down, then fail with EADDRNOTAVAIL.\n\n" +
				"Where podtriage connects too, only sockets known not to be its own are counted.",
			Verdicts: fmt.Sprintf("A warning at %s of the port range towards one destination, critical at %s. Ports in TIME_WAIT do not count where the kernel may reuse them.",
				family.Percent(portsWarnShare), family.Percent(portsCriticalShare)),
			Figures: []report.FigureDoc{
				{Name: "ports_used", Kind: report.Level, Worse: report.Higher, Meaning: "the most ports in use at once"},
				{Name: "time_wait", Kind: report.Level, Meaning: "of those, the ones in TIME_WAIT"},
				{Name: "ports", Kind: report.Level, Meaning: "the size of the range"},
			},
		},
		Evaluate: OfSockets("the app's use of ports", judgePorts),
	}
}

func peersCheck() family.Row {
	return family.Row{
		Check: report.Check{
			ID: IDPeers, Title: "The app's peers", Subject: "app",
			Sensor: record.SensorApp, Panel: display.App, Picture: display.Peers,
			Doc:      "The addresses that the app connects to are the targets worth testing. They are listed from its sockets, and nothing is sent to them unless you name them.",
			Verdicts: "Info when the app has peers that this run did not test.",
			Figures: []report.FigureDoc{
				{Name: "peers", Kind: report.Level, Meaning: "the peers listed"},
			},
		},
		Evaluate: whileSampling(judgePeers),
	}
}

// SecondsWatched is the Window of every check of the vitals.
func SecondsWatched(s *record.Snapshot, _ string) float64 {
	if s.Vitals == nil {
		return 0
	}
	return s.Vitals.WatchedMS / 1000
}

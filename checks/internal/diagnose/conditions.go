package diagnose

import (
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/execprobe"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/podstatus"
	"podtriage/checks/report"
	"podtriage/internal/proctext"
	"podtriage/probes/record"
)

// The conditions of the table. They read figures and records, and never a message.

const (
	// realShare of a container's CPU, spent in bursts, is enough to use up its quota in those periods.
	realShare = 0.15
	// busyThreads, as a mean, is a tenth of one thread's time: more than a rare cron job takes.
	busyThreads = 0.1
	// leakShare of the open files is enough to blame the leak for their number.
	leakShare = 0.25
	// repeatedStalls tells a lossy path from one unlucky connect.
	repeatedStalls = 2
)

// Which rule a finding belongs to.

func from(id string) func(*finding) bool { return func(f *finding) bool { return f.ID == id } }

func isState(f *finding) bool { return f.ID == id.AppState }

// probeTimesOut is true of a probe that fails by waiting, and not by a wrong answer or a wrong address.
func probeTimesOut(f *finding) bool {
	const badGateway, gatewayTimeout = 502, 504
	endpoint := f.endpoint()
	if endpoint == nil {
		return f.ID == id.ProbesTimeout
	}
	code := f.Figures["status_code"]
	if code >= 300 {
		// A proxy that gives up on the app, as Istio's agent does, answers with an error when the time is up.
		gaveUp := code >= 500 && f.Figures["total_ms"] >= endpoint.TimeoutMS
		return code == badGateway || code == gatewayTimeout || gaveUp
	}
	wrong := func(a record.HTTPAttempt) bool { return a.Error != "" && !a.TimedOut && !a.Inconclusive }
	return endpoint.NotSent == "" && !slices.ContainsFunc(endpoint.Attempts, wrong)
}

// endedOnSignal is how a container ends when its liveness probe fails: by SIGKILL, by SIGTERM,
// or cleanly if it handles that.
func endedOnSignal(f *finding) bool {
	const killed, terminated = 137, 143
	container := advice.StateOf(f.run.Snapshot, f.Subject)
	if container == nil {
		return false
	}
	exit := podstatus.LastExit(container)
	return exit != nil && (exit.Code == 0 || exit.Code == killed || exit.Code == terminated)
}

// callsFaultyLocalListener is true when the peer is a listener of this pod that has a finding of its own.
func callsFaultyLocalListener(f *finding) bool {
	return f.peerIsLocal() && slices.ContainsFunc(f.run.findings, func(listener *finding) bool {
		return listener.isListener() && port(listener.Subject) == port(peer(f))
	})
}

// abandonedByClients is true of the half-closed sockets of clients who gave up on a stalled listener.
// Once they fill the app's files, they are a fault of their own.
func abandonedByClients(f *finding) bool {
	findings := f.run.findings
	gaveUp := func(other *finding) bool {
		return other.isListener() && other.Subject == f.Subject && other.Figures["abandoned"] > 0
	}
	outOfFiles := func(other *finding) bool { return other.Cause == report.CauseFileLimit }
	return slices.ContainsFunc(findings, gaveUp) && !slices.ContainsFunc(findings, outOfFiles)
}

func namesNoPeer(f *finding) bool { return subject(f) == "" }

// Whether a fault holds up the app.

func always(*fault) bool { return true }

func critical(f *fault) bool {
	return f.has(func(f *finding) bool { return f.Status == report.Critical })
}

func seenInApp(f *fault) bool { return f.has((*finding).passive) }

func losesManySYNs(f *fault) bool { return critical(f) || f.figure("stuck") >= repeatedStalls }

// failsAppsLookups leaves out a name of ours that does not resolve, and a stray lost reply.
func failsAppsLookups(f *fault) bool {
	return seenInApp(f) || f.has(func(f *finding) bool {
		return f.Status == report.Critical && (f.ID == id.DNSLoss || f.Figures["dead_servers"] > 0)
	})
}

// startsProcesses is true when starts are slow, and the app is seen to wait for children or to run shells.
func startsProcesses(f *fault) bool {
	if !f.has(from(id.ExecShell)) && !f.has(from(id.ExecExecve)) {
		return false
	}
	threads := f.run.threads()
	if threads.Samples == 0 || threads.WaitsHidden {
		return critical(f)
	}
	return shellLoad(threads) >= busyThreads || waitsForChildren(threads)
}

// waitsForChildren leaves out an init or a wrapper script, which does nothing else.
func waitsForChildren(threads *record.Threads) bool {
	const allTheTime = 0.98
	return slices.ContainsFunc(threads.Groups, func(g record.ThreadGroup) bool {
		return !isShell(g) && g.Mean.OnChild >= busyThreads && g.Mean.OnChild < allTheTime*float64(g.Threads)
	})
}

// shellLoad is the mean number of shells that run, or want to.
func shellLoad(threads *record.Threads) (load float64) {
	for _, group := range threads.Groups {
		if isShell(group) {
			load += group.Mean.Running + group.Mean.WaitingForCPU
		}
	}
	return load
}

func isShell(g record.ThreadGroup) bool { return proctext.IsShell(g.Name) }

// spendsQuota is true of a probe that takes a real share of a container that runs into its limit.
func spendsQuota(probe *fault) bool {
	cpu := probe.run.cpu()
	return (cpu.ThrottledPeriods > 0 || cpu.HeldBackMS > 0) && probeCPUShare(probe) >= realShare
}

// probeCPUShare is the probe's part of all the CPU that the app's container uses.
func probeCPUShare(probe *fault) float64 {
	period := probe.figure("period_s")
	if period == 0 || !execprobe.Heavy(probe.run.Snapshot, probe.lead().Subject) {
		return 0
	}
	cpu := probe.run.cpu()
	cores := max(probe.figure("cpu_ms")/1000/period, probe.figure("cpu_limit_share")*cpu.LimitCores)
	if cpu.UsedByCgroup {
		return cores / max(cpu.UsedCores, cores)
	}
	return cores / (cpu.UsedCores + cores)
}

// Whether one fault explains another.

func unconditionally(_, _ *fault) bool { return true }

func samePeer(root, effect *fault) bool { return peer(root.lead()) == peer(effect.lead()) }

// slowsPeer reports whether a network fault explains the wait for a peer, which a few lost packets do not. Responses lost on
// their way here look like a slow peer, so the fault need not hold most of the wait.
func slowsPeer(path, wait *fault) bool {
	const leastPart = 1.0 / 3
	return samePeer(path, wait) && (path.stalls() && path.share() >= leastPart*wait.share() || !seenInApp(wait))
}

func sameContainer(root, effect *fault) bool {
	return container(root.lead()) == container(effect.lead())
}

func holdsUpApp(root, _ *fault) bool { return root.stalls() }

// neverConnects keeps a peer that refuses some connects from hiding the loss of others.
func neverConnects(root, loss *fault) bool {
	return samePeer(root, loss) && loss.figure("connected") == 0
}

func usesMuchOfCPU(probe, throttling *fault) bool {
	return sameContainer(probe, throttling) && probeCPUShare(probe) >= realShare
}

// outrunsTimeout is true when the probe's own work, as its limit stretches it, is most of its time.
func outrunsTimeout(probe, timeout *fault) bool {
	schedule := probe.lead().schedule()
	workMS := probe.figure("cpu_ms")
	if schedule != nil && schedule.CPULimitCores > 0 {
		workMS /= min(schedule.CPULimitCores, 1)
	}
	sameProbe := timeout.has(func(f *finding) bool { return f.Subject == probe.lead().Subject })
	return sameProbe && 2*workMS >= probe.figure("wall_ms")
}

func leavesChildren(probe, _ *fault) bool {
	schedule := probe.lead().schedule()
	return schedule != nil && slices.ContainsFunc(schedule.Runs, func(run record.ExecRun) bool { return run.LeftBehind > 0 })
}

func slowsProbe(_, probe *fault) bool {
	lead := probe.lead()
	return lead.schedule() != nil && execprobe.SlowedByEnvironment(lead.run.Snapshot, lead.Subject)
}

// shellsBurnCPU is true when the app's slow starts are what keeps its CPU busy.
func shellsBurnCPU(starts, _ *fault) bool {
	threads := starts.run.threads()
	if threads.Samples == 0 || !startsProcesses(starts) {
		return false
	}
	// Children that were too short to be sampled still count in the cgroup's use.
	unsampled := max(starts.run.cpu().UsedCores-threads.Mean.Running, 0)
	shells := shellLoad(threads)
	others := threads.Mean.Running + threads.Mean.WaitingForCPU - shells
	return shells+unsampled >= others
}

func dropsPackets(conntrack, _ *fault) bool {
	return conntrack.figure("insert_failed") > 0 || conntrack.figure("drops") > 0
}

func dropsQueries(conntrack, lookups *fault) bool {
	return dropsPackets(conntrack, lookups) && lookups.lead().ID == id.DNSLoss
}

func fillsFiles(leak, files *fault) bool {
	leaked := leak.figure("close_wait")
	waits := leak.run.waits()
	if d := find(waits.Dependencies, func(d record.Dependency) bool { return d.Address == leak.lead().Subject }); d != nil {
		leaked = max(leaked, float64(d.Delivery.Open+d.Delivery.CloseWait))
	}
	if l := find(waits.Listeners, func(l record.Listener) bool { return l.Address == leak.lead().Subject }); l != nil {
		leaked = max(leaked, float64(l.Delivery.Open+l.Delivery.CloseWait))
	}
	// The kernel forgets a half-closed socket once it is reset, while its file stays open.
	limited := leak.run.vitals().Files
	growing := limited != nil && limited.Growth > 0
	return growing || leaked >= leakShare*files.figure("open_files")
}

// answersWithError is true of a probe whose handler reports trouble, when the app is seen to have some.
func answersWithError(root, probe *fault) bool {
	const serverError = 500
	return breaksCalls(root, probe) && probe.figure("status_code") >= serverError
}

// breaksCalls is true of a fault that the app is seen to have, or that none of its calls can get past.
func breaksCalls(root, _ *fault) bool { return seenInApp(root) || critical(root) }

// refusesCalls leaves out a certificate that is only about to expire.
func refusesCalls(certificate, probe *fault) bool {
	return critical(certificate) && answersWithError(certificate, probe)
}

func keepsUnready(probe, state *fault) bool {
	return isState(state.lead()) && sameContainer(probe, state) && probe.has(func(f *finding) bool { return f.probeKind() != "" })
}

func causesRestart(probe, crash *fault) bool {
	kills := func(f *finding) bool { return f.probeKind() == "liveness" || f.probeKind() == "startup" }
	return sameContainer(probe, crash) && probe.has(kills) && endedOnSignal(crash.lead())
}

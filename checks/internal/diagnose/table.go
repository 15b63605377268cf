package diagnose

import (
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
)

// A rule says how the results with one cause make faults, and what such a fault explains.
type rule struct {
	cause report.Cause
	// only restricts the rule to some of the cause's results. The rest go to the cause's rule that has no such filter.
	only func(*finding) bool
	// per gives the key that separates faults of this cause. If it is nil, all its results are one fault.
	per func(*finding) string
	// about gives the subject of the diagnosis, for the causes that have one.
	about func(*finding) string
	// stalls says whether the fault was seen to hold up the app. It then explains the symptoms that it accounts for.
	stalls func(*fault) bool
	// fails is set for a fault that holds no time, and yet outranks all that do when it stalls the app.
	fails bool
	// symptom is set where this is what a stalled app looks like from outside.
	symptom symptom
	// explains lists its further effects.
	explains []effect
}

// An effect is a cause that another explains, on a measured condition.
type effect struct {
	cause report.Cause
	when  func(root, effect *fault) bool
}

// symptom says who notices that the app stalls.
type symptom int

const (
	noSymptom symptom = iota
	// ofClients is slow or queued requests, which is what a diagnosis should explain.
	ofClients
	// ofProbes is a probe that gets no answer in time.
	ofProbes
	// ofContainer is what the kubelet does about that. Only a stall in the same container explains it.
	ofContainer
)

// rules runs from the root to the leaves: a fault explains only those of later rules. Which of several
// faults comes first is not said here: that goes by their shares of the requests' time.
func rules() []rule {
	computing := func(when func(root, effect *fault) bool) []effect {
		return []effect{{report.CauseCPULimit, when}, {report.CauseOneThread, when}, {report.CauseOwnCPU, when}}
	}
	slowStarts := append(computing(shellsBurnCPU), []effect{
		{report.CauseExecProbe, slowsProbe}, {report.CauseFailingProbe, slowsProbe}, {report.CauseCrash, overflowsArguments},
	}...)
	failingProbe := effect{report.CauseFailingProbe, answersWithError}
	errors := []effect{failingProbe, {report.CauseErrors, breaksCalls}}
	badPath := append([]effect{{report.CauseSlowDependency, slowsPeer}, {report.CauseFailingDependency, samePeer}}, errors...)
	restarts := []effect{{report.CauseFailingProbe, keepsUnready}, {report.CauseCrash, causesRestart}}
	// A thread that waits for a CPU also runs, so the smaller part is no second fault.
	shortOfCPU := []effect{{report.CauseOneThread, holdsMore}, {report.CauseOwnCPU, holdsMore}}

	return []rule{
		// The pod's set-up, and its node.
		{cause: report.CauseServiceLinks, per: namespace, about: namespace, stalls: startsProcesses, explains: slowStarts},
		{cause: report.CauseLargeEnvironment, stalls: startsProcesses, explains: slowStarts},
		{cause: report.CauseSlowShell, stalls: startsProcesses, explains: computing(shellsBurnCPU)},
		{cause: report.CauseLinkCollision, per: subject, about: subject, explains: []effect{{report.CauseCrash, failsByItself}}},
		{cause: report.CauseExecProbe, only: from(id.ProbesExec), per: subject, about: subject, stalls: spendsQuota, explains: []effect{
			{report.CauseCPULimit, usesMuchOfCPU}, {report.CauseFailingProbe, outrunsTimeout}, {report.CauseZombies, leavesChildren},
		}},
		{cause: report.CauseExecProbe},
		{cause: report.CauseConntrack, explains: []effect{{report.CauseSYNLoss, dropsPackets}, {report.CauseDNS, dropsQueries}}},
		{cause: report.CauseSlowStart, per: container, explains: []effect{{report.CauseFailingProbe, isNotUpYet}}},

		// What the app runs out of.
		{cause: report.CauseOOMKill, per: container, stalls: killIsCurrent, fails: true,
			explains: []effect{{report.CauseMemoryLimit, sameContainer}}},
		{cause: report.CauseMemoryThrash, per: container, stalls: always, explains: append(computing(sameContainer), []effect{
			{report.CauseMemoryLimit, sameContainer}, {report.CauseDiskSlow, waitsForPages}, {report.CauseGC, sameContainer},
		}...)},
		{cause: report.CauseGC, per: container, about: subject, stalls: always, explains: computing(mayHoldMore)},
		{cause: report.CauseMemoryLimit, per: container},
		{cause: report.CauseDiskFull, per: subject, about: subject, stalls: critical, fails: true, explains: errors},
		{cause: report.CauseSocketLeak, per: peer, about: subject, explains: []effect{
			{report.CauseFileLimit, fillsFiles}, {report.CausePorts, samePeer},
		}},
		{cause: report.CauseFileLimit, per: container, stalls: critical, fails: true, explains: errors},
		{cause: report.CausePorts, per: peer, about: subject, stalls: critical, fails: true, explains: append([]effect{
			{report.CauseUnreachable, holdsUpApp},
		}, errors...)},
		{cause: report.CauseZombies, per: container, explains: []effect{{report.CauseProcessLimit, fillsTasks}}},
		{cause: report.CauseProcessLimit, per: container, stalls: critical, fails: true, explains: errors},
		{cause: report.CauseCPULimit, per: container, stalls: always, explains: shortOfCPU},
		{cause: report.CauseCPUContention, stalls: always, explains: shortOfCPU},
		{cause: report.CauseLogPipe, per: container, stalls: always},
		{cause: report.CauseDiskSlow, per: subject, about: subject, stalls: always},

		// The network, and what is behind it.
		{cause: report.CauseDNS, about: subject, stalls: failsAppsLookups,
			explains: append([]effect{{report.CauseDNS, unconditionally}}, errors...)},
		{cause: report.CauseDNS, only: from(id.DNSSearchPath), about: subject},
		{cause: report.CauseMTU, per: peer, about: subject, stalls: always, explains: append([]effect{
			{report.CauseDeadConnection, samePeer}, {report.CausePacketLoss, samePeer}, {report.CauseFailingProbe, samePeer},
		}, badPath...)},
		{cause: report.CauseUnreachable, per: peer, about: subject, explains: append([]effect{
			{report.CauseSYNLoss, neverConnects}, {report.CauseDeadConnection, samePeer}, {report.CauseFailingDependency, samePeer},
			{report.CauseUnreachable, unconditionally},
		}, errors...)},
		{cause: report.CauseUnreachable, only: namesNoPeer, explains: errors},
		{cause: report.CauseDeadConnection, per: peer, about: subject, stalls: always, explains: append([]effect{
			{report.CausePacketLoss, samePeer},
		}, badPath...)},
		{cause: report.CausePacketLoss, per: peer, about: subject, stalls: always, explains: append([]effect{
			{report.CauseSYNLoss, samePeer},
		}, badPath...)},
		{cause: report.CauseSYNLoss, per: peer, about: subject, stalls: losesManySYNs, explains: badPath},
		{cause: report.CauseCertificate, per: subject, about: subject, explains: []effect{
			{report.CauseFailingProbe, refusesCalls}, {report.CauseErrors, breaksCalls},
		}},
		{cause: report.CauseSlowDependency, per: peer, about: subject, stalls: seenInApp, explains: append([]effect{
			{report.CauseFailingDependency, samePeer},
		}, errors...)},
		{cause: report.CauseRoundTrips, per: peer, about: subject, stalls: always},
		{cause: report.CauseNagle, per: peer, about: subject, stalls: always},
		{cause: report.CauseFailingDependency, per: peer, about: subject, explains: errors},
		{cause: report.CauseIntercepted},

		// Inside the app.
		{cause: report.CauseOneThread, per: container, about: busiestThread, stalls: always},
		{cause: report.CauseOwnCPU, per: container, stalls: always},
		{cause: report.CauseLock, per: container, stalls: always},
		{cause: report.CauseSleep, per: container, stalls: always},
		{cause: report.CauseSlowClient, per: subject, about: subject, stalls: always},
		{cause: report.CauseErrors, per: container, stalls: critical, fails: true, explains: []effect{failingProbe}},

		// What its clients see.
		{cause: report.CauseWorkersBusy, about: subject, symptom: ofClients, stalls: always, explains: []effect{failingProbe}},
		{cause: report.CauseUnexplained, about: subject, symptom: ofClients, stalls: always},
		{cause: report.CauseWorkersBusy, only: from(id.AppListenQueue), about: subject, symptom: ofClients, stalls: always},
		{cause: report.CauseSlowDependency, only: callsFaultyLocalListener, per: peer, about: subject, symptom: ofClients},
		{cause: report.CauseDeadConnection, only: callsFaultyLocalListener, per: peer, about: subject, symptom: ofClients},
		{cause: report.CausePacketLoss, only: callsFaultyLocalListener, per: peer, about: subject, symptom: ofClients},
		{cause: report.CauseSocketLeak, only: abandonedByClients, per: peer, about: subject, symptom: ofClients},
		{cause: report.CauseSYNLoss, only: callsFaultyLocalListener, per: peer, about: subject, symptom: ofClients},

		// What the kubelet sees.
		{cause: report.CauseFailingProbe, per: probeOwner, about: subject, explains: restarts},
		{cause: report.CauseFailingProbe, only: probeTimesOut, per: probeOwner, about: subject, symptom: ofProbes, explains: restarts},
		{cause: report.CauseCannotStart, per: container},
		{cause: report.CauseCrash, per: container},
		{cause: report.CauseCrash, only: endedOnSignal, per: container, symptom: ofContainer},
		{cause: report.CauseFailingProbe, only: from(id.AppState), per: container, symptom: ofContainer},
	}
}

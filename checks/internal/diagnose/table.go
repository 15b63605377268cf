package diagnose

import (
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
)

// A rule says how the results with one cause make faults, and what such a fault explains.
type rule struct {
	cause report.Cause
	// only takes some of the cause's results out of its plain rule, which has none.
	only func(*finding) bool
	// per tells one fault of this cause from another. With none, all its results are one fault.
	per func(*finding) string
	// about gives the subject of the diagnosis, for the causes that have one.
	about func(*finding) string
	// stalls says whether the fault was seen to hold up the app. It then explains every symptom.
	stalls func(*fault) bool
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

// symptom is who feels it when the app stalls.
type symptom int

const (
	noSymptom symptom = iota
	// ofClients is requests that wait, which is the suffering that a diagnosis should account for.
	ofClients
	// ofProbes is a probe that gets no answer in time.
	ofProbes
	// ofContainer is what the kubelet does about that. Only a stall in the same container explains it.
	ofContainer
)

// rules runs from the root to the leaves: a fault explains only those of later rules.
func rules() []rule {
	slowStarts := []effect{
		{report.CauseExecProbe, slowsProbe}, {report.CauseFailingProbe, slowsProbe},
		{report.CauseCPULimit, shellsBurnCPU}, {report.CauseOneThread, shellsBurnCPU}, {report.CauseCrash, overflowsArguments},
	}
	failingProbe := effect{report.CauseFailingProbe, answersWithError}
	sameDependency := []effect{
		{report.CauseSlowDependency, slowsPeer}, {report.CauseFailingDependency, samePeer},
		{report.CauseLock, merelyPossible}, failingProbe,
	}
	restarts := []effect{{report.CauseFailingProbe, keepsUnready}, {report.CauseCrash, getsItKilled}}

	return []rule{
		// The pod's set-up, and its node.
		{cause: report.CauseServiceLinks, per: namespace, about: namespace, stalls: startsProcesses, explains: slowStarts},
		{cause: report.CauseLargeEnvironment, stalls: startsProcesses, explains: slowStarts},
		{cause: report.CauseSlowShell, stalls: startsProcesses},
		{cause: report.CauseLinkCollision, per: subject, about: subject, explains: []effect{{report.CauseCrash, failsByItself}}},
		{cause: report.CauseExecProbe, only: from(id.ProbesExec), per: subject, about: subject, stalls: spendsQuota, explains: []effect{
			{report.CauseCPULimit, usesMuchOfCPU}, {report.CauseCPUContention, holdsUpApp},
			{report.CauseFailingProbe, outrunsTimeout}, {report.CauseZombies, leavesChildren},
		}},
		{cause: report.CauseExecProbe},
		{cause: report.CauseConntrack, explains: []effect{{report.CauseSYNLoss, dropsPackets}, {report.CauseDNS, dropsQueries}}},
		{cause: report.CauseSlowStart, per: container, explains: []effect{{report.CauseFailingProbe, isNotUpYet}}},

		// What the app runs out of.
		{cause: report.CauseOOMKill, per: container, stalls: isNotOver, explains: []effect{{report.CauseMemoryLimit, sameContainer}}},
		{cause: report.CauseMemoryThrash, per: container, stalls: always, explains: []effect{
			{report.CauseMemoryLimit, sameContainer}, {report.CauseDiskSlow, waitsForPages}, {report.CauseGC, sameContainer},
			{report.CauseCPULimit, sameContainer}, {report.CauseOneThread, sameContainer}, {report.CauseLock, sameContainer},
		}},
		{cause: report.CauseGC, per: container, about: subject, stalls: always, explains: []effect{
			{report.CauseCPULimit, sameContainer}, {report.CauseCPUContention, sameContainer}, {report.CauseOneThread, sameContainer},
			{report.CauseLock, sameContainer}, {report.CauseSlowDependency, merelyPossible},
		}},
		{cause: report.CauseMemoryLimit, per: container},
		{cause: report.CauseDiskFull, per: subject, about: subject, stalls: critical, explains: []effect{failingProbe}},
		{cause: report.CauseSocketLeak, per: peer, about: subject, explains: []effect{
			{report.CauseFileLimit, fillsFiles}, {report.CausePorts, samePeer},
		}},
		{cause: report.CauseFileLimit, per: container, stalls: critical, explains: []effect{failingProbe}},
		{cause: report.CausePorts, per: peer, about: subject, stalls: critical, explains: []effect{
			{report.CauseUnreachable, holdsUpApp}, failingProbe,
		}},
		{cause: report.CauseZombies, per: container, explains: []effect{{report.CauseProcessLimit, fillsTasks}}},
		{cause: report.CauseProcessLimit, per: container, stalls: critical, explains: []effect{failingProbe}},
		{cause: report.CauseCPULimit, per: container, stalls: always, explains: []effect{
			{report.CauseCPUContention, sameContainer}, {report.CauseOneThread, sameContainer}, {report.CauseLock, sameContainer},
			{report.CauseSlowDependency, merelyPossible},
		}},
		{cause: report.CauseCPUContention, stalls: always, explains: []effect{
			{report.CauseOneThread, merelyPossible}, {report.CauseLock, merelyPossible},
		}},
		{cause: report.CauseLogPipe, per: container, stalls: always, explains: []effect{{report.CauseLock, sameContainer}}},
		{cause: report.CauseDiskSlow, per: subject, about: subject, stalls: always, explains: []effect{{report.CauseLock, sameContainer}}},

		// The network, and what is behind it.
		{cause: report.CauseDNS, about: subject, stalls: failsAppsLookups, explains: []effect{{report.CauseDNS, regardless}, failingProbe}},
		{cause: report.CauseDNS, only: from(id.DNSSearchPath), about: subject},
		{cause: report.CauseMTU, per: peer, about: subject, stalls: always, explains: append([]effect{
			{report.CauseDeadConnection, samePeer}, {report.CausePacketLoss, samePeer}, {report.CauseFailingProbe, samePeer},
		}, sameDependency...)},
		{cause: report.CauseUnreachable, per: peer, about: subject, explains: []effect{
			{report.CauseSYNLoss, neverConnects}, {report.CauseDeadConnection, samePeer}, {report.CauseFailingDependency, samePeer},
			{report.CauseUnreachable, regardless}, failingProbe,
		}},
		{cause: report.CauseUnreachable, only: namesNoPeer, explains: []effect{failingProbe}},
		{cause: report.CauseDeadConnection, per: peer, about: subject, stalls: always, explains: append([]effect{
			{report.CausePacketLoss, samePeer},
		}, sameDependency...)},
		{cause: report.CausePacketLoss, per: peer, about: subject, stalls: always, explains: append([]effect{
			{report.CauseSYNLoss, samePeer},
		}, sameDependency...)},
		{cause: report.CauseSYNLoss, per: peer, about: subject, stalls: losesManySYNs, explains: sameDependency},
		{cause: report.CauseCertificate, per: subject, about: subject, explains: []effect{{report.CauseFailingProbe, refusesCalls}}},
		{cause: report.CauseSlowDependency, per: peer, about: subject, stalls: seenInApp, explains: []effect{
			{report.CauseLock, surelyHoldsUpApp}, {report.CauseFailingDependency, samePeer}, failingProbe,
		}},
		{cause: report.CauseFailingDependency, per: peer, about: subject, explains: []effect{failingProbe}},
		{cause: report.CauseIntercepted},

		// Inside the app.
		{cause: report.CauseOneThread, per: container, about: busiestThread, stalls: always, explains: []effect{{report.CauseLock, sameContainer}}},
		{cause: report.CauseLock, per: container, stalls: always},

		// What its clients see.
		{cause: report.CauseWorkersBusy, about: subject, symptom: ofClients, stalls: always, explains: []effect{failingProbe}},
		{cause: report.CauseUnexplained, about: subject, symptom: ofClients, stalls: always},
		{cause: report.CauseWorkersBusy, only: from(id.AppListenQueue), about: subject, symptom: ofClients, stalls: always},
		{cause: report.CauseSlowDependency, only: callsSufferingListener, per: peer, about: subject, symptom: ofClients},
		{cause: report.CauseDeadConnection, only: callsSufferingListener, per: peer, about: subject, symptom: ofClients},
		{cause: report.CausePacketLoss, only: callsSufferingListener, per: peer, about: subject, symptom: ofClients},
		{cause: report.CauseSocketLeak, only: leftByClients, per: peer, about: subject, symptom: ofClients},
		{cause: report.CauseSYNLoss, only: callsSufferingListener, per: peer, about: subject, symptom: ofClients},

		// What the kubelet sees.
		{cause: report.CauseFailingProbe, per: probeOwner, about: subject, explains: restarts},
		{cause: report.CauseFailingProbe, only: late, per: probeOwner, about: subject, symptom: ofProbes, explains: restarts},
		{cause: report.CauseCannotStart, per: container},
		{cause: report.CauseCrash, per: container},
		{cause: report.CauseCrash, only: endedOnSignal, per: container, symptom: ofContainer},
		{cause: report.CauseFailingProbe, only: from(id.AppState), per: container, symptom: ofContainer},
	}
}

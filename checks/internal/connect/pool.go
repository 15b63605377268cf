package connect

import (
	"fmt"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

func lossPool() *report.Pool {
	return &report.Pool{
		Tried: "attempts", Lost: "retransmitted", Noun: "connect", Judge: judgePooledLoss,
		Larger: func(_ string, tries int) string { return fmt.Sprintf("-c %d", tries) },
	}
}

func judgePooledLoss(samples []report.Sample, times int) report.Result {
	snapshot := samples[0].Snapshot
	first := targetOf(snapshot, samples[0].Subject)
	if first == nil {
		return report.Result{Status: report.Unknown}
	}
	sum := record.ConnectTarget{
		Target: first.Target, Role: first.Role, Address: first.Address, Scope: first.Scope, Planned: first.Planned,
		Done: first.Done, InFlight: first.InFlight, AnsweredBy: first.AnsweredBy,
	}
	for _, sample := range samples {
		t := targetOf(sample.Snapshot, sample.Subject)
		if t == nil {
			continue
		}
		sum.Attempts += times * t.Attempts
		sum.Clean += times * (t.Clean + t.Stalled) // neither waited for a retransmit
		sum.SYNLost += times * t.SYNLost
		sum.SYNACKLost += times * t.SYNACKLost
		sum.TimedOut += times * t.TimedOut
		sum.Loss.SYNs += times * t.Loss.SYNs
		sum.Loss.SYNACKs += times * t.Loss.SYNACKs
	}
	pooled := newSampledTarget(snapshot, &sum)
	pooled.control = nil // one member's control says nothing of the others
	return *judgeSYNLoss(pooled)
}

// targetOf finds the target that a result is about, or gives nil.
func targetOf(s *record.Snapshot, subject string) *record.ConnectTarget {
	if s.Connect == nil {
		return nil
	}
	for i := range s.Connect.Targets {
		if t := &s.Connect.Targets[i]; t.Target == subject && t.Role != record.ConnectClosedPort {
			return t
		}
	}
	return nil
}

// withFleetSpread makes a check's Rejudge, which ranks the suspects again once a fleet shows which pods are
// affected.
func withFleetSpread(judge func(*sampledTarget) *report.Result) func(report.Sample, report.Spread) *report.Result {
	return func(sample report.Sample, spread report.Spread) *report.Result {
		t := targetOf(sample.Snapshot, sample.Subject)
		if t == nil {
			return nil
		}
		c := newSampledTarget(sample.Snapshot, t)
		if !c.isLocal() { // each pod has a server of its own there
			c.spread = spread
		}
		return judge(c)
	}
}

package fleet

import (
	"slices"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// judge gives the check's own verdict on the entries' samples, added up and taken so many times.
// All that is no count, such as a proxy that answered, is the first entry's.
func (s sampling) judge(entries []*entry, times int) report.Result {
	first := entries[0]
	snapshot := record.Snapshot{Request: first.Report.Measurements.Request, Place: first.Report.Measurements.Place}
	s.addUp(&snapshot, entries, times)
	for _, result := range checks.Evaluate(snapshot).Results {
		if result.ID == first.result.ID && result.Subject == first.result.Subject {
			return result
		}
	}
	return report.Result{Status: report.Unknown}
}

func addUpConnects(into *record.Snapshot, entries []*entry, times int) {
	first := connectsOf(entries[0])
	if first == nil {
		return
	}
	sum := record.ConnectTarget{
		Target: first.Target, Role: first.Role, Address: first.Address, Scope: first.Scope, Planned: first.Planned,
		Done: first.Done, InFlight: first.InFlight, AnsweredBy: first.AnsweredBy,
	}
	for _, e := range entries {
		if t := connectsOf(e); t != nil {
			sum.Attempts += times * t.Attempts
			sum.Clean += times * (t.Clean + t.Stalled) // neither waited for a retransmit
			sum.SYNLost += times * t.SYNLost
			sum.SYNACKLost += times * t.SYNACKLost
			sum.TimedOut += times * t.TimedOut
			sum.Loss.SYNs += times * t.Loss.SYNs
			sum.Loss.SYNACKs += times * t.Loss.SYNACKs
		}
	}
	merged := *entries[0].Report.Measurements.Connect
	// A closed port that answers gives a proxy away.
	merged.Targets = slices.DeleteFunc(slices.Clone(merged.Targets), func(t record.ConnectTarget) bool { return t.Role != record.ConnectClosedPort })
	merged.Targets = append(merged.Targets, sum)
	into.Connect = &merged
}

func connectsOf(e *entry) *record.ConnectTarget {
	if merged := e.Report.Measurements.Connect; merged != nil {
		for i := range merged.Targets {
			if t := &merged.Targets[i]; t.Target == e.result.Subject && t.Role != record.ConnectClosedPort {
				return t
			}
		}
	}
	return nil
}

// addUpLookups adds up every name, as the check counts them together. Samples pair off by their
// place in resolv.conf, since the servers' addresses may differ from node to node.
func addUpLookups(into *record.Snapshot, entries []*entry, times int) {
	if entries[0].Report.Measurements.DNS == nil {
		return
	}
	merged := *entries[0].Report.Measurements.DNS
	merged.Names = slices.Clone(merged.Names)
	for n := range merged.Names {
		name := &merged.Names[n]
		sums := make([]record.DNSSample, len(name.Samples))
		for i, first := range name.Samples {
			sums[i] = record.DNSSample{Server: first.Server, Mode: first.Mode, Standby: first.Standby}
		}
		for _, e := range entries {
			samples := lookupsOf(e, name.Name)
			for i, s := range samples[:min(len(samples), len(sums))] {
				sums[i].Lookups += times * s.Lookups
				sums[i].Stalled += times * s.Stalled
				sums[i].Unfinished += times * s.Unfinished
				sums[i].Replies += times * s.Replies
				sums[i].Lost += times * s.Lost
			}
		}
		name.Samples = sums
	}
	into.DNS = &merged
}

func lookupsOf(e *entry, name string) []record.DNSSample {
	if merged := e.Report.Measurements.DNS; merged != nil {
		for i := range merged.Names {
			if merged.Names[i].Name == name {
				return merged.Names[i].Samples
			}
		}
	}
	return nil
}

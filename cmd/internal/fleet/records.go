package fleet

import (
	"slices"

	"podtriage/checks"
	"podtriage/probes"
)

// judge gives the check's own verdict on the entries' samples, added up and taken so many times.
// All that is no count, such as a proxy that answered, is the first entry's.
func (s sampling) judge(entries []*entry, times int) checks.Result {
	first := entries[0]
	snapshot := probes.Snapshot{Request: first.Report.Measurements.Request, Place: first.Report.Measurements.Place}
	s.addUp(&snapshot, entries, times)
	for _, result := range checks.Evaluate(snapshot).Results {
		if result.ID == first.result.ID && result.Subject == first.result.Subject {
			return result
		}
	}
	return checks.Result{Status: checks.Unknown}
}

func addUpConnects(into *probes.Snapshot, entries []*entry, times int) {
	first := connectsOf(entries[0])
	if first == nil {
		return
	}
	sum := probes.ConnectTarget{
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
	record := *entries[0].Report.Measurements.Connect
	// A closed port that answers gives a proxy away.
	record.Targets = slices.DeleteFunc(slices.Clone(record.Targets), func(t probes.ConnectTarget) bool { return t.Role != probes.ConnectClosedPort })
	record.Targets = append(record.Targets, sum)
	into.Connect = &record
}

func connectsOf(e *entry) *probes.ConnectTarget {
	if record := e.Report.Measurements.Connect; record != nil {
		for i := range record.Targets {
			if t := &record.Targets[i]; t.Target == e.result.Subject && t.Role != probes.ConnectClosedPort {
				return t
			}
		}
	}
	return nil
}

// addUpLookups adds up every name, as the check counts them together. Samples pair off by their
// place in resolv.conf, since the servers' addresses may differ from node to node.
func addUpLookups(into *probes.Snapshot, entries []*entry, times int) {
	if entries[0].Report.Measurements.DNS == nil {
		return
	}
	record := *entries[0].Report.Measurements.DNS
	record.Names = slices.Clone(record.Names)
	for n := range record.Names {
		name := &record.Names[n]
		sums := make([]probes.DNSSample, len(name.Samples))
		for i, first := range name.Samples {
			sums[i] = probes.DNSSample{Server: first.Server, Mode: first.Mode, Standby: first.Standby}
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
	into.DNS = &record
}

func lookupsOf(e *entry, name string) []probes.DNSSample {
	if record := e.Report.Measurements.DNS; record != nil {
		for i := range record.Names {
			if record.Names[i].Name == name {
				return record.Names[i].Samples
			}
		}
	}
	return nil
}

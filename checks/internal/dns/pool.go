package dns

import (
	"fmt"
	"slices"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

func lossPool() *report.Pool {
	return &report.Pool{
		Tried: "lookups", Lost: "stalled", Noun: "lookup", Judge: judgePooledLoss,
		// It names the command, because in a default run -c counts connects.
		Larger: func(name string, tries int) string { return fmt.Sprintf("dns %s -c %d", name, tries) },
	}
}

// judgePooledLoss adds up every name, since the check counts all names together.
func judgePooledLoss(samples []report.Sample, times int) report.Result {
	snapshot := *samples[0].Snapshot
	if snapshot.DNS == nil {
		return report.Result{Status: report.Unknown}
	}
	pooled := *snapshot.DNS
	pooled.Names = slices.Clone(pooled.Names)
	for i, name := range pooled.Names {
		pooled.Names[i].Samples = addUp(name, samples, times)
	}
	snapshot.DNS = &pooled
	for _, result := range eachDNSName(judgeDNSLoss)(&snapshot) {
		if result.Subject == samples[0].Subject {
			return result
		}
	}
	return report.Result{Status: report.Unknown}
}

// addUp pairs servers by their place in resolv.conf, since their addresses may differ from node to node.
func addUp(first record.DNSName, members []report.Sample, times int) []record.DNSSample {
	sums := make([]record.DNSSample, len(first.Samples))
	for i, s := range first.Samples {
		sums[i] = record.DNSSample{Server: s.Server, Mode: s.Mode, Standby: s.Standby}
	}
	for _, member := range members {
		samples := samplesOf(member.Snapshot, first.Name)
		for i, s := range samples[:min(len(samples), len(sums))] {
			sums[i].Lookups += times * s.Lookups
			sums[i].Stalled += times * s.Stalled
			sums[i].Unfinished += times * s.Unfinished
			sums[i].Replies += times * s.Replies
			sums[i].Lost += times * s.Lost
		}
	}
	return sums
}

func samplesOf(s *record.Snapshot, name string) []record.DNSSample {
	if s.DNS == nil {
		return nil
	}
	for i := range s.DNS.Names {
		if s.DNS.Names[i].Name == name {
			return s.DNS.Names[i].Samples
		}
	}
	return nil
}

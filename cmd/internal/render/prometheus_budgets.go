package render

import (
	"slices"

	"podtriage/checks/report"
)

func (m metrics) addBudget(budget report.Budget) {
	container := label{"container", budget.Container}
	if budget.Worker {
		for _, share := range budget.Shares {
			m.add("worker_share_ratio", "A part of the busy time of a container that serves no requests.", share.Share,
				slices.Concat([]label{container}, shareLabels(share))...)
		}
		return
	}
	m.add("requests_per_second", "The rate at which requests ended.", budget.RequestsPerSecond, container)
	if len(budget.Shares) > 0 { // With no request there is no latency, and 0 would read as a fast one.
		m.addRequestTime(budget.RequestMS, budget.Shares, container, label{"requests", "all"})
	}
	if slow := budget.Slowest; slow != nil {
		m.add("slowest_requests_ratio", "The slowest requests' part of all.", slow.Fraction, container)
		m.addRequestTime(slow.RequestMS, slow.Shares, container, label{"requests", "slowest"})
	}
}

func (m metrics) addRequestTime(ms float64, shares []report.TimeShare, whose ...label) {
	m.add("request_seconds", "The mean latency of a container's requests.", ms/1000, whose...)
	for _, share := range shares {
		labels := slices.Concat(whose, shareLabels(share))
		m.add("request_share_seconds", "A part of that latency. The parts add up to it.", share.MS/1000, labels...)
		if share.RoundTrips > 0 {
			m.add("request_round_trips", "The calls to a peer for each request.", share.RoundTrips, labels...)
		}
	}
}

func shareLabels(share report.TimeShare) []label {
	return []label{{"kind", string(share.Kind)}, {"subject", share.Subject}, {"name", share.Name}, {"spent_in", share.Container}}
}

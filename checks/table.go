package checks

import (
	"slices"

	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/connect"
	"podtriage/checks/internal/cpu"
	"podtriage/checks/internal/disk"
	"podtriage/checks/internal/dns"
	"podtriage/checks/internal/failures"
	"podtriage/checks/internal/http"
	"podtriage/checks/internal/kubelet"
	"podtriage/checks/internal/lint"
	"podtriage/checks/internal/locks"
	"podtriage/checks/internal/memory"
	"podtriage/checks/internal/mesh"
	"podtriage/checks/internal/node"
	"podtriage/checks/internal/peers"
	"podtriage/checks/internal/process"
	"podtriage/checks/internal/requests"
	"podtriage/checks/internal/run"
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/startup"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// rows lists every check, in the order of id.InOrder. To describe them, pod may be nil.
func rows(pod *budget.Pod) []catalog.Row {
	all := slices.Concat(
		run.Rows(),
		requests.Rows(pod),
		failures.Rows(),
		cpu.Rows(pod),
		memory.Rows(pod),
		disk.Rows(pod),
		process.Rows(pod),
		peers.Rows(pod),
		locks.Rows(pod),
		dns.Rows(pod),
		connect.Rows(),
		http.Rows(),
		startup.Rows(),
		kubelet.Rows(),
		node.Rows(),
		lint.Rows(),
	)
	order := id.InOrder()
	slices.SortStableFunc(all, func(a, b catalog.Row) int { return slices.Index(order, a.ID) - slices.Index(order, b.ID) })
	return mesh.Attribute(all)
}

// budgetsOf has each resource claim its part of the requests' time.
func budgetsOf(s *record.Snapshot) *budget.Pod {
	return budget.ForPod(s, peers.Claims, peers.AnswerClaims, dns.Claims, requests.Claims, cpu.Claims,
		memory.Claims, disk.Claims, locks.Claims)
}

// Catalog lists every check, in the order that a report keeps among results of one status.
func Catalog() []report.Check {
	var all []report.Check
	for _, row := range rows(nil) {
		all = append(all, row.Check)
	}
	return all
}

// Lookup finds a check by its ID.
func Lookup(checkID string) (report.Check, bool) {
	for _, check := range Catalog() {
		if check.ID == checkID {
			return check, true
		}
	}
	return report.Check{}, false
}

package checks

import (
	"slices"

	"podtriage/checks/internal/connect"
	"podtriage/checks/internal/dns"
	"podtriage/checks/internal/env"
	"podtriage/checks/internal/exec"
	"podtriage/checks/internal/execprobes"
	"podtriage/checks/internal/family"
	"podtriage/checks/internal/http"
	"podtriage/checks/internal/lint"
	"podtriage/checks/internal/mesh"
	"podtriage/checks/internal/node"
	"podtriage/checks/internal/resources"
	"podtriage/checks/internal/run"
	"podtriage/checks/internal/state"
	"podtriage/checks/internal/vitals"
	"podtriage/checks/internal/waits"
	"podtriage/checks/report"
)

// rows lists every check. Among results of one status, a report keeps this order.
func rows() []family.Row {
	return mesh.Attribute(slices.Concat(
		run.Rows(),
		exec.Rows(),
		env.Rows(),
		connect.Rows(),
		execprobes.Rows(),
		dns.Rows(),
		http.Rows(),
		state.Rows(),
		waits.Rows(),
		vitals.Rows(),
		resources.Rows(),
		node.Rows(),
		lint.Rows(),
	))
}

// Catalog lists every check, in the order that a report keeps among results of one status.
func Catalog() []report.Check {
	var catalog []report.Check
	for _, row := range rows() {
		catalog = append(catalog, row.Check)
	}
	return catalog
}

// Lookup finds a check by its ID.
func Lookup(id string) (report.Check, bool) {
	for _, check := range Catalog() {
		if check.ID == id {
			return check, true
		}
	}
	return report.Check{}, false
}

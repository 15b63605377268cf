package dns

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// slowSearchMS is many times what a cluster's resolver takes for the whole
	// path, and shows in the latency of each request that opens a connection.
	slowSearchMS = 50
	// criticalSearchMS is a probe's whole default timeout.
	criticalSearchMS = 1000
)

func judgeSearchPath(n dnsName) (report.Result, bool) {
	if len(n.Steps) == 0 || !n.Done {
		return report.Result{}, false
	}
	queries, wasted := 0, 0
	for _, step := range n.Steps {
		for _, q := range step.Queries {
			if q.Resend || answeredByAnotherServer(step, q) {
				continue
			}
			queries++
			if step.Outcome != record.DNSAnswered {
				wasted++
			}
		}
	}
	result := report.Result{
		Evidence: n.queryTable(),
		Figures:  report.Figures{"queries": float64(queries), "wasted_queries": float64(wasted), "wasted_ms": n.WastedMS},
	}
	switch {
	case n.Outcome != record.DNSAnswered:
		result.Status = report.Skipped
		result.Summary = "No name of the search path gave an address; see " + id.DNSAnswer
		result.Evidence = nil
		return result, true
	case wasted == 0:
		result.Status = report.OK
		result.Summary = "The first name tried has the answer: no query is wasted"
		return result, true
	case n.WastedMS-n.PausedMS >= criticalSearchMS:
		result.Status = report.Critical
	case n.isDefaultName():
		result.Status = report.OK
	case n.WastedMS-n.PausedMS >= slowSearchMS:
		result.Status = report.Warning
	case n.WastedMS >= slowSearchMS:
		result.Status = report.Unknown
		result.Evidence = []string{phrase.OwnPauseNote}
		result.Summary = fmt.Sprintf("Each lookup wastes %d of its %d queries on the search list; "+
			"their time is not known, as podtriage itself was held up", wasted, queries)
		result.Fix = advice.Step(n.snapshot, "Look at it alone, which takes less CPU", n.rerun())
		delete(result.Figures, "wasted_ms")
		return result, true
	default:
		result.Status = report.Info
	}
	result.Summary = fmt.Sprintf("Each lookup wastes %d of its %d queries, and %s, on the search list (ndots:%d)",
		wasted, queries, human.Millis(n.WastedMS), n.config.Ndots)
	if slices.ContainsFunc(n.Steps, func(s record.DNSStep) bool { return s.Outcome == record.DNSLost }) {
		result.Evidence = append(result.Evidence,
			fmt.Sprintf("Where we got no reply and went on, the app waits %d s or more.", n.config.TimeoutS*n.config.Attempts))
	}
	result.Fix = n.searchFix()
	if result.Status == report.OK {
		result.Evidence, result.Fix = nil, ""
	}
	return result, true
}

// isDefaultName reports whether this is the API Service's name, which a default run looks up by itself. Nearly
// every pod wastes queries on it, and few apps use it.
func (n dnsName) isDefaultName() bool {
	return !n.snapshot.Request.Named(record.SensorDNS) && n.Name == "kubernetes.default.svc."+n.config.ClusterDomain
}

// answeredByAnotherServer reports whether a query got no reply and the next server answered. That waste is the
// server's fault, not the search list's.
func answeredByAnotherServer(step record.DNSStep, q record.DNSQuery) bool {
	return !isDNSReply(q.Outcome) && slices.ContainsFunc(step.Queries, func(other record.DNSQuery) bool {
		return other.Server != q.Server && isDNSReply(other.Outcome)
	})
}

// searchFix offers a lower ndots only where trying the name as it is would find it.
func (n dnsName) searchFix() string {
	answered := n.Steps[len(n.Steps)-1].Name
	fix := "Write the name in full, with a trailing dot: " + answered + " (some TLS and HTTP servers reject the dot)"
	dots := strings.Count(n.Name, ".")
	if !strings.EqualFold(answered, n.Name+".") || dots == 0 {
		return fix
	}
	// At 2, service.namespace still goes to the search list first.
	const usualNdots = 2
	return fix + "\nOr have such names tried as they are first. With musl, a name with that many dots then skips the search list:" +
		n.optionFix("ndots", strconv.Itoa(min(dots, usualNdots)))
}

// queryTable has a line for each query that the app would send.
func (n dnsName) queryTable() []string {
	var lines []string
	width := len(record.DNSNoName)
	for _, q := range n.queries() {
		width = max(width, len(q.Outcome))
	}
	for _, step := range n.Steps {
		for _, q := range step.Queries {
			if q.Resend && !isDNSReply(q.Outcome) {
				continue
			}
			took := "-"
			if isDNSReply(q.Outcome) {
				took = human.Millis(q.TookMS)
			}
			line := fmt.Sprintf("  %-4s %-*s %7s  %s", q.Type, width, q.Outcome, took, step.Name)
			if len(n.config.Servers) > 1 {
				line += " at " + dnsServerName(q.Server)
			}
			if q.TCP {
				line += " (TCP)"
			}
			if q.Resend {
				line += " (resent)"
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// Package http judges HTTP requests, and the pod's HTTP, TCP and gRPC probes.
package http

import (
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// slowHandshakeMS is just under the first retransmit: no lookup or handshake needs so long unless a packet was lost.
	slowHandshakeMS = 900
	// slowAnswerMS is half of the kubelet's default timeout.
	slowAnswerMS = 500
)

// eachEndpoint runs a judge on every endpoint. Until its requests have ended, only warnings and worse are shown.
func eachEndpoint(judge func(*record.Snapshot, record.HTTPEndpoint) (report.Result, bool)) func(*record.Snapshot) []report.Result {
	return func(s *record.Snapshot) []report.Result {
		if s.HTTP == nil {
			return nil
		}
		var results []report.Result
		for _, endpoint := range s.HTTP.Endpoints {
			if result, applies := judge(s, endpoint); applies && (endpoint.Done || result.Status.AtLeast(report.Warning)) {
				result.Subject = endpoint.Name
				results = append(results, result)
			}
		}
		return results
	}
}

// httpPhase is one phase of a request, such as the TLS handshake.
type httpPhase struct {
	label, figure string
	of            func(record.HTTPAttempt) float64
}

func httpPhases() []httpPhase {
	return []httpPhase{
		{"DNS", "dns_ms", func(a record.HTTPAttempt) float64 { return a.DNSMS }},
		{"connect", "connect_ms", func(a record.HTTPAttempt) float64 { return a.ConnectMS }},
		{"TLS", "tls_ms", func(a record.HTTPAttempt) float64 { return a.TLSMS }},
		{"first byte", "first_byte_ms", func(a record.HTTPAttempt) float64 { return a.FirstByteMS }},
		{"in all", "total_ms", func(a record.HTTPAttempt) float64 { return a.TotalMS }},
	}
}

// spread gives the median and the longest of the attempts that got through the phase.
func (p httpPhase) spread(attempts []record.HTTPAttempt) (median, longest float64) {
	var times []float64
	for _, attempt := range attempts {
		if ms := p.of(attempt); ms > 0 {
			times = append(times, ms)
		}
	}
	if len(times) == 0 {
		return 0, 0
	}
	slices.Sort(times)
	return times[(len(times)-1)/2], times[len(times)-1]
}

// spreadWithoutPauses is spread, less the time in which podtriage itself was paused. Verdicts use this.
func (p httpPhase) spreadWithoutPauses(attempts []record.HTTPAttempt) (median, longest float64) {
	const least = 0.001 // 0 is a phase that was not reached
	return httpPhase{of: func(a record.HTTPAttempt) float64 { return max(p.of(a)-a.PausedMS, min(p.of(a), least)) }}.spread(attempts)
}

func pauseEvidence(attempts []record.HTTPAttempt) []string {
	if _, longest := (httpPhase{of: func(a record.HTTPAttempt) float64 { return a.PausedMS }}).spread(attempts); longest > 0 {
		return []string{
			"podtriage itself was held up for up to " + human.Millis(longest) +
				" in a request. That is in the times, and not in the verdict.",
		}
	}
	return nil
}

func httpFigures(e record.HTTPEndpoint) report.Figures {
	figures := report.Figures{}
	for _, phase := range httpPhases() {
		if median, _ := phase.spread(e.Attempts); median > 0 {
			figures[phase.figure] = median
		}
	}
	for _, attempt := range e.Attempts {
		if attempt.StatusCode != 0 {
			figures["status_code"] = float64(attempt.StatusCode)
		}
	}
	return figures
}

func judgePhases(s *record.Snapshot, e record.HTTPEndpoint) (report.Result, bool) {
	result := report.Result{Status: report.OK, Figures: httpFigures(e)}
	answered := result.Figures["first_byte_ms"] > 0
	stalled := slices.IndexFunc(e.Attempts, func(a record.HTTPAttempt) bool { return a.TimedOut && !a.Inconclusive })
	if !answered && (stalled < 0 || isProbe(e)) {
		return result, false // http.probe says where it stopped
	}
	var parts []string
	var slowAnswer bool
	for _, phase := range httpPhases() {
		median, longest := phase.spread(e.Attempts)
		if median == 0 {
			continue
		}
		parts = append(parts, phase.label+" "+human.Millis(median))
		result.Evidence = append(result.Evidence,
			fmt.Sprintf("  %-10s  median %8s  longest %8s", phase.label, human.Millis(median), human.Millis(longest)))
		sureMedian, sureLongest := phase.spreadWithoutPauses(e.Attempts)
		slowAnswer = slowAnswer || phase.figure == "first_byte_ms" && sureMedian >= slowAnswerMS
		if fix := slowPhaseFix(s, e, phase.figure); sureLongest >= slowHandshakeMS && fix != "" && result.Status == report.OK {
			result.Status, result.Fix = report.Warning, fix
			result.Cause, result.Confidence = slowPhaseCause(e, phase.figure)
			result.Summary = fmt.Sprintf("A request spent %s on %s, before the server could begin on it",
				human.Millis(longest), phase.label)
		}
	}
	result.Evidence = append(result.Evidence, pauseEvidence(e.Attempts)...)
	if result.Status == report.OK && !answered {
		result.Status = report.Info
		result.Summary = "No answer came: " + phasesUntilTimeout(e.Attempts[stalled])
	}
	if result.Status == report.OK {
		result.Summary = "Medians of " + human.Plural(len(e.Attempts), "request") + ": " + strings.Join(parts, ", ")
	}
	if wait := result.Figures["first_byte_ms"]; result.Status == report.OK && slowAnswer {
		result.Status, result.Notable = report.Info, e.Kind == ""
		result.Summary = fmt.Sprintf("The server takes %s to begin its answer; connecting takes %s",
			human.Millis(wait), human.Millis(result.Figures["connect_ms"]))
	}
	return result, true
}

// phasesUntilTimeout gives the phases that a request got through, and the one that it never left.
func phasesUntilTimeout(a record.HTTPAttempt) string {
	var parts []string
	waitedMS := a.TotalMS
	for _, phase := range httpPhases() {
		if ms := phase.of(a); ms > 0 && phase.figure != "total_ms" {
			parts = append(parts, phase.label+" "+human.Millis(ms))
			waitedMS -= ms
		}
	}
	return strings.Join(append(parts, human.Millis(max(waitedMS, 0))+" of waiting for "+awaited(a.FailedIn)), ", ")
}

func awaited(phase string) string {
	switch phase {
	case "dns":
		return "the lookup"
	case "connect":
		return "the connection"
	case "tls":
		return "the TLS handshake"
	case "headers", "body":
		return "the rest of the answer"
	}
	return "the answer"
}

func slowPhaseFix(s *record.Snapshot, e record.HTTPEndpoint, figure string) string {
	switch figure {
	case "dns_ms":
		return advice.Step(s, "Look for lost replies and wasted queries", advice.Here.Run("dns", urlHostname(e.URL)))
	case "connect_ms":
		return advice.Step(s, "Look for lost SYNs", advice.Here.Run("connect", lastAddress(e)))
	case "tls_ms":
		return advice.Step(s, "The server is short of CPU or slow to accept, or packets are lost. Rule out the loss",
			advice.Here.Run("connect", lastAddress(e)))
	}
	return ""
}

func lastAddress(e record.HTTPEndpoint) string {
	for _, attempt := range slices.Backward(e.Attempts) {
		if attempt.Address != "" {
			return attempt.Address
		}
	}
	return e.URL
}

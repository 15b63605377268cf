package http

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// nearTimeoutShare of its timeout is a latency at which a probe fails as soon as the pod gets busy.
const nearTimeoutShare = 0.7

// kubeletVerdict is what the kubelet makes of one request, worst first.
type kubeletVerdict int

const (
	kubeletFails    kubeletVerdict = iota
	kubeletDiscards                // "probe errored": the container's state stays as it was
	kubeletWarns
	kubeletPasses
)

func verdictOf(a record.HTTPAttempt, timeoutMS float64) kubeletVerdict {
	switch {
	case a.StatusCode == 0 && (a.Error != "" || a.TotalMS > timeoutMS), a.HeadersMS > timeoutMS:
		return kubeletFails
	case a.Error != "" || a.TotalMS > timeoutMS: // it reads the body before it looks at the status
		return kubeletDiscards
	case a.StatusCode == 0, a.StatusCode >= 200 && a.StatusCode < 300: // a tcpSocket probe has none
		return kubeletPasses
	case a.StatusCode >= 300 && a.StatusCode < 400:
		return kubeletWarns
	}
	return kubeletFails
}

func judgeHTTPProbe(s *record.Snapshot, e record.HTTPEndpoint) (report.Result, bool) {
	if e.NotSent != "" {
		return judgeNotSent(s, e), true
	}
	attempts := slices.DeleteFunc(slices.Clone(e.Attempts), func(a record.HTTPAttempt) bool { return a.Inconclusive })
	if len(attempts) == 0 {
		return judgeUnanswered(s, e), true
	}
	verdict := func(a record.HTTPAttempt) kubeletVerdict { return verdictOf(a, e.TimeoutMS) }
	worst := slices.MinFunc(attempts, func(a, b record.HTTPAttempt) int { return cmp.Compare(verdict(a), verdict(b)) })
	failed := len(slices.DeleteFunc(slices.Clone(attempts), func(a record.HTTPAttempt) bool { return verdict(a) != kubeletFails }))

	result := report.Result{Status: report.Warning, Figures: httpFigures(e), Evidence: []string{requestLine(e, worst)}}
	result.Cause = causeOf(e, worst)
	failed += e.OmittedFailed
	made := len(attempts) + e.OmittedPassed + e.OmittedFailed
	result.Figures["attempts"] = float64(made)
	result.Figures["failed"] = float64(failed)
	result.Figures["timeout_ms"] = e.TimeoutMS
	if worst.StatusCode != 0 {
		result.Figures["status_code"] = float64(worst.StatusCode)
	}
	if !isProbe(e) {
		describeDependency(s, &result, e, attempts)
		return result, true
	}
	switch verdict(worst) {
	case kubeletFails:
		describeFailure(s, &result, e, worst, failed, made)
	case kubeletDiscards:
		result.Summary = fmt.Sprintf("The kubelet would discard this result: status %d, but the body is broken or late (%s)",
			worst.StatusCode, cmp.Or(worst.Error, human.Millis(worst.TotalMS)))
		result.Evidence = append(append(result.Evidence, discardedNote), bodyEvidence(e)...)
		result.Fix = "End the response promptly, with a body of the length that it declares."
	case kubeletWarns:
		result.Summary = fmt.Sprintf("The kubelet would pass this with a warning: status %d, a redirect that it does not follow",
			worst.StatusCode)
		if worst.Location != "" {
			result.Evidence = append(result.Evidence, "It points to another host: "+worst.Location)
		}
		result.Fix = "Probe a path that answers 200 itself. This one passes whatever the state of the app behind the redirect."
	default:
		describePass(s, &result, e, worst)
	}
	return result, true
}

const discardedNote = `It logs "probe errored" and changes nothing: ` +
	`a container that is not ready never becomes so, and a dead one is not restarted.`

func requestLine(e record.HTTPEndpoint, a record.HTTPAttempt) string {
	line := "GET " + e.URL
	if address, ok := strings.CutPrefix(e.URL, "tcp://"); ok {
		line = "Connect to " + address
	}
	if address, ok := strings.CutPrefix(e.URL, grpcScheme); ok {
		address, service, _ := strings.Cut(address, "/")
		line = fmt.Sprintf("gRPC health check of %s, service %q", address, service)
	}
	line += ", timeout " + human.Millis(e.TimeoutMS)
	if e.TimeoutAssumed {
		line += " (the default; -t sets another)"
	}
	if a.Redirects > 0 {
		line += ", after " + human.Plural(a.Redirects, "redirect")
	}
	return line + "."
}

func describePass(s *record.Snapshot, result *report.Result, e record.HTTPEndpoint, a record.HTTPAttempt) {
	took := result.Figures["total_ms"]
	outcome := cmp.Or(a.Health, "connected")
	if a.StatusCode != 0 {
		outcome = fmt.Sprintf("status %d", a.StatusCode)
	}
	result.Status = report.OK
	result.Summary = fmt.Sprintf("The kubelet would pass this: %s in %s", outcome, human.Millis(took))
	if !isProbe(e) {
		result.Summary = fmt.Sprintf("It answered %s: %s in %s",
			human.Plural(int(result.Figures["attempts"]), "request"), outcome, human.Millis(took))
	}
	result.Evidence = append(result.Evidence, pauseEvidence(e.Attempts)...)
	median, _ := httpPhase{of: func(a record.HTTPAttempt) float64 { return a.TotalMS }}.spreadWithoutPauses(e.Attempts)
	switch {
	case median >= nearTimeoutShare*e.TimeoutMS && len(e.Attempts) > 1:
		result.Status = report.Warning
		result.Fix = slowProbeFix(e)
		if e.TimeoutAssumed {
			result.Status = report.Info
		}
		result.Summary += ", close to its timeout of " + human.Millis(e.TimeoutMS)
	case e.Kind == "" && s.Place.InPod && !s.Place.HostNetwork && loopbackOnly(e, a):
		result.Status, result.Fix = report.Info, loopbackFix
		result.Notable = true
		result.Summary = fmt.Sprintf("Answers with %s, but on loopback only, where the kubelet and other pods cannot reach it", outcome)
	}
}

const loopbackFix = "Make the app listen on 0.0.0.0 or [::]. The kubelet connects to the pod's address from outside the pod."

func slowProbeFix(e record.HTTPEndpoint) string {
	if e.Kind == "" {
		return "The time goes to the server, so look at it and at what it waits for. If that is normal for it, set a longer limit with -t."
	}
	return fmt.Sprintf("Make the handler quick, with no calls to other services, or raise %sProbe.timeoutSeconds. "+
		"If the app is throttled, fix that first.", e.Kind)
}

func describeFailure(s *record.Snapshot, result *report.Result, e record.HTTPEndpoint, a record.HTTPAttempt, failed, attempts int) {
	cause, fix := failureCause(s, e, a)
	result.Summary = fmt.Sprintf("The kubelet would fail the %s probe of %s: %s", e.Kind, e.Container, cause)
	result.Fix = fix
	switch {
	case failed < attempts:
		result.Summary = fmt.Sprintf("The kubelet would fail %d of %d requests: %s", failed, attempts, cause)
	case e.Done:
		result.Status = report.Critical
	}
	result.Evidence = append(result.Evidence, failureEvidence(e, a)...)
	switch {
	case e.Started:
		result.Status = report.Info
		result.Evidence = append(result.Evidence,
			"The container has started, so the kubelet no longer runs this probe. It will again after a restart.")
	case e.GraceS > 0:
		result.Status, result.Notable = report.Info, true
		result.Summary = "The container is still starting, and this probe does not pass yet: " + cause
		result.Evidence = append(result.Evidence, fmt.Sprintf("Its initial delay or startup probe leaves it another %d s.", e.GraceS))
		result.Fix = "Run again after that. If it still fails: " + fix
	default:
		result.Evidence = append(result.Evidence, probeConsequence(e))
	}
}

func failureEvidence(e record.HTTPEndpoint, a record.HTTPAttempt) []string {
	var evidence []string
	if a.Refused && e.Local && len(e.Listening) > 0 {
		evidence = append(evidence, "Listening here: "+human.List(e.Listening)+".")
	}
	return append(evidence, bodyEvidence(e)...)
}

func probeConsequence(e record.HTTPEndpoint) string {
	outcome := "restarts the container"
	if e.Kind == "readiness" {
		outcome = "takes the pod out of its Services"
	}
	return fmt.Sprintf("The kubelet probes every %d s, and after %s in a row %s.",
		e.PeriodS, human.Plural(e.FailureThreshold, "failure"), outcome)
}

func bodyEvidence(e record.HTTPEndpoint) []string {
	if len(e.Body) == 0 {
		return nil
	}
	heading := "The body"
	if e.BodyCut {
		heading = "The start of the body"
	}
	if isProbe(e) {
		heading += ", which the kubelet does not show"
	}
	evidence := []string{heading + ":"}
	for _, line := range e.Body {
		evidence = append(evidence, "  | "+line)
	}
	return evidence
}

// loopbackOnly reports whether something listens on the attempt's port, and only on loopback.
func loopbackOnly(e record.HTTPEndpoint, a record.HTTPAttempt) bool {
	port := a.Address[max(strings.LastIndexByte(a.Address, ':'), 0):]
	return len(e.Listening) > 0 && !slices.ContainsFunc(e.Listening, func(address string) bool {
		return !strings.HasSuffix(address, port) || !isLoopbackAddress(address)
	})
}

func isLoopbackAddress(address string) bool {
	parsed, _ := netip.ParseAddrPort(address)
	return parsed.Addr().IsLoopback()
}

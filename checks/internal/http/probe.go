package http

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// nearTimeoutShare leaves a probe no room for a busy moment.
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
	result.Cause = causeOf(s, e, worst)
	result.Figures["attempts"] = float64(len(attempts))
	result.Figures["failed"] = float64(failed)
	result.Figures["timeout_ms"] = e.TimeoutMS
	if worst.StatusCode != 0 {
		result.Figures["status_code"] = float64(worst.StatusCode)
	}
	if isDependency(s, e) && !slices.ContainsFunc(attempts, func(a record.HTTPAttempt) bool { return !turnsAway(a, e.TimeoutMS) }) {
		result.Status = report.Info
		result.Summary = fmt.Sprintf("It is reachable, and answers with status %d; as a probe's URL it would not do", worst.StatusCode)
		result.Evidence = append(result.Evidence, bodyEvidence(e)...)
		return result, true
	}
	switch verdict(worst) {
	case kubeletFails:
		describeFailure(s, &result, e, worst, failed, len(attempts))
	case kubeletDiscards:
		result.Summary = fmt.Sprintf("The kubelet would discard this result: status %d, but the body is broken or late (%s)", worst.StatusCode, cmp.Or(worst.Error, human.Millis(worst.TotalMS)))
		result.Evidence = append(append(result.Evidence, discardedNote), bodyEvidence(e)...)
		result.Fix = "End the response promptly, with a body of the length that it declares."
	case kubeletWarns:
		result.Summary = fmt.Sprintf("The kubelet would pass this with a warning: status %d, a redirect that it does not follow", worst.StatusCode)
		if worst.Location != "" {
			result.Evidence = append(result.Evidence, "It points to another host: "+worst.Location)
		}
		result.Fix = "Probe a path that answers 200 itself. This one passes whatever the state of the app behind the redirect."
	default:
		describePass(s, &result, e, worst)
	}
	return result, true
}

// isDependency is true of a URL that was named as something that the app calls, and not as a probe to replay.
func isDependency(s *record.Snapshot, e record.HTTPEndpoint) bool {
	return e.Kind == "" && !s.Request.Named(record.ProbeHTTP)
}

// turnsAway is how a healthy server answers a request that has no login, or names no page of its own.
func turnsAway(a record.HTTPAttempt, timeoutMS float64) bool {
	const requestTimeout, tooManyRequests = 408, 429 // net/http stays out of the plugin
	overloaded := a.StatusCode == requestTimeout || a.StatusCode == tooManyRequests
	return a.Error == "" && a.TotalMS <= timeoutMS && a.StatusCode >= 300 && a.StatusCode < 500 && !overloaded
}

const discardedNote = `It logs "probe errored" and changes nothing: a container that is not ready never becomes so, and a dead one is not restarted.`

func requestLine(e record.HTTPEndpoint, a record.HTTPAttempt) string {
	line := "GET " + e.URL
	if address, ok := strings.CutPrefix(e.URL, "tcp://"); ok {
		line = "Connect to " + address
	}
	line += ", timeout " + human.Millis(e.TimeoutMS)
	if e.TimeoutAssumed {
		line += " (the kubelet's default; -t sets another)"
	}
	if a.Redirects > 0 {
		line += ", after " + human.Plural(a.Redirects, "redirect")
	}
	return line + "."
}

func describePass(s *record.Snapshot, result *report.Result, e record.HTTPEndpoint, a record.HTTPAttempt) {
	took := result.Figures["total_ms"]
	outcome := "connected"
	if a.StatusCode != 0 {
		outcome = fmt.Sprintf("status %d", a.StatusCode)
	}
	result.Status = report.OK
	result.Summary = fmt.Sprintf("The kubelet would pass this: %s in %s", outcome, human.Millis(took))
	result.Evidence = append(result.Evidence, pauseEvidence(e.Attempts)...)
	surely, _ := httpPhase{of: func(a record.HTTPAttempt) float64 { return a.TotalMS }}.surely(e.Attempts)
	switch {
	case surely >= nearTimeoutShare*e.TimeoutMS && len(e.Attempts) > 1:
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
		return IDPhases + " shows where the time goes. If this is a probe's URL, give it a longer timeoutSeconds, or a handler that calls no other service."
	}
	return fmt.Sprintf("Make the handler quick, with no calls to other services, or raise %sProbe.timeoutSeconds. If the app is throttled, mend that first.", e.Kind)
}

func describeFailure(s *record.Snapshot, result *report.Result, e record.HTTPEndpoint, a record.HTTPAttempt, failed, attempts int) {
	cause, fix := failureCause(s, e, a)
	result.Summary = "The kubelet would fail " + probeName(e) + ": " + cause
	result.Fix = fix
	result.Unexamined = a.FailedIn == "dns" && failed == attempts
	onlyLate := a.Error == "" && a.StatusCode < 400
	switch {
	case failed < attempts:
		result.Summary = fmt.Sprintf("The kubelet would fail %d of %d requests: %s", failed, attempts, cause)
	case e.Done && (!onlyLate || !e.TimeoutAssumed || s.Request.Named(record.ProbeHTTP)):
		result.Status = report.Critical
	}
	if a.Refused && e.Local && len(e.Listening) > 0 {
		result.Evidence = append(result.Evidence, "Listening here: "+human.List(e.Listening)+".")
	}
	result.Evidence = append(result.Evidence, bodyEvidence(e)...)
	switch {
	case e.Started:
		result.Status = report.Info
		result.Evidence = append(result.Evidence, "The container has started, so the kubelet no longer runs this probe. It will again after a restart.")
	case e.GraceS > 0:
		result.Status, result.Notable = report.Info, true
		result.Summary = "The container is still starting, and this probe does not pass yet: " + cause
		result.Evidence = append(result.Evidence, fmt.Sprintf("Its initial delay or startup probe leaves it another %d s.", e.GraceS))
		result.Fix = "Run again after that. If it still fails: " + fix
	case e.Kind != "":
		result.Evidence = append(result.Evidence, probeConsequence(e))
	}
}

func probeConsequence(e record.HTTPEndpoint) string {
	outcome := "restarts the container"
	if e.Kind == "readiness" {
		outcome = "takes the pod out of its Services"
	}
	return fmt.Sprintf("The kubelet probes every %d s, and after %s in a row %s.", e.PeriodS, human.Plural(e.FailureThreshold, "failure"), outcome)
}

func failureCause(s *record.Snapshot, e record.HTTPEndpoint, a record.HTTPAttempt) (cause, fix string) {
	late := cmp.Or(a.HeadersMS, a.TotalMS)
	switch {
	case a.Refused && loopbackOnly(e, a) && !isLoopbackAddress(a.Address):
		return "the app listens on loopback only", loopbackFix
	case a.Refused:
		return "connection refused", "Nothing listens on " + a.Address + ". Check the port, and the address family that the app binds."
	case a.FailedIn == "dns":
		return "the name was not resolved (" + a.Error + ")", "See each query and its answer:" + advice.Line(s, advice.Here.Run("dns", urlHostname(e.URL)))
	case a.FailedIn == "connect":
		return "no connection (" + a.Error + " after " + human.Millis(a.TotalMS) + ")", "Find where the SYNs go:" + advice.Line(s, advice.Here.Run("connect", a.Address))
	case a.TimedOut && e.Path != nil && e.Path.StallsBytes > 0:
		return "it connects, and then full-size packets are lost", "Mend the MTU black hole that http.mtu describes."
	case a.TimedOut && a.StatusCode == 0:
		return fmt.Sprintf("connected, but still waiting for %s after %s", awaited(a.FailedIn), human.Millis(a.TotalMS)), slowProbeFix(e)
	case a.StatusCode == 0 && a.Error != "":
		return a.Error, protocolFix(a)
	case late > e.TimeoutMS && a.StatusCode == 0:
		return "connecting took " + human.Millis(late) + ", past its timeout", "Find where the SYNs go:" + advice.Line(s, advice.Here.Run("connect", a.Address))
	case late > e.TimeoutMS:
		return fmt.Sprintf("status %d came after %s, past its timeout", a.StatusCode, human.Millis(late)), slowProbeFix(e)
	}
	return fmt.Sprintf("status %d", a.StatusCode), statusFix(a.StatusCode, len(e.Body) > 0)
}

func awaited(phase string) string {
	if phase == "tls" {
		return "the TLS handshake"
	}
	return "the answer"
}

func protocolFix(a record.HTTPAttempt) string {
	switch {
	case strings.Contains(a.Error, "redirects"):
		return "The path redirects in a loop. Probe one that answers 200 itself."
	case strings.Contains(a.Error, "invalid header"):
		return "Mend the probe's httpHeaders."
	case a.FailedIn == "tls":
		return "If the port serves plain HTTP, use the scheme HTTP. The kubelet checks no certificate, and has none to present."
	}
	return "Check that this port speaks HTTP. If it serves TLS, use the scheme HTTPS; if gRPC or another protocol, a grpc or tcpSocket probe."
}

func statusFix(code int, hasBody bool) string {
	switch {
	case code == 401 || code == 403:
		return "Serve the health path without authentication, or send what it needs in httpHeaders."
	case code == 404 || code == 405:
		return "Check the path, and whether the server needs a Host header in httpHeaders. The kubelet sends GET."
	case code == 400 || code == 421:
		return "Check the scheme, and whether the server accepts its address as Host; httpHeaders can set another."
	case hasBody:
		return "Mend what the body names. Have the handler log the same reason, since the kubelet never shows it."
	}
	return "The app gives no reason. Have the handler put it in the body and in its log."
}

func bodyEvidence(e record.HTTPEndpoint) []string {
	if len(e.Body) == 0 {
		return nil
	}
	evidence := []string{"The body, which the kubelet does not show:"}
	if e.BodyCut {
		evidence[0] = "The start of the body, which the kubelet does not show:"
	}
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

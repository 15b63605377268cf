package http

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const grpcScheme = "grpc://"

// failureCause says why a request failed, and what to do about it.
func failureCause(s *record.Snapshot, e record.HTTPEndpoint, a record.HTTPAttempt) (cause, fix string) {
	late := cmp.Or(a.HeadersMS, a.TotalMS)
	switch {
	case a.Refused && loopbackOnly(e, a) && !isLoopbackAddress(a.Address):
		return "the app listens on loopback only", loopbackFix
	case a.Refused:
		return "connection refused", "Nothing listens on " + a.Address + ". Check the port, and the address family that the app binds."
	case a.FailedIn == "dns":
		return "the name was not resolved (" + a.Error + ")",
			advice.Step(s, "See each query and its answer", advice.Here.Run("dns", urlHostname(e.URL)))
	case a.FailedIn == "connect":
		return "no connection (" + a.Error + " after " + human.Millis(a.TotalMS) + ")",
			advice.Step(s, "Find where the SYNs go", advice.Here.Run("connect", a.Address))
	case a.TimedOut && e.Path != nil && e.Path.StallsBytes > 0:
		return "it connects, and then full-size packets are lost", "Repair the MTU black hole that http.mtu describes."
	case a.TimedOut && a.StatusCode == 0:
		return fmt.Sprintf("connected, but still waiting for %s after %s", awaited(a.FailedIn), human.Millis(a.TotalMS)), slowProbeFix(e)
	case a.Error != "" && strings.HasPrefix(e.URL, grpcScheme):
		return a.Error, grpcFix(a)
	case a.StatusCode == 0 && a.Error != "" && !isProbe(e):
		return a.Error, "Check the URL's scheme and port, and whether the server wants a client certificate. " +
			"Its log may say why it ended the request."
	case a.StatusCode == 0 && a.Error != "":
		return a.Error, protocolFix(a)
	case late > e.TimeoutMS && a.Health != "":
		return fmt.Sprintf("%s came after %s, past its timeout", a.Health, human.Millis(late)), slowProbeFix(e)
	case late > e.TimeoutMS && a.StatusCode == 0:
		return "connecting took " + human.Millis(late) + ", past its timeout",
			advice.Step(s, "Find where the SYNs go", advice.Here.Run("connect", a.Address))
	case late > e.TimeoutMS:
		return fmt.Sprintf("status %d came after %s, past its timeout", a.StatusCode, human.Millis(late)), slowProbeFix(e)
	case !isProbe(e):
		return fmt.Sprintf("status %d", a.StatusCode), dependencyStatusFix(a.StatusCode)
	case viaIstio(e) && len(e.Body) == 0 && a.StatusCode >= 500:
		return fmt.Sprintf("status %d from Istio's agent, which asks the app for the kubelet", a.StatusCode), istioFix(s)
	}
	return fmt.Sprintf("status %d", a.StatusCode), statusFix(a.StatusCode, len(e.Body) > 0)
}

func protocolFix(a record.HTTPAttempt) string {
	switch {
	case strings.Contains(a.Error, "redirects"):
		return "The path redirects in a loop. Probe one that answers 200 itself."
	case strings.Contains(a.Error, "invalid header"):
		return "Correct the probe's httpHeaders."
	case a.FailedIn == "tls":
		return "If the port serves plain HTTP, use the scheme HTTP. The kubelet checks no certificate, and has none to present."
	}
	return "Check that this port speaks HTTP. If it serves TLS, use the scheme HTTPS; if gRPC or another protocol, " +
		"a grpc or tcpSocket probe."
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
		return "Repair what the body names. Have the handler log the same reason, since the kubelet never shows it."
	}
	return "The app gives no reason. Have the handler put it in the body and in its log."
}

func grpcFix(a record.HTTPAttempt) string {
	switch {
	case a.Health != "":
		return "The app itself reports this. Find in its log what made it set that status, or why it has not yet set SERVING."
	case strings.HasPrefix(a.Error, "gRPC status UNIMPLEMENTED"):
		return "Register the standard health service, grpc.health.v1.Health, on this port."
	case strings.HasPrefix(a.Error, "gRPC status NOT_FOUND"):
		return "The health service does not know this service's name. Correct the probe's service field, or leave it out."
	case strings.HasPrefix(a.Error, "gRPC status"):
		return "Let the health service answer without credentials, and see the app's log for this status."
	}
	return "Check that this port speaks gRPC without TLS: the kubelet's grpc probe has none."
}

// viaIstio recognises by its path a probe that Istio has redirected to its agent.
func viaIstio(e record.HTTPEndpoint) bool {
	parsed, err := url.Parse(e.URL)
	return err == nil && strings.HasPrefix(parsed.Path, "/app-health/")
}

func istioFix(s *record.Snapshot) string {
	return advice.Step(s, "The agent answers an empty 500 also when the app refuses it or is late, "+
		"so the app may never have seen the request. Its log has the reason",
		advice.IstioProbeLogs())
}

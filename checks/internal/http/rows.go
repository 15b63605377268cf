package http

import (
	"fmt"

	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/method"
	"podtriage/probes/record"
)

// Rows lists this package's checks.
func Rows() []catalog.Row {
	return []catalog.Row{httpProbeCheck(), httpPhasesCheck(), httpMTUCheck(), certificateCheck()}
}

func certificateCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.HTTPCertificate, Title: "A dependency's certificate", Subject: "the URL",
			Cause: report.CauseCertificate, Topic: "certificates",
			Sensor: record.SensorHTTP, Panel: display.HTTP,
			Doc: "The dates and names of the certificate that an https URL's server shows, " +
				"and the dates of each issuer in its chain that " +
				"a client goes through. The root is looked up in the app's image. Replayed probes verify nothing, like the kubelet.",
			Verdicts: fmt.Sprintf("Critical when it has expired, is not yet valid or is for another name; "+
				"for a URL with an IP address, the last is a warning, as is an issuer that may be a root. "+
				"With under %d days left: a warning if that is also under %s of its life, and otherwise info. "+
				"Info for a chain that leads to no root of the image, as the app may have its own trust store.",
				expiryWarning/day, phrase.Percent(overdueShare)),
			Figures: []report.FigureDoc{
				{Name: "days_left", Kind: report.Level, Noise: report.Incidental, Meaning: "days until it expires; negative once it has"},
			},
		},
		Evaluate: eachEndpoint(judgeCertificates),
	}
}

func httpPhasesCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.HTTPPhases, Title: "Where a request's time goes", Subject: "the URL, or CONTAINER/KIND of a probe",
			Cause:  report.CauseSlowDependency,
			Sensor: record.SensorHTTP, Panel: display.HTTP,
			Doc: fmt.Sprintf("Each of %d requests is made on a new connection, and timed by phase: the DNS lookup, the TCP handshake, "+
				"the TLS handshake, and the wait for the first byte. The first three belong to the network; the last, to the server.",
				method.HTTPAttempts),
			Verdicts: fmt.Sprintf("A warning when a lookup or a handshake took %s or more. "+
				"Info when the first byte takes %s or more, or when a URL never answers. "+
				"Pauses of podtriage itself count for neither.",
				phrase.Millis(slowHandshakeMS), phrase.Millis(slowAnswerMS)),
			Figures: []report.FigureDoc{
				{Name: "dns_ms", Kind: report.Time, Meaning: "the median lookup, if the host is a name"},
				{Name: "connect_ms", Kind: report.Time, Meaning: "the median TCP handshake"},
				{Name: "tls_ms", Kind: report.Time, Meaning: "the median TLS handshake, if any"},
				{
					Name: "first_byte_ms", Kind: report.Time, Worse: report.Higher,
					Meaning: "the median wait from the handshakes to the first byte",
				},
				{Name: "total_ms", Kind: report.Time, Meaning: "the median request, with redirects and body"},
				{Name: "status_code", Kind: report.Level, Noise: report.Exact, Meaning: "the last status"},
			},
		},
		Evaluate: eachEndpoint(judgePhases),
	}
}

func httpMTUCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.HTTPMTU, Title: "MTU black hole", Subject: "the URL",
			Cause: report.CauseMTU, Topic: "MTU",
			Sensor: record.SensorHTTP, Panel: display.HTTP,
			Doc: "Where a tunnel on the path carries smaller packets than the pod sends, and the ICMP message that says so is dropped, " +
				"connections open perfectly and then hang on the first full packet: a TLS handshake, " +
				"a large request or a large reply.\n\n" +
				"One request is padded with a header to fill a packet. " +
				"A request that stalls is repeated with small and full segments in turn " +
				"(TCP_MAXSEG), and then with sizes between, to find the largest that passes. " +
				"The way back is tested only if the URL's reply fills a packet.",
			Verdicts: fmt.Sprintf("Critical when full packets stall %d times and small ones pass each time. "+
				"Info when the reply is too small to test the way back. "+
				"Unknown when no request got through. Addresses of this host are not tested.",
				method.MTUStalls),
			Figures: []report.FigureDoc{
				{Name: "mtu_bytes", Kind: report.Level, Noise: report.NearlyExact, Meaning: "the path's MTU as the kernel believes it"},
				{Name: "passes_bytes", Kind: report.Level, Meaning: "the largest packet that passed a black hole"},
				{Name: "stalls_bytes", Kind: report.Level, Meaning: "the smallest that did not"},
				{Name: "connect_ms", Kind: report.Time, Meaning: "as for http.phases"},
				{Name: "first_byte_ms", Kind: report.Time, Worse: report.Higher, Meaning: "as for http.phases"},
				{Name: "status_code", Kind: report.Level, Noise: report.Exact, Meaning: "as for http.phases"},
			},
		},
		Evaluate: eachEndpoint(judgeMTU),
	}
}

func httpProbeCheck() catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.HTTPProbe, Title: "HTTP, TCP and gRPC probes, and URLs", Subject: "the URL, or CONTAINER/KIND of a probe",
			Cause: report.CauseFailingProbe, Topic: "failing probes",
			Sensor: record.SensorHTTP, Panel: display.HTTP, Demo: "http",
			Doc: fmt.Sprintf("The kubelet reports a failed HTTP probe by its status code alone. "+
				"Each httpGet, tcpSocket and grpc probe of --pod-file "+
				"is requested %d times as the kubelet would, and the body of a failure is shown. "+
				"A URL is requested in the same way, or as -c and -d say, and judged as a dependency.\n\n"+
				"A status from 200 to 399 within the timeout passes, and for gRPC only SERVING. "+
				"Redirects are followed on the same host name only. "+
				"A probe is replayed only from inside its own pod, and only to the pod's own address.",
				method.HTTPAttempts),
			Verdicts: fmt.Sprintf("Critical when every request fails, a warning when some do. "+
				"A warning too when the kubelet would pass it with one (a final 3xx), "+
				"would discard the result (a broken body, an unknown port name), or when it takes %s of its timeout. "+
				"A failure is info while an initial delay or a startup probe still gives the container time, "+
				"and for a startup probe that has passed. "+
				"A request that was late only through a pause of podtriage itself does not count. "+
				"A URL is held to the default timeout of 1 s unless -t gives another; "+
				"a late answer by that default is only a warning. "+
				"Its steady 3xx is info, and outside the http command so is a steady 4xx other than 408 and 429.",
				phrase.Percent(nearTimeoutShare)),
			Figures: []report.FigureDoc{
				{Name: "attempts", Kind: report.Count, Noise: report.Incidental, Meaning: "requests made"},
				{
					Name: "failed", Kind: report.OutOf, Of: "attempts", Worse: report.Higher, Noise: report.FewTries,
					Meaning: "those that failed, or came after the timeout",
				},
				{Name: "timeout_ms", Kind: report.Time, Noise: report.Exact, Meaning: "the timeout applied"},
				{Name: "status_code", Kind: report.Level, Noise: report.Exact, Meaning: "the status of the request shown"},
				{Name: "dns_ms", Kind: report.Time, Meaning: "as for http.phases"},
				{Name: "connect_ms", Kind: report.Time, Meaning: "as for http.phases"},
				{Name: "tls_ms", Kind: report.Time, Meaning: "as for http.phases"},
				{Name: "first_byte_ms", Kind: report.Time, Worse: report.Higher, Meaning: "as for http.phases"},
				{Name: "total_ms", Kind: report.Time, Meaning: "as for http.phases"},
			},
		},
		Evaluate: func(s *record.Snapshot) []report.Result {
			if s.HTTP != nil && len(s.HTTP.Endpoints) == 0 {
				return []report.Result{{
					Subject: "pod", Status: report.Skipped, Summary: "There is no httpGet, tcpSocket or grpc probe, and no URL, to replay",
				}}
			}
			return eachEndpoint(judgeHTTPProbe)(s)
		},
	}
}

package http

import (
	"strings"
	"testing"

	"podtriage/checks/internal/shared/catalog/catalogtest"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

func TestHTTPProbeVerdicts(t *testing.T) {
	type attempt = record.HTTPAttempt
	type endpoint = record.HTTPEndpoint
	answer := func(code int, ms float64) attempt { return attempt{StatusCode: code, HeadersMS: ms, TotalMS: ms} }
	thrice := func(a attempt) []attempt { return []attempt{a, a, a} }
	for name, test := range map[string]struct {
		endpoint endpoint
		want     report.Status
	}{
		"399":                     {endpoint{Done: true, Kind: "readiness", Attempts: thrice(answer(399, 1))}, report.Warning},
		"400":                     {endpoint{Done: true, Kind: "readiness", Attempts: thrice(answer(400, 1))}, report.Critical},
		"a dependency's 301":      {endpoint{Done: true, Attempts: thrice(answer(301, 1))}, report.Info},
		"a dependency's 429":      {endpoint{Done: true, Attempts: thrice(answer(429, 1))}, report.Critical},
		"near it, but held up":    {endpoint{Done: true, Attempts: thrice(attempt{StatusCode: 200, TotalMS: 800, PausedMS: 700})}, report.OK},
		"101":                     {endpoint{Done: true, Attempts: thrice(answer(101, 1))}, report.Critical},
		"near the timeout":        {endpoint{Done: true, Attempts: thrice(answer(200, 800))}, report.Warning},
		"past the timeout":        {endpoint{Done: true, Attempts: thrice(answer(200, 1001))}, report.Critical},
		"past an assumed timeout": {endpoint{Done: true, TimeoutAssumed: true, Attempts: thrice(answer(200, 1001))}, report.Warning},
		"late body":               {endpoint{Done: true, Attempts: thrice(attempt{StatusCode: 200, HeadersMS: 1, TotalMS: 1500})}, report.Warning},
		"late TCP connect":        {endpoint{Done: true, Attempts: thrice(attempt{TotalMS: 1020})}, report.Critical},
		"startup, long since":     {endpoint{Done: true, Kind: "startup", Started: true, Attempts: thrice(answer(503, 1))}, report.Info},
		"out of files":            {endpoint{Done: true, Attempts: thrice(attempt{Error: "too many open files", Inconclusive: true})}, report.Unknown},
		"no time left":            {endpoint{Done: true}, report.Unknown},
		"half way, passing":       {endpoint{Attempts: []attempt{answer(200, 1)}}, ""},
		"half way, failing":       {endpoint{Attempts: []attempt{answer(500, 1)}}, report.Warning},
	} {
		test.endpoint.TimeoutMS = 1000
		s := record.Snapshot{HTTP: &record.HTTP{Endpoints: []endpoint{test.endpoint}}}
		if got := catalogtest.Status(Rows(), s, "http.probe"); got != test.want {
			t.Errorf("%s: %q, want %q", name, got, test.want)
		}
	}
}

func TestAnEmpty500FromIstiosAgentIsNotBlamedOnTheApp(t *testing.T) {
	for url, viaAgent := range map[string]bool{"http://10.0.0.7:15020/app-health/web/readyz": true, "http://10.0.0.7:8080/readyz": false} {
		e := record.HTTPEndpoint{Done: true, Kind: "readiness", URL: url, TimeoutMS: 1000, Attempts: []record.HTTPAttempt{{StatusCode: 500, TotalMS: 1}}}
		got, _ := judgeHTTPProbe(&record.Snapshot{}, e)
		if got.Status != report.Critical || strings.Contains(got.Fix, "-c istio-proxy") != viaAgent || strings.Contains(got.Fix, "gives no reason") == viaAgent {
			t.Errorf("%s: %+v", url, got)
		}
	}
}

package failures

import (
	"testing"

	"podtriage/checks/internal/shared/catalog/catalogtest"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

func TestFailuresAreComparedWithRequests(t *testing.T) {
	failingProbe := &record.HTTP{Endpoints: []record.HTTPEndpoint{{PeriodS: 1, Attempts: []record.HTTPAttempt{{StatusCode: 503}}}}}
	for name, tc := range map[string]struct {
		requests int
		log      record.Log
		probes   *record.HTTP
		want     report.Status
	}{
		"a clean log":                  {requests: 100, want: report.OK},
		"an error for each request":    {requests: 100, log: record.Log{Failures: 97}, want: report.Critical},
		"three tries for each":         {requests: 100, log: record.Log{Failures: 300}, want: report.Critical},
		"the odd error":                {requests: 100, log: record.Log{Failures: 12}, want: report.Info},
		"few errors and few requests":  {requests: 4, log: record.Log{Failures: 4}, want: report.Info},
		"a background loop":            {requests: 10, log: record.Log{Failures: 200}, want: report.Info},
		"errors beside answers of 200": {requests: 20, log: record.Log{Failures: 20, Answers: 20}, want: report.Info},
		"a 5xx for one in five":        {requests: 100, log: record.Log{Answers: 100, ServerErrors: 20}, want: report.Warning},
		"a 5xx for most":               {log: record.Log{Answers: 100, ServerErrors: 80}, want: report.Critical},
		"an access log of failures":    {requests: 1000, log: record.Log{Answers: 20, ServerErrors: 20}, want: report.Info},
		"only a probe asks, and fails": {requests: 10, log: record.Log{Failures: 11, Answers: 11, ServerErrors: 11}, probes: failingProbe, want: report.Info},
		"a log that could not be read": {requests: 100, log: record.Log{Error: "timed out"}, want: report.Unknown},
	} {
		tc.log.WindowS = 10
		tc.log.Commonest.Count = max(tc.log.Failures, tc.log.ServerErrors)
		listeners := []record.ListenerSlices{{Answered: record.Latencies{Count: float64(tc.requests)}}}
		vitals := &record.Vitals{Done: true, WatchedMS: 10_000, Waits: &record.Waits{}, Slices: &record.Slices{Listeners: listeners}}
		if got := catalogtest.Status(Rows(), record.Snapshot{Vitals: vitals, Log: &tc.log, HTTP: tc.probes}, id.AppErrors); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

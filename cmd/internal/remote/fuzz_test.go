package remote

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"podtriage/internal/manifest"
)

func FuzzLogsAndEvents(f *testing.F) {
	f.Add("ERROR a 1\nERROR a 2\n", `{"Reason": "Unhealthy", "Message": "Liveness probe failed: x", "InvolvedObject": {"FieldPath": "{app}"}}`)
	f.Add("CRITICAL app.state app: down\npanic: \x1b[0m\n", `{"Reason": "Killing", "Count": -1}`)
	f.Fuzz(func(t *testing.T, log, eventText string) {
		container := manifest.Container{Name: "app"}
		lines := errorLines(container, nil, log, log)
		for _, line := range lines {
			if strings.ContainsAny(line.Text, "\x1b\r\n") || len(lines) > maxErrorLines {
				t.Errorf("%d lines, with %q", len(lines), line.Text)
			}
		}
		keptResults(log)
		var e event
		if json.Unmarshal([]byte(eventText), &e) == nil {
			historyOf(&manifest.Pod{}, container, []event{e}, nil, time.Now())
		}
	})
}

package render

import (
	"strings"
	"testing"

	"podtriage/checks"
	"podtriage/probes"
)

func TestOneMissingAccessReadsAsOneProblem(t *testing.T) {
	for name, app := range map[string]*probes.App{
		"no --target":  {},
		"another user": {PID: 1, Name: "web", UID: 1000, Needs: probes.AccessSameIDs},
	} {
		snapshot := probes.Snapshot{
			Place: probes.Place{InPod: true, Pod: "web"}, App: app,
			Env:    &probes.Env{Sources: []probes.Environment{{Origin: probes.OriginApp, Obstacle: probes.ObstacleDenied}}},
			Vitals: &probes.Vitals{Done: true, WatchedMS: 9500, Sockets: &probes.SocketVitals{}},
		}
		if app.PID == 0 {
			snapshot.Watch = &probes.Watch{Done: true, Blind: probes.WatchOwnNamespace}
		}
		report := checks.Evaluate(snapshot)
		var out strings.Builder
		if err := Text(&out, report, Style{}); err != nil {
			t.Fatal(err)
		}
		text := out.String()
		if strings.Count(text, "UNKNOWN") != 1 || strings.Count(text, "kubectl debug") != 1 {
			t.Errorf("%s: want one finding and one command in:\n%s", name, text)
		}
		for _, result := range report.Results {
			if !strings.Contains(text, result.ID) {
				t.Errorf("%s: %s is missing from:\n%s", name, result.ID, text)
			}
		}
	}
}

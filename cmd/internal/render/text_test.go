package render

import (
	"strings"
	"testing"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

func TestOneMissingAccessReadsAsOneProblem(t *testing.T) {
	for name, app := range map[string]*record.App{
		"no --target":  {},
		"another user": {PID: 1, Name: "web", UID: 1000, Needs: record.AccessSameIDs},
	} {
		snapshot := record.Snapshot{
			Place: record.Place{InPod: true, Pod: "web"}, App: app,
			Env:    &record.Env{Sources: []record.Environment{{Origin: record.OriginApp, Obstacle: record.ObstacleDenied}}},
			Vitals: &record.Vitals{Done: true, WatchedMS: 9500, Sockets: &record.SocketVitals{}},
		}
		if app.PID == 0 {
			snapshot.ExecProbes = &record.ExecProbes{Done: true, Blind: record.WatchOwnNamespace}
		}
		rep := checks.Evaluate(snapshot)
		text, verbose := written(t, FormatText, rep, Style{}), written(t, FormatText, rep, Style{Verbose: true})
		if strings.Count(text, "UNKNOWN") != 1 || strings.Count(text, "kubectl debug") != 1 {
			t.Errorf("%s: want one finding and one command in:\n%s", name, text)
		}
		for _, result := range rep.Results {
			isUnknown := result.Status == report.Unknown
			if !strings.Contains(verbose, result.ID) || isUnknown && !strings.Contains(text, result.ID) {
				t.Errorf("%s: %s is missing from:\n%s\nor from:\n%s", name, result.ID, text, verbose)
			}
		}
	}
}

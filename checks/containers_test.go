package checks

import (
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

func resultsOfSidecar(app *record.App, vitals *record.Vitals) (results []report.Result) {
	s := calmApp()
	s.Place.InPod = true
	s.OtherContainers = []record.OtherContainer{{Name: "shipper", Place: s.Place, App: app, Vitals: vitals}}
	for _, result := range Evaluate(s).Results {
		if result.Container == "shipper" {
			results = append(results, result)
		}
	}
	return results
}

func TestAnotherContainersResultsSpeakOfThatContainer(t *testing.T) {
	readable := &record.App{PID: 1, Readable: true}
	sick := calmApp().Vitals
	sick.CPU = &record.CPUVitals{Cgroup: 2, LimitCores: 1, UsedCores: 0.2, Periods: 100, ThrottledPeriods: 90}
	sick.Memory.OOMKills = 1
	sick.Files = &record.FileVitals{Open: 99, Limit: 100, HardLimit: 100}
	sick.Resources.Tasks.Refused = 2
	for name, results := range map[string][]report.Result{
		"healthy":    resultsOfSidecar(readable, calmApp().Vitals),
		"sick":       resultsOfSidecar(readable, sick),
		"unreadable": resultsOfSidecar(&record.App{PID: 1}, &record.Vitals{Done: true, WatchedMS: 9000}),
		"not found":  resultsOfSidecar(&record.App{}, &record.Vitals{Done: true, WatchedMS: 9000}),
	} {
		if len(results) == 0 {
			t.Errorf("%s: no results", name)
		}
		for _, r := range results {
			text := strings.ToLower(r.Summary + r.Fix + strings.Join(r.Evidence, " "))
			if strings.Count(r.Summary, "ontainer shipper") != 1 || strings.Contains(text, "the app") || strings.Contains(text, "%!") {
				t.Errorf("%s: %+v", name, r)
			}
		}
	}
}

func TestAnotherContainersOwnNamesAreNotRewritten(t *testing.T) {
	vitals := calmApp().Vitals
	vitals.Resources.Volumes = []record.Volume{{Mount: "/srv/the app", WritingFiles: 1, Room: &record.Room{Bytes: 1 << 30}}}
	const want = "Container shipper: /srv/the app is full: it has no space left"
	if got := resultsOfSidecar(&record.App{PID: 1, Readable: true}, vitals)[0].Summary; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

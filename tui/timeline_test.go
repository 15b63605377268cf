package tui

import (
	"strings"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// stalling is a made-up watch from noon, in which the app stalls for 3 s at each of the given seconds.
func stalling(seconds int, stalls ...int) *model {
	timeline := &record.Timeline{StartedAt: time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)}
	for second := range seconds {
		timeline.Rows = append(timeline.Rows, record.TimelineRow{StartS: second, LengthS: 1})
	}
	when := &report.When{Summary: "now and then"}
	for _, start := range stalls {
		when.Times = append(when.Times, report.Occurrence{StartS: float64(start), LengthS: 3})
		for i := range 3 {
			row := &timeline.Rows[start+i]
			row.Queued = 10 * (i + 1)
			row.OldestMS = 1000 * float64(i+1)
			row.Dependencies = []record.PeerWait{{Address: "10.0.0.7:5432", Waiting: 4, OldestMS: row.OldestMS}}
		}
	}
	waits := &record.Waits{Dependencies: []record.Dependency{{Address: "10.0.0.7:5432", Service: "db"}}}
	return newModel(report.Report{
		Diagnoses:    []report.Diagnosis{{Cause: report.CauseLock, Status: report.Warning, Summary: "It stalls", When: when}},
		Measurements: record.Snapshot{Vitals: &record.Vitals{Timeline: timeline, Waits: waits}},
	}, nil, Options{})
}

func TestTheTimelineReadsTheChosenMoment(t *testing.T) {
	for keys, wants := range map[string][]string{
		"T":            {"12:00:22 UTC", "30 queued", "db on 4 connections, for up to 3.00 s", "It stalls"},
		"T left":       {"12:00:21 UTC", "20 queued"},
		"T right":      {"12:00:23 UTC", "0 queued, 0 in progress"},
		"T n":          {"12:01:20 UTC", "10 queued", "It stalls"},
		"T n n p":      {"12:00:20 UTC"},
		"T g left":     {"12:00:00 UTC"},
		"T G right":    {"12:01:59 UTC"},
		"T g pgdown":   {"12:00:12 UTC"},
		"T + + n left": {"12:01:19 UTC", "30 s"},
		"1":            {"now and then"},
	} {
		screen := after(stalling(120, 20, 80), keys)
		for _, want := range wants {
			if !strings.Contains(screen, want) {
				t.Errorf("after %q, no %q in\n%s", keys, want, screen)
			}
		}
	}
	if screen := after(stalling(120, 20), "T right"); strings.Contains(screen, "It stalls") {
		t.Errorf("the fault is told after its end:\n%s", screen)
	}
}

func TestAShortStallShowsInALongWatch(t *testing.T) {
	screen := after(stalling(7200, 1000, 5000), "T")
	for text := range strings.Lines(screen) {
		if strings.Contains(text, "requests queued") && strings.Count(text, "█") == 2 {
			return
		}
	}
	t.Errorf("want two peaks in the lane of requests:\n%s", screen)
}

// sidecars stands for the runs in the pod's other containers.
type sidecars []record.OtherContainer

func (s sidecars) Snapshot() []record.OtherContainer { return s }
func (sidecars) Changed() <-chan struct{}            { return nil }

func TestALiveScreenShowsAThrottledSidecar(t *testing.T) {
	proxy := record.OtherContainer{Name: "proxy", App: &record.App{PID: 1, Container: "proxy"}, Vitals: &record.Vitals{
		Done: true, WatchedMS: 9000,
		CPU:      &record.CPUVitals{Cgroup: 2, LimitCores: 0.05, UsedCores: 0.05, Periods: 90, ThrottledPeriods: 90, ThrottledMS: 8550},
		Timeline: &record.Timeline{Rows: []record.TimelineRow{{LengthS: 1, ThrottledMS: 950}}},
	}}
	run := &fakeRun{}
	run.snapshot = record.Snapshot{App: &record.App{PID: 1, Container: "app"}, Vitals: &record.Vitals{Done: true, WatchedMS: 9000}}
	m := newModel(report.Report{}, run, Options{Others: sidecars{proxy}})
	m.refresh()
	wantText(t, after(m, ""), "Container proxy was throttled", "limit of container proxy from 50m", "cpu: 1000m")
	wantText(t, after(m, "T"), "Container proxy", "950 ms/s")
	wantText(t, after(m, "7 G"), "Container proxy", "90 of 90 periods")
}

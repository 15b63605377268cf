package tui

import (
	"fmt"
	"regexp"
	"testing"

	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/probes/record"
)

func waitsModel(groups int) *model {
	threads := &record.Threads{Count: 4, Mean: record.ThreadStates{Running: 1, InPipeWrite: 3}}
	for i := range groups {
		threads.Groups = append(threads.Groups, record.ThreadGroup{Name: fmt.Sprint("pool", i), Threads: 4, Mean: threads.Mean})
	}
	waits := &record.Waits{
		Listeners: []record.Listener{{Address: "0.0.0.0:8080", Queued: 102, InProgress: 4, OldestQueuedMS: 25000, Abandoned: 66}},
		Dependencies: []record.Dependency{{
			Address: "10.96.0.7:5432", Service: "db", Connections: 5, Waiting: 4, Delivery: record.Delivery{Retransmitted: 7, Stuck: 2},
		}},
	}
	m := newModel(report.Report{Measurements: record.Snapshot{Vitals: &record.Vitals{Waits: waits, Threads: threads}}}, nil, Options{})
	m.press("W")
	return m
}

func TestWaitsShowsEveryFigureAtAnySize(t *testing.T) {
	for _, size := range [][2]int{{60, 15}, {80, 24}, {sideBySideWidth, 15}, {250, 70}} {
		screen := screenAt(waitsModel(1), size[0], size[1])
		wantText(t, screen, "102 queued", "4 in progress", "oldest 25", "66 gave up", "db (10.96.0.7:5432)",
			"4 of 5 waiting", "7 resent", "2 stuck", "P 3.0 pipe write", "█PPP")
		inOneRow := regexp.MustCompile(`Requests.*Threads.*Dependencies`).MatchString(screen)
		if inOneRow != (size[0] >= sideBySideWidth) {
			t.Errorf("at %v the columns are side by side: %v", size, inOneRow)
		}
	}
}

func TestWaitsTakesItsMarksFromTheResults(t *testing.T) {
	m := waitsModel(1)
	wantText(t, after(m, ""), "· db (")
	m.catalog = append(m.catalog, report.Check{ID: "new.delivery", Panel: display.Waits, Picture: display.Connections})
	m.report.Results = []report.Result{{ID: "new.delivery", Subject: "10.96.0.7:5432", Status: report.Critical, Summary: "No ACK comes"}}
	wantText(t, after(m, ""), "✗ db (", "No ACK comes", "· 0.0.0.0:8080")
	wantText(t, after(m, "j enter"), "new.delivery")
}

func TestTheCursorReachesEveryRowOfColumnsSideBySide(t *testing.T) {
	const groups = 30
	m := waitsModel(groups)
	seen := ""
	for range groups + 3 {
		seen += screenAt(m, 150, 15)
		m.press("j")
	}
	wantText(t, seen, "▌ · 0.0.0.0:8080", "▌   pool0 ", "▌   pool29 ", "▌ · db (")
}

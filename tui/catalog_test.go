package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/probes/record"
)

func TestEachTwinProbeGetsItsOwnVerdict(t *testing.T) {
	probe := func(command, kind string, wallMs ...float64) record.ExecSchedule {
		schedule := record.ExecSchedule{
			Command: command, Container: "app", PeriodS: 10, RunCount: len(wallMs),
			Spec: &record.ExecSpec{Kind: kind, PeriodS: 10, TimeoutS: 1, FailureThreshold: 3},
		}
		for i, ms := range wallMs {
			schedule.Runs = append(schedule.Runs, record.ExecRun{StartS: float64(10 * i), WallMs: ms, CPUMs: 1})
		}
		return schedule
	}
	long := strings.Repeat("x", 200)
	for name, schedules := range map[string][]record.ExecSchedule{
		"after an idle startup probe": {probe("check", "startup"), probe("check", "liveness", 1000, 1000, 1000), probe("check", "readiness", 5, 5, 5)},
		"alike until they are cut":    {probe(long+" a", "readiness", 5, 5, 5), probe(long+" b", "liveness", 1000, 1000, 1000)},
	} {
		watch := &record.ExecProbes{Done: true, WatchedS: 30, HasPodFile: true, Schedules: schedules}
		m := newModel(checks.Evaluate(record.Snapshot{ExecProbes: watch}), nil, Options{})
		after(m, "5")
		stops := m.tab.panel.(*execProbesPanel).stops
		if len(stops) != len(schedules) {
			t.Fatalf("%s: %d cards for %d probes", name, len(stops), len(schedules))
		}
		want := map[string]report.Status{"startup": report.Skipped, "liveness": report.Critical, "readiness": report.Info}
		for i, schedule := range schedules {
			if got := statusOf(stops[i].result); got != want[schedule.Spec.Kind] {
				t.Errorf("%s: the %s probe is %s", name, schedule.Spec.Kind, got)
			}
		}
	}
}

// addCheck gives the screen a row that it has never heard of, and a warning from it.
func addCheck(m *model, check report.Check) {
	m.catalog = append(m.catalog, check)
	rep := m.report
	rep.Results = slices.Insert(rep.Results, 0, report.Result{
		ID: check.ID, Subject: "something", Status: report.Critical, Summary: "Found by " + check.ID,
	})
	m.setReport(rep)
}

func TestANewCheckShowsOnThePanelThatItsRowNames(t *testing.T) {
	for _, title := range []string{
		"", "Threads", display.Waits, display.Connects, display.Exec, display.Environment, display.ExecProbes,
		display.HTTP, display.App, display.DNS, display.Node,
	} {
		m, _ := liveModel(t)
		addCheck(m, report.Check{ID: "new.check", Panel: title})
		i := slices.IndexFunc(m.tabs, func(t *tab) bool { return m.alarm(t) == &m.report.Results[0] })
		wantText(t, after(m, m.tabs[i].key+" G"), "Found by new.check")
	}
}

func TestANewCheckRerunsItsOwnProbe(t *testing.T) {
	m, run := liveModel(t)
	addCheck(m, report.Check{ID: "new.threads", Panel: "Threads", Sensor: "threads"})
	after(m, "H r") // the first letter of Threads that is free
	if !slices.Equal(run.asked, []string{"rerun threads"}) {
		t.Errorf("asked for %q", run.asked)
	}
}

func TestAResultFromALaterReleaseHasAPanel(t *testing.T) {
	later := report.Report{Results: []report.Result{{ID: "later.check", Status: report.Warning, Summary: "Something new"}}}
	wantText(t, after(newModel(later, nil, Options{}), "tab"), "O Other", "Something new")
}

func TestEveryOneOfManyPanelsHasAKeyAndFitsANarrowBar(t *testing.T) {
	const narrow = 60
	run := &fakeRun{}
	m := newModel(report.Report{}, run, Options{})
	for i := range len(tabLetters) {
		addCheck(m, report.Check{ID: fmt.Sprint("new.", i), Panel: fmt.Sprint("Locks", i)})
	}
	help := after(m, "? G")
	for _, tab := range m.tabs {
		after(m, tab.key)
		if m.tab != tab || m.prompt != nil || m.notice.text != "" || len(run.asked) > 0 {
			t.Fatalf("%q did something other than open %s", tab.key, tab.title)
		}
		bar := m.drawTabs(narrow)
		if bar.Width() > narrow || !strings.Contains(bar.String(), tab.key+" "+tab.title[:3]) {
			t.Errorf("with %s open, the bar is %q", tab.title, bar)
		}
		wantText(t, help, tab.key+" "+tab.title)
	}
}

func TestNoPanelTakesTheKeyOfACommand(t *testing.T) {
	for _, letter := range tabLetters {
		run := &fakeRun{}
		m := newModel(report.Report{}, run, Options{})
		before := after(m, "")
		if after(m, string(letter)) != before || len(run.asked) > 0 || m.quit {
			t.Errorf("%c is a command", letter)
		}
	}
}

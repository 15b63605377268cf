package diff

import (
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

func TestACountIsComparedOverItsOwnWindow(t *testing.T) {
	watched := func(seconds float64) record.Snapshot {
		return record.Snapshot{Vitals: &record.Vitals{WatchedMS: seconds * 1000}, Node: &record.Node{WatchedS: seconds}}
	}
	tried := func(tries float64) record.Snapshot {
		return record.Snapshot{
			Connect: &record.Connect{Targets: []record.ConnectTarget{{Target: "x", Attempts: int(tries)}}},
			DNS:     &record.DNS{Names: []record.DNSName{{Name: "x", Samples: []record.DNSSample{{Lookups: int(tries)}}}}},
		}
	}
	for _, c := range []struct {
		id, figure string
		observe    func(float64) record.Snapshot
		window     float64
	}{
		{"app.listen-queue", "overflows", watched, 9.5},
		{"app.syn-loss", "stuck", watched, 9.5},
		{"app.zombies", "new_zombies", watched, 9.5},
		{"app.memory", "oom_kills", watched, 9.5},
		{"app.cpu-throttling", "throttled_ms", watched, 9.5},
		{"node.conntrack", "insert_failed", watched, 9.5},
		{"node.exec-load", "execs", watched, 9.5},
		{"connect.stall", "stalled", tried, 300},
		{"dns.answer", "slow_lookups", tried, 300},
	} {
		run := func(value, window, elapsedS float64) report.Report {
			r := reportOf(result(c.id, report.Critical, figures{c.figure: value}))
			r.Measurements = c.observe(window)
			r.Measurements.ElapsedS = elapsedS
			return r
		}
		moved := func(before, after report.Report) bool { return len(Compare(before, after).Changes[0].Figures) > 0 }
		if moved(run(40, c.window, 300), run(40, c.window, 10)) {
			t.Errorf("%s: the same %s in the same window moved with the length of the run", c.id, c.figure)
		}
		if moved(run(40, c.window, 300), run(400, 10*c.window, 300)) {
			t.Errorf("%s: %s moved at the same rate", c.id, c.figure)
		}
		if !moved(run(40, c.window, 10), run(200, c.window, 50)) {
			t.Errorf("%s: five times the %s hid behind a longer run", c.id, c.figure)
		}
	}
}

func TestANewCheckIsComparedByItsRow(t *testing.T) {
	catalog := []report.Check{{ID: "disk.space", Figures: []report.FigureDoc{
		{Name: "free_bytes", Kind: report.Level, Worse: report.Lower},
		{Name: "files", Kind: report.Level},
	}}}
	run := func(free, files float64) report.Report {
		return reportOf(result("disk.space", report.Warning, figures{"free_bytes": free, "files": files}))
	}
	for want, after := range map[Kind]report.Report{Worse: run(1e6, 100), Better: run(1e9, 100), Unchanged: run(1e8, 9000)} {
		if got := compare(catalog, run(1e8, 100), after).Changes[0].Kind; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

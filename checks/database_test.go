package checks

import (
	"slices"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

func TestADatabasesLockIsAFindingOnlyWhenSomeoneSuffers(t *testing.T) {
	waiting := func(count int, statements ...string) *record.Database {
		return &record.Database{Sessions: 14, Waiting: count, WaitingMean: float64(count), Statements: statements}
	}
	for name, c := range map[string]struct {
		process  string
		sessions *record.Database
		awaited  bool
		status   report.Status
		command  string
	}{
		"a migration":                    {"postgres", waiting(12, "ALTER TABLE", "SELECT"), false, report.Critical, "pg_blocking_pids"},
		"standbys for an advisory lock":  {"postgres", waiting(2, "SELECT"), false, report.Info, "pg_blocking_pids"},
		"the same, with a waiting front": {"postgres", waiting(2, "SELECT"), true, report.Warning, "pg_blocking_pids"},
		"no wait":                        {"postgres", waiting(0), true, report.OK, ""},
		"MySQL":                          {"mysqld", nil, true, report.Warning, "sys.innodb_lock_waits"},
		"Redis":                          {"redis-server", nil, true, report.Warning, "redis-cli CLIENT LIST"},
		"a blocking pop":                 {"redis-server", nil, false, "", ""},
	} {
		listener := record.Listener{Address: "0.0.0.0:1", InProgress: 2, InProgressMean: 2, Held: 2, OldestMS: 40000}
		results := Evaluate(record.Snapshot{
			Awaited: c.awaited, App: &record.App{PID: 1, Name: c.process},
			Vitals: &record.Vitals{
				Done: true, WatchedMS: 9000, Database: c.sessions, Threads: &record.Threads{},
				Waits: &record.Waits{FollowedShare: 1, Listeners: []record.Listener{listener}},
			},
		}).Results
		var got report.Result
		if at := slices.IndexFunc(results, func(r report.Result) bool { return r.ID == "app.database" }); at >= 0 {
			got = results[at]
		}
		if got.Status != c.status || !strings.Contains(got.Fix, c.command) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

package app

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"podtriage/probes/record"
)

func TestPostgresSessionsAreCountedByTheirTitles(t *testing.T) {
	var sessions postgresSessions
	sessions.add([]string{
		"postgres -D /data", "postgres: checkpointer", "postgres: startup waiting for 000000010000000000000003",
		"postgres: app shop 10.0.0.7(4711) idle in transaction", "postgres: 15/main: app waiting [local] idle",
		"postgres: app shop ::1(4712) ALTER TABLE waiting", "postgres: app shop 10.0.0.8(4713) SELECT waiting",
		"postgres: app shop 10.0.0.8(4714) COMMIT waiting for 0/3000148", // for a standby, and no lock
	})
	sessions.add([]string{"postgres: app shop 10.0.0.7(4711) SELECT"})
	want := &record.Database{Sessions: 4, Waiting: 2, WaitingMean: 1, IdleInTransaction: 1, Statements: []string{"ALTER TABLE", "SELECT"}}
	if diff := cmp.Diff(want, sessions.record()); diff != "" {
		t.Error(diff)
	}
}

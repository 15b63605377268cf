package locks

import (
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// steadyWaiters is the mean that tells a standing wait from the brief ones of any busy database.
	steadyWaiters = 0.9
	// longWaitMS is longer than a query that is served at once.
	longWaitMS = 1000
)

func databaseRow(pod *budget.Pod) catalog.Row {
	return catalog.Row{
		Check: report.Check{
			ID: id.AppDatabase, Title: "Sessions that wait for a lock", Subject: "the kind of database",
			Cause: report.CauseLock, Sensor: record.SensorApp, Panel: display.Waits, Window: vitals.SecondsWatched,
			Doc: "PostgreSQL's process titles say which sessions wait for a lock. " +
				"MySQL and Redis show only that calls stand still while the server is idle. " +
				"podtriage never connects to a database: the fix is the query that shows the holder.\n\n" +
				"Sessions also wait by design, as standbys for an advisory lock or in a blocking pop. So a wait alone is only a note.",
			Verdicts: "A warning when PostgreSQL's sessions stand waiting and its clients suffer, " +
				"a schema change is among them, or --follow saw a caller wait. " +
				"Critical when most of its sessions, and three or more, do so. For MySQL and Redis, a warning only under --follow.",
			Figures: []report.FigureDoc{{
				Name: "waiting", Kind: report.Level, Worse: report.Higher,
				Meaning: "the most sessions that waited at once",
			}},
		},
		Evaluate: vitals.WhileSampling(func(s *record.Snapshot, v *record.Vitals) []report.Result {
			results := judgeDatabase(s, v)
			for i := range results {
				pod.Of(s).Blame("", report.ShareLock).Weigh(&results[i])
			}
			return results
		}),
	}
}

func judgeDatabase(s *record.Snapshot, v *record.Vitals) []report.Result {
	database, found := advice.AppDatabase(s)
	switch {
	case !found || v.Waits == nil:
		return nil
	case v.Database != nil:
		return []report.Result{judgePostgres(s, v, database)}
	}
	stalled, still := callsStandStill(s)
	if !still {
		return nil
	}
	harm := waits.WorstHarm(v, true)
	return []report.Result{{
		Subject: database.Name, Status: waits.Worse(report.Warning, harm.Status()), Confidence: report.Possible,
		Summary: fmt.Sprintf("%s to %s stand still while it is idle, as behind a lock",
			human.Plural(stalled.InProgress, "call"), database.Name),
		Evidence: []string{"The oldest has waited for " + human.Millis(stalled.OldestMS) +
			", and next to no thread runs or waits for a disk."},
		Figures: report.Figures{"waiting": float64(stalled.InProgress)},
		Fix:     database.HolderStep(s),
	}}
}

// callsStandStill finds the listener of an idle database on which calls hang, when the run followed a caller to this pod.
func callsStandStill(s *record.Snapshot) (stalled record.Listener, still bool) {
	v := s.Vitals
	for _, listener := range v.Waits.Listeners {
		if !listener.Foreign && listener.InProgressMean > stalled.InProgressMean {
			stalled = listener
		}
	}
	idle := v.Threads != nil && v.Threads.Mean.Running+v.Threads.Mean.WaitingForCPU+v.Threads.Mean.InDisk < idleCores
	return stalled, s.Awaited && idle && stalled.InProgressMean >= steadyWaiters && stalled.OldestMS >= longWaitMS
}

// sessionsWait reports whether the app is a database whose sessions are seen to wait for a lock.
func sessionsWait(s *record.Snapshot) bool {
	if _, found := advice.AppDatabase(s); !found || s.Vitals.Waits == nil {
		return false
	}
	if sessions := s.Vitals.Database; sessions != nil {
		return sessions.WaitingMean >= steadyWaiters
	}
	_, still := callsStandStill(s)
	return still
}

func judgePostgres(s *record.Snapshot, v *record.Vitals, database advice.Database) report.Result {
	sessions := v.Database
	result := report.Result{
		Subject: database.Name, Status: report.OK, Figures: report.Figures{"waiting": float64(sessions.Waiting)},
		Summary: "No session of PostgreSQL stood waiting for a lock in " + vitals.SampledFor(s),
	}
	if sessions.WaitingMean < steadyWaiters {
		return result
	}
	result.Summary = fmt.Sprintf("%d sessions of PostgreSQL wait for a lock", sessions.Waiting)
	if sessions.Waiting == 1 {
		result.Summary = "1 session of PostgreSQL waits for a lock"
	}
	proof := fmt.Sprintf("By their process titles, %d of %s wait, in %s.", sessions.Waiting,
		human.Plural(sessions.Sessions, "session"), human.List(sessions.Statements))
	result.Evidence = []string{proof}
	if sessions.IdleInTransaction > 0 {
		result.Evidence = append(result.Evidence,
			"Idle in a transaction, and so a likely holder: "+human.Plural(sessions.IdleInTransaction, "session")+".")
	}
	result.Fix = "End the transaction that holds the lock, and give migrations a lock_timeout. " + database.HolderStep(s)
	blockedByMigration := sessions.Waiting > 1 && slices.ContainsFunc(sessions.Statements, changesSchema)
	switch harm := waits.WorstHarm(v, true); {
	case !s.Awaited && !blockedByMigration && !harm.Harmful():
		result.Status, result.Notable = report.Info, true
	case sessions.WaitingMean >= minConvoy && 2*sessions.Waiting > sessions.Sessions:
		result.Status = report.Critical
	default:
		result.Status = waits.Worse(report.Warning, harm.Status())
	}
	return result
}

// changesSchema is true of a statement that wants a table to itself, so that every later query queues behind it.
func changesSchema(statement string) bool {
	verb, _, _ := strings.Cut(statement, " ")
	return slices.Contains([]string{"ALTER", "DROP", "TRUNCATE", "LOCK", "CLUSTER", "REINDEX"}, verb)
}

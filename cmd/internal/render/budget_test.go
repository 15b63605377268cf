package render

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"podtriage/checks/report"
	"podtriage/cmd/internal/diff"
	"podtriage/probes/record"
)

var forPeople = []Format{FormatText, FormatMarkdown, FormatHTML}

// serving is a pod with no fault, whose requests wait so long for db, and compute for 3 ms.
func serving(dbMS float64) report.Report {
	total := dbMS + 4
	return report.Report{
		Complete: true, Status: report.OK, Results: []report.Result{{ID: "a.fine", Status: report.OK}},
		Budgets: []report.Budget{{Container: "app", RequestMS: total, RequestsPerSecond: 8, Samples: 190, Shares: []report.TimeShare{
			{Kind: report.SharePeer, Subject: "10.0.0.7:5432", Name: "Service db", Share: dbMS / total, MS: dbMS, RoundTrips: dbMS / 16},
			{Kind: report.ShareCPU, Share: 3 / total, MS: 3},
			{Kind: report.ShareUnseen, Share: 1 / total, MS: 1},
		}}},
	}
}

// looping makes 31 queries for each request, and has a lesser fault.
func looping() report.Report {
	rep := serving(496)
	rep.Status = report.Warning
	frames := []report.Frame{{Function: "execute", File: "/usr/lib/psycopg2/cursor.py"}, {Function: "list_orders", File: "views.py", Line: 88, Own: true}}
	rep.Diagnoses = []report.Diagnosis{{
		Cause: "round-trips", Status: report.Warning, Summary: "Queries in a loop", Share: 0.99, Fix: "Fetch all rows at once.",
		Code:   []report.Code{{Function: "list_orders", File: "views.py", Line: 88, Share: 0.97, Calls: "psycopg2's execute"}},
		Stacks: []report.Stack{{Share: 0.97, Frames: frames}},
	}, {
		Cause: report.CauseServiceLinks, Status: report.Warning, Summary: "300 Services slow each shell", Fix: "Turn links off.",
	}}
	return rep
}

// readable is an output without its markup.
func readable(t *testing.T, format Format, rep report.Report, style Style) string {
	t.Helper()
	text := written(t, format, rep, style)
	if format == FormatHTML {
		_, text, _ = strings.Cut(text, "<body>")
	}
	return strings.NewReplacer("`", "", "&#39;", "'", "&gt;", ">").Replace(text)
}

func TestAPodWithNoFaultAnswersWithItsBudget(t *testing.T) {
	idle := serving(0)
	idle.Budgets = []report.Budget{{Samples: 190}}
	for _, format := range forPeople {
		wantInOrder(t, readable(t, format, serving(16), Style{}),
			"Requests take 20 ms: 80% db, 15% CPU. No cause found", "16 ms", "Service db", "3.0 ms", "the app's own CPU", "not seen")
		wantInOrder(t, readable(t, format, idle, Style{}), "No requests came")
	}
	wantInOrder(t, written(t, FormatText, serving(16), Style{}), "Time "+strings.Repeat("█", 16)+" 16 ms Service db ███ 3.0 ms")
}

func TestADiagnosisShowsItsTimeItsCodeAndTheLesserFaults(t *testing.T) {
	for _, format := range forPeople {
		wantInOrder(t, readable(t, format, looping(), Style{}), "Queries in a loop", "496 ms", "Service db: 31 round trips of 16 ms",
			"Code", "list_orders (views.py:88), in psycopg2's execute: 97%", "Fetch all rows", "Also", "300 Services slow each shell")
	}
	wantNone(t, written(t, FormatText, looping(), Style{}), "Turn links off", "cursor.py")
	wantInOrder(t, written(t, FormatText, looping(), Style{Verbose: true}),
		"Stack 97%", "execute (psycopg2/cursor.py) > list_orders (views.py:88)", "WARNING 300 Services", "Turn links off")
	wantInOrder(t, written(t, FormatHTML, looping(), Style{}), `class="flame"`, `class="own"`, "list_orders", "Turn links off")
}

func TestACriticalFailureIsNeverALesserFault(t *testing.T) {
	rep := looping()
	rep.Diagnoses[1] = report.Diagnosis{Cause: report.CauseDiskFull, Status: report.Critical, Summary: "The disk is full", Fix: "Make room."}
	wantInOrder(t, written(t, FormatText, rep, Style{}), "CRITICAL The disk is full", "Make room.")

	slices.Reverse(rep.Diagnoses)
	rep.Diagnoses = rep.Diagnoses[:1]
	wantInOrder(t, written(t, FormatText, rep, Style{}), "The disk is full", "Requests take 500 ms: 99% db", "496 ms")
}

func TestASidecarsFaultIsNotShownOverTheAppsBudget(t *testing.T) {
	rep := looping()
	rep.Measurements.OtherContainers = []record.OtherContainer{{Name: "proxy"}}
	rep.Diagnoses[0].Container = "proxy"
	wantInOrder(t, written(t, FormatText, rep, Style{}), "Fetch all rows", "Container app: Requests take 500 ms", "496 ms")

	rep.Budgets[0].Shares[0].Container = "proxy"
	wantInOrder(t, written(t, FormatText, rep, Style{}), "496 ms Service db, in container proxy", "Fetch all rows")
}

func TestBothSidesOfADeadlockAreNamed(t *testing.T) {
	rep := looping()
	rep.Diagnoses[0].Code = []report.Code{
		{Function: "balance", Share: 0.6}, {Function: "audit", Share: 0.2}, {Function: "export", Share: 0.1},
		{Function: "debit", Share: 0.05, HoldsLock: true}, {Function: "$ credit", Share: 0.05, HoldsLock: true},
	}
	text := written(t, FormatText, rep, Style{})
	wantInOrder(t, text, "balance: 60%", "debit, holds a lock", "$ credit, holds a lock") // and a name is never taken for a command
	wantNone(t, text, "export")
}

func TestALargeBudgetGivesWayToOneScreen(t *testing.T) {
	rep := looping()
	budget := &rep.Budgets[0]
	budget.Shares = append(budget.Shares, slices.Repeat([]report.TimeShare{{Kind: report.ShareDisk, Share: 0.002, MS: 1}}, 9)...)
	budget.Slowest = &report.SlowRequests{Fraction: 0.05, RequestMS: 2000, Shares: slices.Clone(budget.Shares)}
	budget.Slowest.Shares[0] = report.TimeShare{Kind: report.ShareRetransmit, Name: "Service db", Share: 0.9, MS: 1800}
	rep.Diagnoses[0].Evidence = slices.Repeat([]string{strings.Repeat("More proof. ", 20) + "End."}, 9)
	text := written(t, FormatText, rep, Style{})
	wantInOrder(t, text, "496 ms", "all else", "Slowest 5.0% of the requests take 2.00 s", "1.80 s retransmits, Service db", "Fetch all", "Also")
	if lines := strings.Count(text, "\n"); lines >= 24 {
		t.Errorf("%d lines:\n%s", lines, text)
	}
}

func TestPrometheusHasTheBudget(t *testing.T) {
	const db = `{container="app",requests="all",kind="peer",subject="10.0.0.7:5432",name="Service db"}`
	wantInOrder(t, written(t, FormatPrometheus, looping(), Style{}), `podtriage_diagnosis_share_ratio{cause="round-trips"} 0.99`,
		"podtriage_request_round_trips"+db+" 31", `podtriage_request_seconds{container="app",requests="all"} 0.5`,
		"podtriage_request_share_seconds"+db+" 0.496")

	idle := report.Report{Budgets: []report.Budget{{}}}
	wantNone(t, written(t, FormatPrometheus, idle, Style{}), "podtriage_request_seconds")
}

func TestStreamWritesABudgetWhenItComesAndAsItSettles(t *testing.T) {
	at := func(seconds, dbMS float64) report.Report {
		rep := streamReport(seconds, "")
		rep.Budgets = []report.Budget{{Container: "app"}}
		if dbMS > 0 {
			rep.Budgets = serving(dbMS).Budgets
		}
		return rep
	}
	got := streamOf(t, at(1, 0), at(2, 16), at(3, 17), at(12, 18), at(30, 18), at(31, 19), at(32, 20))
	want := []string{"04:00 start", "04:02 budget", "04:12 budget", "04:31 budget", "04:32 budget", "04:32 report"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDiffShowsTwoBudgetsSideBySide(t *testing.T) {
	compared := func(before, after report.Report) string {
		var out strings.Builder
		d := diff.Compare(before, after)
		if err := Outline(&out, FormatText, d.Outline(&before, &after), Style{}); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	after := serving(16)
	after.Budgets[0].Shares[0].Subject = "10.0.0.8:5432"
	wantInOrder(t, compared(looping(), after), "BEFORE AFTER in all 500 ms 20 ms Service db ██████████ 496 ms in 31 calls 16 ms the app's")

	after.Budgets = []report.Budget{{}}
	wantInOrder(t, compared(looping(), after), "in all 500 ms no requests came")
}

func TestFleetSaysWhoseBudgetStandsApart(t *testing.T) {
	wantInOrder(t, fleetTextOf(t, Style{}, serving(16), serving(96), serving(17)),
		"Requests take 100 ms in pod p1, and 21 ms elsewhere. The largest difference is 79 ms: Service db",
		"p0 - 20 ms, 80% db", "p1 - 100 ms, 96% db")
	wantNone(t, fleetTextOf(t, Style{}, serving(160), serving(240), serving(170)), "elsewhere")
	wantNone(t, fleetTextOf(t, Style{}, serving(1), serving(9), serving(1)), "elsewhere")
}

package render

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"podtriage/checks/report"
	"podtriage/cmd/internal/fleet"
	"podtriage/internal/view"
	"podtriage/probes/record"
)

// stalled is a report of one cause with one effect, a note that matters and one that does not.
func stalled() report.Report {
	results := []report.Result{
		{ID: "a.effect", Subject: ":80", Status: report.Critical, Summary: "A queue stands", Cause: report.CauseWorkersBusy, Fix: "Add workers."},
		{ID: "a.root", Subject: "db:1", Status: report.Critical, Summary: "A peer is silent", Evidence: []string{"Nothing came back."}},
		{ID: "a.note", Subject: "x", Status: report.Info, Summary: "Worth a look", Notable: true},
		{ID: "a.trivia", Subject: "x", Status: report.Info, Summary: "True of every pod"},
		{ID: "a.fine", Subject: "x", Status: report.OK, Summary: "All is well"},
	}
	return report.Report{Complete: true, Status: report.Critical, Results: results, Diagnoses: []report.Diagnosis{{
		Cause: report.CauseSlowDependency, Subject: "db:1", Status: report.Critical, Confidence: report.Likely,
		Summary: "Workers wait for db", Evidence: []string{"Nothing came back."}, Effects: []string{"102 requests queue."},
		Results: []report.ResultRef{view.RefTo(&results[1]), view.RefTo(&results[0])}, Fix: "$ look at db",
	}}}
}

func written(t *testing.T, format Format, rep report.Report, style Style) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, format, rep, style); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// wantInOrder ignores how the text is wrapped.
func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		_, after, found := strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
		rest = after
	}
}

func wantNone(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func TestTextTellsAFaultOnceAndFirst(t *testing.T) {
	rep := stalled()
	rep.Results = append(rep.Results, report.Result{ID: "a.blind", Status: report.Unknown, Summary: "No access", Fix: "$ get access"})
	text := written(t, FormatText, rep, Style{})
	wantInOrder(t, text, "CRITICAL Workers wait for db", "slow-dependency db:1 (likely", "Proof Nothing came back.",
		"Effect 102 requests queue.", "Next look at db", "UNKNOWN a.blind", "get access", "Worth a look", "--verbose shows all 6 results.")
	wantNone(t, text, "Add workers", "A queue stands", "True of every pod", "All is well", "cause found")
}

func TestVerboseAndNamedRunsShowEveryResult(t *testing.T) {
	rep := stalled()
	verbose := written(t, FormatText, rep, Style{Verbose: true})
	wantInOrder(t, verbose, "Workers wait for db", "A peer is silent", "a.effect :80 (an effect)", "Cause Workers wait for db", "True of every pod", "All is well")

	rep.Measurements.Request.Sensors = []record.Sensor{record.SensorApp}
	named := written(t, FormatText, rep, Style{})
	wantInOrder(t, named, "Workers wait for db", "A peer is silent", "A queue stands", "True of every pod", "All is well")
	wantNone(t, named, "Add workers")
}

func TestLongProofGivesWayToOneScreen(t *testing.T) {
	rep := stalled()
	rep.Diagnoses[0].Evidence = slices.Repeat([]string{strings.Repeat("More proof. ", 20) + "End."}, 9)
	text := written(t, FormatText, rep, Style{})
	wantInOrder(t, text, "More proof.", "102 requests queue.", "look at db")
	if lines := strings.Count(text, "\n"); lines >= 24 {
		t.Errorf("%d lines:\n%s", lines, text)
	}
}

func TestALongCommandToLookGivesWayToOneScreen(t *testing.T) {
	rep := stalled()
	command := "$ look" + strings.Repeat(" --flag", 150)
	rep.Results = append(rep.Results, report.Result{ID: "a.blind", Status: report.Unknown, Summary: "No access", Fix: command})
	wantInOrder(t, written(t, FormatText, rep, Style{}), "Nothing came back.", "UNKNOWN a.blind No access", "--verbose gives the command")

	rep.Diagnoses = nil
	wantInOrder(t, written(t, FormatText, rep, Style{}), "look --flag")
}

func TestNoCauseFoundClaimsNoMoreThanWasSeen(t *testing.T) {
	fine := report.Result{ID: "a.fine", Status: report.OK}
	blind := report.Result{ID: "a.blind", Status: report.Unknown}
	for want, rep := range map[string]report.Report{
		"No cause found": {Complete: true, Results: []report.Result{fine}},
		"Inconclusive: no cause found, but one may": {Complete: true, Results: []report.Result{blind, fine}},
		"Inconclusive: no cause found so far":       {Results: []report.Result{fine}},
		"Nothing was examined":                      {Complete: true},
	} {
		text := written(t, FormatText, rep, Style{})
		wantInOrder(t, text, want)
		wantNone(t, text, "healthy")
	}
}

func TestForeignTextInADiagnosisStaysText(t *testing.T) {
	const foreign = "x\x1b[2J\r\a\"\u202e"
	const forged = foreign + "\nOK        forged"
	rep := stalled()
	rep.Diagnoses[0] = report.Diagnosis{
		Cause: forged, Subject: forged, Container: forged, Status: report.Critical, Confidence: forged,
		Summary: forged, Evidence: []string{forged}, Effects: []string{forged}, Fix: forged,
	}
	outputs := []string{written(t, FormatText, rep, Style{}), written(t, FormatText, rep, Style{Verbose: true}), written(t, FormatPrometheus, rep, Style{})}
	outputs = append(outputs, fleetTextOf(t, Style{}, rep, stalled()))
	for _, text := range outputs {
		wantInOrder(t, text, "[2J")
		wantNone(t, text, "\x1b", "\r", "\a", "\u202e", "\nOK        forged")
	}
}

func TestPrometheusHasTheDiagnoses(t *testing.T) {
	const labels = `{cause="slow-dependency",subject="db:1",confidence="likely"}`
	wantInOrder(t, written(t, FormatPrometheus, stalled(), Style{}),
		"podtriage_diagnosis_rank"+labels+" 1", "podtriage_diagnosis_severity"+labels+" 4")
}

func TestStreamTellsADiagnosisAsItAppearsChangesAndClears(t *testing.T) {
	at := func(seconds float64, status report.Status, confidence report.Confidence) report.Report {
		rep := streamReport(seconds, "")
		if status != "" {
			rep.Diagnoses = []report.Diagnosis{{Cause: report.CauseLock, Status: status, Confidence: confidence, Summary: fmt.Sprint(seconds)}}
		}
		return rep
	}
	got := streamOf(t,
		at(1, "", ""), at(2, report.Warning, report.Possible), at(3, report.Critical, report.Possible),
		at(4, "", ""), at(5, report.Critical, report.Likely), // It hovers.
		at(20, report.Critical, report.Likely), at(40, report.Critical, report.Likely),
		at(41, "", ""), at(42, report.Warning, report.Likely), at(43, "", ""),
	)
	want := []string{
		"04:00 start", "04:02 diagnosis warning", "04:03 diagnosis critical", "04:20 diagnosis critical",
		"04:41 diagnosis_cleared", "04:42 diagnosis warning", "04:43 diagnosis_cleared", "04:43 report",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// fleetTextOf names the pods p0, p1 and so on.
func fleetTextOf(t *testing.T, style Style, reports ...report.Report) string {
	t.Helper()
	d := fleet.Document{Kind: "pod"}
	for i := range reports {
		d.Members = append(d.Members, fleet.Member{Name: fmt.Sprint("p", i), Report: &reports[i]})
	}
	var out bytes.Buffer
	if err := Fleet(&out, FormatText, fleet.Merge(d), style); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFleetSaysWhoSharesACause(t *testing.T) {
	fine := report.Report{Complete: true, Status: report.OK, Results: stalled().Results[4:]}
	text := fleetTextOf(t, Style{}, stalled(), fine, stalled())
	wantInOrder(t, text, "In pods p0 and p2: Workers wait for db", "2 of 3 pods", "CRITICAL p0 - slow-dependency", "OK p1")
	wantNone(t, text, "Add workers", "True of every pod")
	wantInOrder(t, fleetTextOf(t, Style{Verbose: true}, stalled(), fine), "Workers wait for db", "an effect", "True of every pod", "a.fine")
	wantInOrder(t, fleetTextOf(t, Style{}, fine, fine), "No cause found in 2 pods")
}

package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

func streamReport(elapsedS float64, status report.Status) report.Report {
	rep := report.Report{StartedAt: time.Date(2026, 1, 2, 3, 4, 0, 0, time.UTC), Measurements: record.Snapshot{ElapsedS: elapsedS}}
	if status != "" {
		rep.Results = []report.Result{{ID: "a.b", Subject: "x", Status: status}}
	}
	return rep
}

// streamOf follows the reports, closes with the last, and gives each event in brief.
func streamOf(t *testing.T, reports ...report.Report) (events []string) {
	t.Helper()
	var out bytes.Buffer
	stream := NewStream(&out)
	for _, rep := range reports[:len(reports)-1] {
		if err := stream.Update(rep); err != nil {
			t.Fatal(err)
		}
	}
	if err := stream.Close(reports[len(reports)-1]); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(out.String()) {
		var e struct {
			Event, Status, Target string
			Time                  time.Time
			Count                 json.Number
		}
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		events = append(events, strings.Join(strings.Fields(fmt.Sprintln(e.Time.Format("04:05.9"), e.Event, e.Status, e.Target, e.Count)), " "))
	}
	return events
}

func TestStreamTellsEachChangeOfAFindingOnce(t *testing.T) {
	got := streamOf(t,
		streamReport(1, report.Unknown), streamReport(2, report.Warning), streamReport(3, report.Warning), streamReport(4.5, report.Critical),
		streamReport(5, report.Warning), streamReport(6, report.Critical), streamReport(7, report.Warning), // It hovers.
		streamReport(20, report.Warning), streamReport(40, report.OK), streamReport(50, report.OK), streamReport(51, report.Warning),
		streamReport(52, ""),
	)
	want := []string{
		"04:00 start", "04:02 finding warning", "04:04.5 finding critical", "04:20 finding warning",
		"04:40 cleared ok", "04:51 finding warning", "04:52 cleared", "04:52 report",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestStreamTellsEachSlowConnectOnceAndCountsThoseItMissed(t *testing.T) {
	keeping := func(numbers ...int) report.Report {
		rep, target := streamReport(30, ""), record.ConnectTarget{Target: "db:1"}
		for _, n := range numbers {
			target.Slow = append(target.Slow, record.SlowConnect{Seq: n, At: rep.StartedAt.Add(time.Duration(n) * time.Second)})
		}
		rep.Measurements.Connect = &record.Connect{Targets: []record.ConnectTarget{target}}
		return rep
	}
	want := []string{
		"04:00 start", "04:01 slow_connect db:1", "04:02 slow_connect db:1",
		"04:08 omitted db:1 5", "04:08 slow_connect db:1", "04:09 slow_connect db:1", "04:30 report",
	}
	if diff := cmp.Diff(want, streamOf(t, keeping(), keeping(1), keeping(1, 2), keeping(1, 2), keeping(8, 9))); diff != "" {
		t.Error(diff)
	}
}

package checks

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// The snapshot was recorded beside a Node server that calls a quick peer for each request, and computes
// for 3 s in every 12. The times are those that the server logged.
func TestRecurringStallIsNamedAndDated(t *testing.T) {
	first := time.Date(2026, 12, 31, 22, 6, 41, 615e6, time.UTC)
	const period, times = 12 * time.Second, 3
	data, err := os.ReadFile("testdata/recurring-stall.json")
	if err != nil {
		t.Fatal(err)
	}
	var snapshot record.Snapshot
	if err := json.Unmarshal(data, &snapshot); err != nil {
		t.Fatal(err)
	}
	diagnoses := Evaluate(snapshot).Diagnoses
	if len(diagnoses) != 1 || diagnoses[0].Cause != report.CauseOneThread || diagnoses[0].When == nil {
		t.Fatalf("want one dated one-thread, got %+v", diagnoses)
	}
	when := diagnoses[0].When
	if when.Count != times || when.PeriodS != period.Seconds() {
		t.Errorf("got %+v", when)
	}
	for i, got := range when.Times {
		if want := first.Add(time.Duration(i) * period); got.At.Sub(want).Abs() > time.Second {
			t.Errorf("stall %d is dated %v, and began at %v", i+1, got.At, want)
		}
	}
}

package checks

import (
	"math"
	"slices"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab/corpus"
)

func recorded(t testing.TB) []corpus.Entry {
	t.Helper()
	entries, err := corpus.Load("testdata/corpus")
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func TestRecordedIncidentsGetTheirCause(t *testing.T) {
	for _, entry := range recorded(t) {
		rep := Evaluate(entry.Snapshot)
		switch {
		case len(entry.Causes) == 0 && rep.Status.AtLeast(report.Warning):
			t.Errorf("%s is healthy, and gets %s", entry.Name, outline(rep.Diagnoses))
		case len(entry.Causes) > 0 && (len(rep.Diagnoses) == 0 || !slices.Contains(entry.Causes, rep.Diagnoses[0].Cause)):
			t.Errorf("%s is %v, and gets %q", entry.Name, entry.Causes, outline(rep.Diagnoses))
		}
		for _, budget := range rep.Budgets {
			var sum float64
			for _, share := range budget.Shares {
				sum += share.Share
			}
			if len(budget.Shares) > 0 && math.Abs(sum-1) > 1e-6 {
				t.Errorf("%s: the shares add up to %v: %+v", entry.Name, sum, budget.Shares)
			}
		}
	}
}

// latencyMisses counts the incidents whose clients' mean latency is at least leastMS, and names those whose
// budget is more than a quarter off. The clients wait for the container that is in front, which is the slowest.
func latencyMisses(t testing.TB, leastMS float64) (timed int, misses []string) {
	for _, entry := range recorded(t) {
		if entry.ClientsMeanMS == 0 || entry.ClientsMeanMS < leastMS {
			continue
		}
		var measured float64
		for _, budget := range Evaluate(entry.Snapshot).Budgets {
			measured = max(measured, budget.RequestMS)
		}
		timed++
		if math.Abs(measured/entry.ClientsMeanMS-1) > 0.25 {
			misses = append(misses, entry.Name)
		}
	}
	return timed, misses
}

// Below a few ticks of the kernel's clock, a client mostly measures its own handshake and scheduling.
const measurableMS = 20

func TestRecordedLatenciesAgreeWithTheClients(t *testing.T) {
	if timed, misses := latencyMisses(t, measurableMS); 10*len(misses) > timed {
		t.Errorf("of %d, these are more than 25%% off: %v", timed, misses)
	}
}

func BenchmarkLatencyAgainstClients(b *testing.B) {
	for b.Loop() {
		for unit, leastMS := range map[string]float64{"%-of-all": 0, "%-from-20-ms": measurableMS} {
			timed, misses := latencyMisses(b, leastMS)
			b.ReportMetric(100*float64(timed-len(misses))/float64(timed), unit)
			b.Logf("%s: %d of %d are more than 25%% off: %v", unit, len(misses), timed, misses)
		}
	}
}

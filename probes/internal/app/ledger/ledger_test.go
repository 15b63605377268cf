package ledger

import (
	"math"
	"slices"
	"testing"
	"time"

	"podtriage/probes/record"
)

func second(n float64) time.Time { return time.Unix(0, 0).Add(time.Duration(n * float64(time.Second))) }

func TestAnIntervalIsSpreadOverItsSlices(t *testing.T) {
	var l Ledger[string]
	for i := range 5 {
		l.Advance(second(float64(i)))
	}
	l.AddInterval("request", second(-3), second(0.5), 1) // it began before the watch
	l.AddInterval("request", second(1.75), second(3.25), 2)
	if got, want := l.Means("request"), (record.Series{0.5, 0.5, 2, 0.5}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got, want := l.Since(second(2)).Means("request"), (record.Series{2, 0.5}); !slices.Equal(got, want) {
		t.Errorf("since the second second: got %v, want %v", got, want)
	}
}

func TestALongWatchStaysBoundedAndLosesNothing(t *testing.T) {
	const seconds = 5000
	var l Ledger[string]
	for i := range seconds + 1 {
		l.Advance(second(float64(i)))
		l.AddInterval("busy", second(float64(i-1)), second(float64(i)), 3)
		l.Count("ended", 1)
	}
	if l.Slices() > maxSlices || l.Sum("ended") != seconds || math.Abs(l.Sum("busy")-3*seconds) > 1e-6 {
		t.Errorf("%d slices hold %v ends and %v s", l.Slices(), l.Sum("ended"), l.Sum("busy"))
	}
	if means := l.Means("busy"); slices.Min(means) != 3 || slices.Max(means) != 3 {
		t.Errorf("merging changed the means: %v", means)
	}
	if latest := l.LengthsMS()[l.Slices()-finestSlices:]; slices.Max(latest) != 1000 {
		t.Errorf("recent slices were merged: %v", latest)
	}
}

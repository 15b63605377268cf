package stacks

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

func threadIn(function string, thread reader.Thread) sighting {
	thread.Frames = []record.Frame{{Function: function, File: "testdata/app"}}
	return sighting{Thread: thread}
}

// tallyOf adds up samples, each of which stands for a second.
func tallyOf(samples ...[]sighting) *record.Stacks {
	t, p, stacks := newTally(), &process{}, &record.Stacks{}
	for _, p.sightings = range samples {
		t.add(p, &socketTable{}, time.Second)
	}
	t.record(stacks, []*process{p})
	return stacks
}

func TestTallyTellsParkedFromStuckAndPassingThreads(t *testing.T) {
	parked, stuck := threadIn("parked", reader.Thread{ID: 1}), threadIn("stuck", reader.Thread{ID: 2})
	got := tallyOf(
		[]sighting{parked, threadIn("passing", reader.Thread{ID: 2})},
		[]sighting{parked, stuck},
		[]sighting{parked, stuck},
		[]sighting{parked, stuck, threadIn("passing", reader.Thread{ID: 3, Count: 5})},
	)
	for function, want := range map[string][3]float64{"parked": {1, 1, 1}, "stuck": {0.75, 0, 1}, "passing": {1.5, 0, 0}} {
		if g := groupsIn(got, function)[0]; [3]float64{g.Threads, g.Parked, float64(g.Stuck)} != want {
			t.Errorf("%s: got %+v, want threads, parked and stuck to be %v", function, g, want)
		}
	}
}

func TestOnlyACycleOfLocksIsADeadlock(t *testing.T) {
	got := tallyOf([]sighting{
		threadIn("one side", reader.Thread{Holds: []uint64{1}, WaitsFor: 2}),
		threadIn("other side", reader.Thread{Holds: []uint64{2}, WaitsFor: 1}),
		threadIn("behind them", reader.Thread{Holds: []uint64{3}, WaitsFor: 1}),
		threadIn("last", reader.Thread{WaitsFor: 3}),
		threadIn("alone", reader.Thread{Holds: []uint64{4}, WaitsFor: 4}),
	})
	for _, g := range got.Groups {
		name := g.Frames[0].Function
		if isSide := strings.HasSuffix(name, "side"); g.Deadlocked != isSide || g.Blocks != (isSide || name == "behind them") {
			t.Errorf("got %+v", g)
		}
	}
}

func TestTheRecordIsBoundedAndAccountsForWhatItLeavesOut(t *testing.T) {
	many := []sighting{threadIn("computes", reader.Thread{Activity: record.ActivityRunning})}
	for i := range 3 * maxRecordedFrames {
		many = append(many, threadIn(strconv.Itoa(i), reader.Thread{Count: 2}))
	}
	got := tallyOf(many)
	if len(got.Groups) != maxRecordedFrames+1 || got.LeftOut != 4*maxRecordedFrames || len(groupsIn(got, "computes")) != 1 {
		t.Errorf("got %d groups and %v threads left out, and want the one that computes among them", len(got.Groups), got.LeftOut)
	}
}

func TestNamesAreMaskedBoundedAndEscaped(t *testing.T) {
	for _, name := range []string{"\x1b[2Jview\n", "<query password=hunter2>", strings.Repeat("é", 500)} {
		got := tallyOf([]sighting{threadIn(name, reader.Thread{})}).Groups[0].Frames[0].Function
		if len(got) > maxNameBytes || strings.ContainsAny(got, "\x1b\n\ufffd") || strings.Contains(got, "hunter2") {
			t.Errorf("%q became %q", name, got)
		}
	}
	ordinary := []string{"auth/token.py", "TokenStore.get_secret", "shop/auth.(*Secret).Password", "com.shop.Token$Key.password"}
	if changed := slices.DeleteFunc(ordinary, func(name string) bool { return safeName(name) == name }); len(changed) > 0 {
		t.Errorf("ordinary names were changed: %q", changed)
	}
}

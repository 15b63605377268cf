package engine

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

var (
	linear      = NewSchedule(4, 2*time.Minute)
	exponential = NewSchedule(0, 2*time.Minute)
)

func TestSchedule(t *testing.T) {
	for _, tc := range []struct {
		name     string
		schedule Schedule
		seconds  []int
	}{
		{"linear", linear, []int{1, 2, 3, 4, 5, 7, 11, 19}},
		{"exponential", exponential, []int{1, 3, 7, 15, 31, 63, 127, 247, 367}},
		{"capped", NewSchedule(0, 3*time.Second), []int{1, 3, 6, 9}},
	} {
		for i, want := range tc.seconds {
			if got := tc.schedule[i]; got != time.Duration(want)*time.Second {
				t.Errorf("%s: retransmit %d at %v, want %d s", tc.name, i+1, got, want)
			}
		}
	}
}

func TestClassify(t *testing.T) {
	kernel := func(retransmits int, rtt, established time.Duration) tcpInfo {
		return tcpInfo{filled: true, retransmits: retransmits, rtt: rtt, established: established}
	}
	for _, tc := range []struct {
		name     string
		schedule Schedule
		seen     observation
		want     Result
	}{
		{"clean", linear, observation{seen: 3 * ms, kernel: kernel(0, 2*ms, 0)},
			Result{Outcome: Clean, Duration: 2 * ms}},
		{"one SYN", linear, observation{seen: 1020 * ms, kernel: kernel(1, ms, 0)},
			Result{Outcome: SYNLost, Duration: 1020 * ms, Retransmits: 1, SYNsLost: 1}},
		{"two SYNs, exponential", exponential, observation{seen: 3050 * ms, kernel: kernel(2, ms, 0)},
			Result{Outcome: SYNLost, Duration: 3050 * ms, Retransmits: 2, SYNsLost: 2}},
		{"SYN-ACK", linear, observation{seen: 1020 * ms, kernel: kernel(1, 1019*ms, 0)},
			Result{Outcome: SYNACKLost, Duration: 1020 * ms, Retransmits: 1}},
		{"a SYN, then a SYN-ACK", linear, observation{seen: 2040 * ms, kernel: kernel(2, 1020*ms, 0)},
			Result{Outcome: SYNLost, Duration: 2040 * ms, Retransmits: 2, SYNsLost: 1}},
		{"no timestamps", linear, observation{seen: 1020 * ms, kernel: kernel(1, 0, 0)},
			Result{Outcome: SYNLost, Duration: 1020 * ms, Retransmits: 1, SYNsLost: 1, NoDirection: true}},
		{"retransmit with no wait", linear, observation{seen: 11 * ms, kernel: kernel(1, ms, 0)},
			Result{Outcome: Clean, Duration: 11 * ms, QuickRetransmit: true}},
		{"lost ARP reply", linear, observation{seen: 1010 * ms, kernel: kernel(0, 1009*ms, 0)},
			Result{Outcome: Stalled, Duration: 1009 * ms}},
		{"paused", linear, observation{seen: 1010 * ms, paused: 1000 * ms, kernel: kernel(0, ms, 1008*ms)},
			Result{Outcome: Clean, Duration: ms}},
		{"paused inside connect", linear,
			observation{afterSend: 1000 * ms, seen: 1001 * ms, paused: 999 * ms, kernel: kernel(0, 1000*ms, 0)},
			Result{Outcome: Clean, Duration: ms}},
		{"paused over a retransmit with no wait", linear,
			observation{seen: 2012 * ms, paused: 2000 * ms, kernel: kernel(1, ms, 2000*ms)},
			Result{Outcome: Clean, Duration: 12 * ms, QuickRetransmit: true}},
		{"paused over a lost SYN", linear, observation{seen: 3020 * ms, paused: 3000 * ms, kernel: kernel(1, ms, 2000*ms)},
			Result{Outcome: SYNLost, Duration: 1020 * ms, Retransmits: 1, SYNsLost: 1}},
		{"refused late", linear, observation{outcome: Refused, seen: 1020 * ms, kernel: kernel(1, 0, 0)},
			Result{Outcome: Refused, Duration: 1020 * ms, Retransmits: 1, Rejected: true}},
		{"timing: on a step", exponential, observation{seen: 3100 * ms},
			Result{Outcome: SYNLost, Duration: 3100 * ms, Retransmits: 2, SYNsLost: 2, NoDirection: true, ByTiming: true}},
		{"timing: between steps", exponential, observation{seen: 2000 * ms},
			Result{Outcome: Stalled, Duration: 2000 * ms, ByTiming: true}},
		{"timing: paused", linear, observation{lastPending: ms, seen: 1020 * ms, paused: 1000 * ms},
			Result{Outcome: Clean, Duration: ms, ByTiming: true}},
	} {
		tc.want.Elapsed = tc.seen.seen
		if got := tc.schedule.classify(&tc.seen); got != tc.want {
			t.Errorf("%s:\n got %+v\nwant %+v", tc.name, got, tc.want)
		}
	}
}

func TestPercentilesMatchSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 2, 300, 10_000} {
		var h Histogram
		var all []time.Duration
		for range size {
			d := time.Duration(math.Exp(random.Float64()*18)) * time.Microsecond
			h.add(d)
			all = append(all, d)
		}
		slices.Sort(all)
		for _, percent := range []int{50, 90, 99, 100} {
			want := all[(percent*size+99)/100-1]
			if got := h.Percentile(float64(percent)); (got - want).Abs() > want/100 {
				t.Errorf("p%d of %d = %v, want %v", percent, size, got, want)
			}
		}
		for band, got := range h.Bands {
			from, _ := slices.BinarySearch(all, BandEdges[band])
			to, _ := slices.BinarySearch(all, BandEdges[band+1])
			if got != to-from {
				t.Errorf("band from %v holds %d of %d, want %d", BandEdges[band], got, size, to-from)
			}
		}
	}
}

func TestRunsDoNotDependOnFinishingOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	places := []int{0, 1, 2, 7, 9, 10, 299}
	for range 50 {
		random.Shuffle(len(places), func(i, j int) { places[i], places[j] = places[j], places[i] })
		var trouble Trouble
		for _, place := range places {
			trouble.add(place)
		}
		if trouble.Runs != 4 || trouble.First != 0 {
			t.Fatalf("order %v: %d runs from %d, want 4 from 0", places, trouble.Runs, trouble.First)
		}
	}
}

func TestTallyStaysExactAndBounded(t *testing.T) {
	const attempts = 1_000_000
	tally := newTally()
	for i := range attempts {
		r := Result{Attempt: i, Duration: ms}
		if i%100 == 0 {
			r = Result{Attempt: i, Duration: 2 * time.Second, Outcome: SYNLost, Retransmits: 2, SYNsLost: 2}
		}
		tally.add(&r)
	}
	if tally.Attempts != attempts || tally.Gaps[1] != 10_000 || tally.SYNsLost != 20_000 || tally.Trouble.Runs != 10_000 {
		t.Errorf("attempts %d, gaps %v, SYNs %d, runs %d", tally.Attempts, tally.Gaps, tally.SYNsLost, tally.Trouble.Runs)
	}
	want := 10_000 - slowKept + 1
	for number, r := range tally.Slow.All() {
		if number != want || r.Attempt != (number-1)*100 {
			t.Fatalf("slow connect %d is attempt %d, want number %d", number, r.Attempt, want)
		}
		want++
	}
	if want != 10_001 || tally.Recent.Len() != recentKept {
		t.Errorf("slow connects end before %d; %d recent ones", want, tally.Recent.Len())
	}
}

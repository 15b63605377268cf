package checks

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/catalog"
	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// These pods are made up, with a steady load of known make-up. corpus_test.go replays real ones.

const sliceCount, sliceMS = 50, 200

func steady(level float64) record.Series { return slices.Repeat(record.Series{level}, sliceCount) }

// serve gives calmApp so many requests at once, of which some queue, that each take ms.
func serve(v *record.Vitals, requests, queued, ms float64) {
	count := math.Round(requests * v.WatchedMS / ms)
	l := record.ListenerSlices{Address: v.Waits.Listeners[0].Address, Answered: record.Latencies{Count: count, TotalMS: count * ms}}
	if ms >= 250 {
		l.Slow, l.AnsweredSlowly = steady(requests), l.Answered
	} else {
		l.Quick = steady(requests)
	}
	l.Queued = steady(queued)
	v.Waits.Listeners[0].InProgressMean = requests - queued
	if queued > 0 {
		v.Waits.Listeners[0].OldestQueuedMS = ms * queued / requests
	}
	v.Slices = &record.Slices{SlowMS: 250, SliceMS: steady(sliceMS), Listeners: []record.ListenerSlices{l}}
}

// sliceThreads makes the threads do in every slice what they do on average.
func sliceThreads(v *record.Vitals) {
	if mean := v.Threads.Mean; v.Slices != nil {
		v.Slices.Threads = record.ThreadSlices{
			Running: steady(mean.Running), WaitingForCPU: steady(mean.WaitingForCPU), InDisk: steady(mean.InDisk), Sleeping: steady(mean.Sleeping),
		}
	}
}

// call keeps so many connections to the database waiting, for calls that take ms.
func call(v *record.Vitals, waiting, ms float64) {
	count := math.Round(waiting * v.WatchedMS / ms)
	peer := record.PeerSlices{Address: db, Calls: steady(waiting), Answered: record.Latencies{Count: count, TotalMS: count * ms}}
	if ms >= 100 {
		peer.AnsweredSlowly = peer.Answered
	}
	v.Slices.Peers = append(v.Slices.Peers, peer)
	v.Waits.Dependencies = append(v.Waits.Dependencies, record.Dependency{Address: db, Connections: int(waiting) + 1})
}

// makeUp is the part of a request's time that each cause holds.
type makeUp map[report.Cause]float64

var timeCauses = []report.Cause{
	report.CauseSlowDependency, report.CauseOwnCPU, report.CauseCPULimit, report.CauseDiskSlow, report.CauseSleep, report.CauseDNS,
}

// podOf serves requests of 600 ms, fewer than one at a time, so that none waits for another.
func podOf(parts makeUp) record.Snapshot {
	const requests = 0.7
	s := calmApp()
	v := s.Vitals
	v.Sockets = &record.SocketVitals{Samples: sliceCount, Overflows: new(int64(0))}
	v.Waits.FollowedShare = 1
	serve(v, requests, 0, 600)
	call(v, requests*parts[report.CauseSlowDependency], 300)
	v.Slices.Resolvers = []record.ResolverSlices{{Address: "10.96.0.10:53", Lookups: steady(requests * parts[report.CauseDNS])}}
	v.Threads.Mean = record.ThreadStates{
		Running: requests * parts[report.CauseOwnCPU], WaitingForCPU: requests * parts[report.CauseCPULimit],
		InDisk: requests * parts[report.CauseDiskSlow], Sleeping: requests * parts[report.CauseSleep],
	}
	v.CPU.UsedCores, v.CPU.LimitCores, v.CPU.ThrottledMS = v.Threads.Mean.Running, 1, v.Threads.Mean.WaitingForCPU*v.WatchedMS
	sliceThreads(v)
	return s
}

func randomMakeUp(random *rand.Rand) makeUp {
	parts, left := makeUp{}, 1.0
	for _, i := range random.Perm(len(timeCauses)) {
		parts[timeCauses[i]] = left * random.Float64()
		left -= parts[timeCauses[i]]
	}
	return parts
}

// rankOf is beyond all diagnoses for a cause that has none.
func rankOf(rep report.Report, cause report.Cause) int {
	if at := slices.IndexFunc(rep.Diagnoses, func(d report.Diagnosis) bool { return d.Cause == cause }); at >= 0 {
		return at
	}
	return len(timeCauses) + 1
}

func TestSharesAddUpAndTheLargestIsTheFirstCause(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		parts := randomMakeUp(random)
		rep := Evaluate(podOf(parts))
		shares, sum := rep.Budgets[0].Shares, 0.0
		for _, share := range shares {
			sum += share.Share
		}
		if math.Abs(sum-1) > 1e-6 {
			t.Fatalf("the shares of %v add up to %v", parts, sum)
		}
		first := rep.Diagnoses[0]
		if first.Share != shares[0].Share || shares[0].Kind != report.ShareUnseen && math.Abs(parts[first.Cause]-first.Share) > 0.01 {
			t.Fatalf("for %v the first cause is %s with %v, and the budget is %v", parts, first.Cause, first.Share, shares)
		}
	}
}

func TestASmallSecondFaultNeverChangesTheFirstCause(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, large := range timeCauses {
		for _, small := range slices.DeleteFunc(slices.Clone(timeCauses), func(c report.Cause) bool { return c == large }) {
			s := podOf(makeUp{large: 0.55 + 0.4*random.Float64(), small: 0.05 * random.Float64()})
			if small == report.CauseCPULimit { // by its periods alone, this throttling is critical
				s.Vitals.CPU.Periods, s.Vitals.CPU.ThrottledPeriods = 100, 60
			}
			if got := Evaluate(s).Diagnoses[0].Cause; got != large {
				t.Errorf("%s beside a little %s gives %s", large, small, got)
			}
		}
	}
}

func TestAShareThatGrowsNeverFallsInRank(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 40 {
		others, growing := randomMakeUp(random), timeCauses[random.IntN(len(timeCauses))]
		rank := math.MaxInt
		for share := 0.05; share < 1; share += 0.1 {
			parts := makeUp{}
			for cause, part := range others {
				parts[cause] = part * (1 - share)
			}
			parts[growing] = share
			now := rankOf(Evaluate(podOf(parts)), growing)
			if now > rank {
				t.Fatalf("%s fell from rank %d to %d at %v", growing, rank, now, parts)
			}
			rank = now
		}
	}
}

func TestHalfOfTheTimeIsNoThreshold(t *testing.T) {
	for _, share := range []float64{0.49, 0.51} {
		rep := Evaluate(podOf(makeUp{report.CauseSlowDependency: share}))
		if at := rankOf(rep, report.CauseSlowDependency); at > 1 || rep.Diagnoses[at].Status != report.Warning {
			t.Errorf("a peer with %v of the time gives %s", share, outline(rep.Diagnoses))
		}
	}
}

func TestTimeInAPoolGoesToWhatHoldsItsConnections(t *testing.T) {
	for want, waiting := range map[report.Cause]record.Series{
		report.CauseSlowDependency: steady(2),
		report.CauseUnexplained:    slices.Repeat(record.Series{0.5, 1.5, 2.6, 3.5, 1.4}, sliceCount/5), // no limit shows
	} {
		s := podOf(nil)
		serve(s.Vitals, 30, 0, 3000)
		call(s.Vitals, 2, 400)
		s.Vitals.Slices.Peers[0].Calls = waiting
		if got := Evaluate(s).Diagnoses[0]; got.Cause != want || got.Share < 0.9 {
			t.Errorf("want %s, got %s with %v", want, got.Cause, got.Share)
		}
	}
}

func TestABusyNodeHidesNoPool(t *testing.T) {
	s := podOf(nil)
	serve(s.Vitals, 30, 0, 3000)
	call(s.Vitals, 2, 400)
	s.Vitals.Slices.Threads.WaitingForCPU = slices.Repeat(record.Series{0.1, 0.4, 0.6, 0.5, 0.2}, sliceCount/5)
	if got := Evaluate(s).Diagnoses[0]; got.Cause != report.CauseSlowDependency || got.Share < 0.9 {
		t.Errorf("got %s with %v", got.Cause, got.Share)
	}
}

func TestBackgroundWorkIsNobodysShare(t *testing.T) {
	s := podOf(makeUp{report.CauseOwnCPU: 1})
	s.Vitals.Slices.Listeners[0].Slow = slices.Repeat(record.Series{1, 1, 1, 0, 0}, sliceCount/5)
	if got := Evaluate(s).Diagnoses[0]; got.Cause != report.CauseUnexplained {
		t.Errorf("a thread that computes as much between the requests gives %s", got.Summary)
	}
}

// Real counters disagree with each other, and any of them may be 0.
func TestAnyMeasurementsGiveSharesThatAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	series := func() record.Series {
		if random.IntN(2) == 0 {
			return nil
		}
		levels, scale := steady(0), math.Pow(10, float64(random.IntN(6)-4))
		for i := range levels {
			levels[i] = scale * float64(random.IntN(3))
		}
		return levels
	}
	latencies := func() record.Latencies {
		count := float64(random.IntN(3) * random.IntN(20))
		return record.Latencies{Count: count, TotalMS: count * float64(random.IntN(3)*random.IntN(4000))}
	}
	for range 500 {
		s := podOf(nil)
		v := s.Vitals
		slow := latencies()
		v.Slices.Listeners[0] = record.ListenerSlices{
			Address: v.Waits.Listeners[0].Address, Quick: series(), Slow: series(), Polls: series(), Long: series(), Queued: series(),
			Answered: slow.Plus(latencies()), AnsweredSlowly: slow, AnsweredPolls: latencies(), GivenUp: latencies(), Unanswered: latencies(),
		}
		v.Slices.Peers[0] = record.PeerSlices{Address: db, Calls: series(), Long: series(), Retransmitting: series(), Answered: latencies()}
		v.Slices.Threads = record.ThreadSlices{Running: series(), WaitingForCPU: series(), InDisk: series(), Sleeping: series()}
		v.Waits.Listeners[0].OldestQueuedMS = float64(random.IntN(2) * 2000)
		v.CPU.UsedCores = float64(random.IntN(2))
		rep := Evaluate(s)
		if _, err := json.Marshal(rep); err != nil || len(rep.Budgets) != 1 {
			t.Fatalf("%v, with %d budgets, for %+v", err, len(rep.Budgets), v.Slices)
		}
		sum := 0.0
		for _, share := range rep.Budgets[0].Shares {
			sum += math.Abs(share.Share)
		}
		if len(rep.Budgets[0].Shares) > 0 && math.Abs(sum-1) > 1e-6 {
			t.Fatalf("the shares add up to %v: %+v", sum, rep.Budgets[0].Shares)
		}
	}
}

func TestABugInTheBudgetCostsOnlyTheChecksThatNeedIt(t *testing.T) {
	s := podOf(nil)
	pod := budget.ForPod(&s, func(*record.Snapshot, *budget.Demand) []budget.Claim { panic("a bug") })
	statuses := map[string]report.Status{}
	for _, result := range catalog.Evaluate(rows(pod), s) {
		statuses[result.ID] = result.Status
	}
	if statuses[id.AppRequests] != report.Unknown || statuses[id.AppPorts] != report.OK {
		t.Errorf("got %v", statuses)
	}
}

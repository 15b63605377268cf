package locks

import (
	"math"
	"slices"

	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/method"
	"podtriage/probes/record"
)

// idleCores is the CPU use below which a process counts as idle.
const idleCores = 0.1

// Claims gives the threads that write to a full pipe, sleep, or wait for a lock whose holder gets nowhere.
func Claims(s *record.Snapshot, d *budget.Demand) []budget.Claim {
	t, threads := s.Vitals.Threads, d.Slices.Threads
	if t == nil {
		return nil
	}
	claims := []budget.Claim{
		{Kind: report.ShareLog, Evidence: budget.Working, Held: threads.InPipeWrite},
		{Kind: report.ShareLock, Evidence: budget.Suspected, Held: threads.OnFileLock},
	}
	if t.Runtime != record.RuntimeGo { // whose monitor thread sleeps, while a goroutine's sleep holds no thread
		claims = append(claims, sleepClaim(t, d))
	}
	if sessionsWait(s) || threadsStandStill(t, d) || goroutinesStandStill(t, d) {
		claims = append(claims, budget.Claim{Kind: report.ShareLock, Evidence: budget.LastResort, Held: d.Always(1)})
	}
	return claims
}

// sleepClaim claims the threads in timed sleeps, except timer threads, which sleep all the time. Busy workers that sleep in
// each request do too, but they are many, or as many as the requests, or other requests queue for them.
func sleepClaim(t *record.Threads, d *budget.Demand) budget.Claim {
	const mostTimers, slack = 2, 0.15
	oneEach := math.Abs(t.Mean.Sleeping-float64(t.NeverWoke)-d.InProgress()) <= slack*d.InProgress()
	claim := budget.Claim{Kind: report.ShareSleep, Evidence: budget.Asleep}
	claim.Held = d.Each(func(i int) float64 {
		timers := min(t.Sleepers, t.NeverWoke+mostTimers)
		if oneEach || d.Queued.At(i) > 0 {
			timers = t.NeverWoke
		}
		return sleeping(d, i) - float64(timers)
	})
	if !d.AnswersAny() && t.Sleepers > 0 && d.Mean(claim.Held) < waits.Saturated*d.InProgress() {
		claim.Evidence = budget.Suspected // a sleeper that kept others waiting would let them through in turn
	}
	return claim
}

// sleeping gives a slice's sleeping threads, smoothed during a pile-up. A thread that has long been blocked is read seldom,
// and all its time since then counts as the sleep that it is found in.
func sleeping(d *budget.Demand, slice int) (threads float64) {
	const reach = 3
	if !d.Harm.Harmful() {
		return d.Slices.Threads.Sleeping.At(slice)
	}
	first, last := max(slice-reach, 0), min(slice+reach, len(d.Slices.SliceMS)-1)
	for i := first; i <= last; i++ {
		threads += d.Slices.Threads.Sleeping.At(i)
	}
	return threads / float64(last-first+1)
}

// threadsStandStill needs a waiting thread for each request. Idle pools wait in a futex too, so that alone
// proves nothing: the requests must never end, or pile up as their threads stop.
func threadsStandStill(t *record.Threads, d *budget.Demand) bool {
	hasThreadPerRequest := !slices.Contains([]record.Runtime{record.RuntimeGo, record.RuntimeNode}, t.Runtime)
	inFutex := t.Mean.InFutex >= max(waits.Saturated*d.Harm.Listener.InProgressMean-1, waits.Saturated)
	_, newlyStill := stillThreads(t)
	pileUp := d.Harm.Grows && newlyStill >= minConvoy && 2*float64(newlyStill) >= d.InProgress()
	return hasThreadPerRequest && inFutex && d.Harm.Listener.InProgress > 0 && (!d.AnswersAny() || pileUp)
}

// goroutinesStandStill goes by the sockets alone: Go parks a blocked goroutine and frees its thread.
func goroutinesStandStill(t *record.Threads, d *budget.Demand) bool {
	outlastsAnyCall := d.Harm.Listener.OldestMS >= float64(method.LongPoll.Milliseconds())
	return t.Runtime == record.RuntimeGo && !d.AnswersAny() && outlastsAnyCall && t.Mean.Running <= idleCores
}

func stillThreads(t *record.Threads) (still, newly int) {
	for _, g := range t.Groups {
		still += g.Still
		newly += g.NewlyStill
	}
	return still, newly
}

package threads

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/internal/kernel/procfs"
)

// Every thread is followed, but one sample reads only so many: all the busy ones, and the others in turns.
// The kernel counts a thread's CPU time meanwhile, so one that is read late loses none of it.
const (
	// firstReads is how many threads the first sample reads. It covers a large JVM.
	firstReads = 512
	// activeReads bounds a sample's reads of threads that have run during the watch, and idleReads of those that have not.
	// They are apart so that thousands of idle threads cannot delay the ones that serve requests.
	activeReads, idleReads = 128, 32
	// searchReads replaces idleReads while a process has used lostCPU more than its polls account for: an idle thread has woken.
	searchReads = 128
	lostCPU     = 20 * time.Millisecond
	// busyShare is the share of a CPU from which a thread is read at every sample.
	busyShare = 0.02

	// longestRest is the longest that a still thread goes unread, and so how late a change may show.
	// From usualThreads to manyThreads it grows with their number.
	longestRest               = 600 * time.Millisecond
	usualThreads, manyThreads = 300, 1000
	// stalledRest is the same for a thread in a wait that is seldom harmless.
	stalledRest = 100 * time.Millisecond
)

// pollQueue holds each thread that is not being read, and some that have been dropped since.
type pollQueue struct {
	active []*thread
	// idle is a queue, so that a sample touches only those at its front.
	idle []*thread
	// toSearch is how many more idle threads to read, due or not, for one that has woken.
	toSearch int
	// taken and ready are scratch buffers, kept to avoid allocations.
	taken, ready []*thread
}

func (u *pollQueue) add(t *thread) {
	if t.active || t.wasRead() && t.needsEverySample(t.polled.at) {
		u.active = append(u.active, t)
	} else {
		u.idle = append(u.idle, t)
	}
}

func (t *thread) needsEverySample(now time.Duration) bool {
	return t.state == running || t.state.stalled() || now < t.busyUntil
}

// takeDue takes out the threads that this sample reads. Each that lives is added again after its poll.
func (u *pollQueue) takeDue(now time.Duration, first bool) []*thread {
	u.taken = u.taken[:0]
	u.takeActive(now)
	switch {
	case first:
		// The threads with most CPU time in their life are the likeliest to be busy now.
		slices.SortFunc(u.idle, func(a, b *thread) int { return cmp.Compare(b.schedule.Ran, a.schedule.Ran) })
		u.takeIdle(now, firstReads)
	case u.toSearch > 0:
		u.toSearch -= searchReads
		u.takeIdle(math.MaxInt64, searchReads)
	default:
		u.takeIdle(now, idleReads)
	}
	return u.taken
}

func (u *pollQueue) takeActive(now time.Duration) {
	resting, ready := u.active[:0], u.ready[:0]
	for _, t := range u.active {
		switch {
		case t.dropped:
		case t.due > now:
			resting = append(resting, t)
		case t.needsEverySample(now):
			u.taken = append(u.taken, t)
		default:
			ready = append(ready, t)
		}
	}
	if len(ready) > activeReads {
		slices.SortFunc(ready, func(a, b *thread) int { return cmp.Compare(a.due, b.due) })
	}
	count := min(len(ready), activeReads)
	u.taken = append(u.taken, ready[:count]...)
	resting = append(resting, ready[count:]...)
	u.active, u.ready = resting, ready
}

func (u *pollQueue) takeIdle(dueBy time.Duration, limit int) {
	for ; limit > 0 && len(u.idle) > 0 && u.idle[0].due <= dueBy; limit-- {
		if t := u.idle[0]; !t.dropped {
			u.taken = append(u.taken, t)
		}
		u.idle = u.idle[1:]
	}
}

// checkClock starts a search if the process has used CPU time that no poll has found. One read of its clock
// vouches for all its idle threads.
func (s *Sampler) checkClock(p *process) {
	used, err := owncpu.Of(p.PID)
	if err != nil {
		return
	}
	if p.clock > 0 && used-p.clock-p.polledCPU > lostCPU && s.pollQueue.toSearch <= 0 {
		s.pollQueue.toSearch = len(s.pollQueue.idle)
	}
	// A poll after a search may find time from before it, which must not hide the next thread that wakes.
	if p.clock == 0 || s.pollQueue.toSearch > 0 || used-p.clock < p.polledCPU {
		p.clock, p.polledCPU = used, 0
	}
}

// scheduleNextPoll sets when a thread is read next. The longer it has been idle, the longer the delay, and jitter spreads
// the reads over the samples. used is its CPU time since the last poll.
func (s *Sampler) scheduleNextPoll(t *thread, used procfs.Schedule) {
	if float64(used.Ran+used.Waited) > busyShare*float64(s.now.at-t.polled.at) {
		t.busyUntil = s.now.at + stillAfter
	}
	still := s.now.at - t.stillSince
	if t.state == running {
		still = 0
	}
	if still >= stillAfter && t.Busy {
		t.Busy = false
		s.reader.Release(&t.Thread)
	}
	threads := min(max(len(s.followed), usualThreads), manyThreads)
	rest := min(still, longestRest*time.Duration(threads)/usualThreads)
	if t.active && still < stillAfter {
		rest = 0 // it is likely to run again soon
	}
	if t.state.stalled() {
		rest = min(rest, stalledRest)
	}
	t.due = s.now.at + rest/2 + rand.N(rest/2+1)
}

// unreadThreads counts the threads whose first turn has not come.
func (s *Sampler) unreadThreads() (count int) {
	for _, t := range s.followed {
		if !t.wasRead() {
			count++
		}
	}
	return count
}

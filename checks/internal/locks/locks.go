package locks

import (
	"fmt"
	"slices"

	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/method"
	"podtriage/probes/record"
)

const (
	// minConvoy is the requests in progress that tell a line behind one lock from a small pool of workers.
	minConvoy = 3
	// idleCores is a process in which nothing computes.
	idleCores = 0.1
)

func fileLock(c waits.Threads) finding {
	waiting := c.States.OnFileLock
	// A standby waits for its leader's lock, and idle workers for their turn to accept, whatever the requests do.
	keepsStep := waiting >= 2-waits.MostTime && waiting <= c.Active+1
	if waiting < max(heldThread, heldThread*min(c.Active, minConvoy)) || !c.Harm.Harmful() && !keepsStep {
		return finding{}
	}
	return finding{
		cause: report.CauseLock, confidence: report.Likely,
		summary: c.Snapshot.Owner.Title() + "'s threads wait for a lock on a file",
		proof:   fmt.Sprintf("On average %s threads waited for one %s.", phrase.Number(waiting), c.When()),
		fix:     "Find who holds it, in /proc/locks of " + c.Snapshot.Owner.Name() + "'s container, and hold it for less time. " + waits.RuntimeStep(c.Snapshot),
	}
}

// threadLock needs a waiting thread for each request. Idle pools wait in a futex too, so that alone
// proves nothing: the requests must never end, or end one by one behind a single thread that works.
func threadLock(c waits.Threads) finding {
	hasThreadPerRequest := c.All.Runtime != record.RuntimeGo && c.All.Runtime != record.RuntimeNode
	holder := waits.Working(c.States)
	if !c.Harm.Harmful() || !hasThreadPerRequest || c.Active < 1 || c.States.InFutex < waits.Saturated*c.Active-1 || c.States.InFutex < waits.Saturated {
		return finding{}
	}
	still, newlyStill := 0, 0
	for _, g := range c.All.Groups {
		still += g.Still
		newlyStill += g.NewlyStill
	}
	g := c.GroupWithMost(func(s record.ThreadStates) float64 { return s.InFutex })
	f := finding{cause: report.CauseLock, confidence: report.Possible, fix: waits.RuntimeStep(c.Snapshot)}
	switch {
	case c.Harm.Stuck() && holder < waits.MostTime*c.Active:
		f.summary = c.Snapshot.Owner.Title() + "'s threads wait for each other, and its requests never end: a deadlock, or a lock that is never released"
		f.proof = fmt.Sprintf("%s stand still in a futex, most of them named %s, while up to %s in progress. None is seen to wait for a peer or a disk.",
			human.Plural(still, "thread"), g.Name, requestsAre(c.Harm.Listener.InProgress))
		if newlyStill >= minConvoy && 2*newlyStill >= c.Harm.Listener.Growth {
			f.confidence = report.Likely
			f.proof += fmt.Sprintf(" %s of those threads stopped during the watch.", human.Count(newlyStill))
		}
	case c.Active >= minConvoy && holder >= waits.MostTime && holder <= holders(c.Active):
		f.summary = c.Snapshot.Owner.Title() + "'s threads take turns at one lock, so its requests are served one at a time"
		f.proof = fmt.Sprintf("On average %.0f requests were in progress, but only %s threads worked. The rest waited in a futex, most of them named %s.",
			c.Active, phrase.Number(holder), g.Name)
	// A holder that sleeps may do so in a futex too, as in a JVM.
	case c.Harm.Grows && c.Active >= minConvoy && holder < waits.MostTime && float64(newlyStill) >= waits.MostTime*c.Active && !waitsForAnyPeer(c.Snapshot.Vitals):
		f.summary = c.Snapshot.Owner.Title() + "'s requests pile up behind a lock, or something else that lets few through"
		f.proof = fmt.Sprintf("On average %.0f requests were in progress, and next to no thread worked. %s came to a stop in a futex, most of them named %s.",
			c.Active, human.Plural(newlyStill, "thread"), g.Name)
	default:
		return finding{}
	}
	return f
}

func waitsForAnyPeer(v *record.Vitals) bool {
	return slices.ContainsFunc(v.Waits.Dependencies, func(d record.Dependency) bool { return d.BehindMean >= waits.MostTime })
}

// holders is the most threads that may work while the others wait their turn. Beside a long line, a
// second one may be a supervisor or a timer that sleeps.
func holders(active float64) float64 {
	const longLine = 10
	if active >= longLine {
		return 3 - waits.MostTime
	}
	return 2 - waits.MostTime
}

// parkedGoroutines goes by the sockets alone: Go parks a blocked goroutine and frees its thread.
func parkedGoroutines(c waits.Threads) finding {
	l := c.Harm.Listener
	outlastsAnyCall := l.OldestMS >= float64(method.LongPoll.Milliseconds())
	if c.All.Runtime != record.RuntimeGo || !c.Harm.Stuck() || !outlastsAnyCall || c.States.Running > idleCores {
		return finding{}
	}
	return finding{
		cause: report.CauseLock, confidence: report.Possible,
		summary: c.Snapshot.Owner.Title() + "'s handlers never return, and it is idle: its goroutines may wait for a lock or a channel",
		proof: fmt.Sprintf("Up to %s in progress, the oldest for %s. Nothing runs, and no peer or disk is seen to be awaited.",
			requestsAre(l.InProgress), human.Millis(l.OldestMS)),
		fix: waits.RuntimeStep(c.Snapshot),
	}
}

func requestsAre(n int) string {
	if n == 1 {
		return "1 request is"
	}
	return human.Plural(n, "request") + " are"
}

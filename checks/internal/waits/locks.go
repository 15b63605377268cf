package waits

import (
	"fmt"
	"slices"

	"podtriage/checks/internal/family"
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

func fileLock(c scene) finding {
	waiting := c.states.OnFileLock
	// A standby waits for its leader's lock, and idle workers for their turn to accept, whatever the requests do.
	keepsStep := waiting >= 2-mostTime && waiting <= c.active+1
	if waiting < max(heldThread, heldThread*min(c.active, minConvoy)) || !c.harm.harmful() && !keepsStep {
		return finding{}
	}
	return finding{
		cause: report.CauseLock, confidence: report.Likely,
		summary: "The app's threads wait for a lock on a file",
		proof:   fmt.Sprintf("On average %s threads waited for one %s.", family.Number(waiting), c.when()),
		fix:     "Find who holds it, in /proc/locks of the app's container, and hold it for less time. " + runtimeStep(c.snapshot),
	}
}

// threadLock needs a waiting thread for each request. Idle pools wait in a futex too, so that alone
// proves nothing: the requests must never end, or end one by one behind a single thread that works.
func threadLock(c scene) finding {
	hasThreadPerRequest := c.threads.Runtime != record.RuntimeGo && c.threads.Runtime != record.RuntimeNode
	holder := working(c.states)
	if !c.harm.harmful() || !hasThreadPerRequest || c.active < 1 || c.states.InFutex < saturated*c.active-1 || c.states.InFutex < saturated {
		return finding{}
	}
	still, newlyStill := 0, 0
	for _, g := range c.threads.Groups {
		still += g.Still
		newlyStill += g.NewlyStill
	}
	g := c.groupWithMost(func(s record.ThreadStates) float64 { return s.InFutex })
	f := finding{cause: report.CauseLock, confidence: report.Possible, fix: runtimeStep(c.snapshot)}
	switch {
	case c.harm.stuck() && holder < mostTime*c.active:
		f.summary = "The app's threads wait for each other, and its requests never end: a deadlock, or a lock that is never released"
		f.proof = fmt.Sprintf("%s stand still in a futex, most of them named %s, while up to %s in progress. None is seen to wait for a peer or a disk.",
			human.Plural(still, "thread"), g.Name, requestsAre(c.harm.listener.InProgress))
		if newlyStill >= minConvoy && 2*newlyStill >= c.harm.listener.Growth {
			f.confidence = report.Likely
			f.proof += fmt.Sprintf(" %s of those threads stopped during the watch.", human.Count(newlyStill))
		}
	case c.active >= minConvoy && holder >= mostTime && holder <= holders(c.active):
		f.summary = "The app's threads take turns at one lock, so its requests are served one at a time"
		f.proof = fmt.Sprintf("On average %.0f requests were in progress, but only %s threads worked. The rest waited in a futex, most of them named %s.",
			c.active, family.Number(holder), g.Name)
	// A holder that sleeps may do so in a futex too, as in a JVM.
	case c.harm.grows && c.active >= minConvoy && holder < mostTime && float64(newlyStill) >= mostTime*c.active && !waitsForAnyPeer(c.snapshot.Vitals):
		f.summary = "The app's requests pile up behind a lock, or something else that lets few through"
		f.proof = fmt.Sprintf("On average %.0f requests were in progress, and next to no thread worked. %s came to a stop in a futex, most of them named %s.",
			c.active, human.Plural(newlyStill, "thread"), g.Name)
	default:
		return finding{}
	}
	return f
}

func waitsForAnyPeer(v *record.Vitals) bool {
	return slices.ContainsFunc(v.Waits.Dependencies, func(d record.Dependency) bool { return d.BehindMean >= mostTime })
}

// holders is the most threads that may work while the others wait their turn. Beside a long line, a
// second one may be a supervisor or a timer that sleeps.
func holders(active float64) float64 {
	const longLine = 10
	if active >= longLine {
		return 3 - mostTime
	}
	return 2 - mostTime
}

// parkedGoroutines goes by the sockets alone: Go parks a blocked goroutine and frees its thread.
func parkedGoroutines(c scene) finding {
	l := c.harm.listener
	outlastsAnyCall := l.OldestMS >= float64(method.LongPoll.Milliseconds())
	if c.threads.Runtime != record.RuntimeGo || !c.harm.stuck() || !outlastsAnyCall || c.states.Running > idleCores {
		return finding{}
	}
	return finding{
		cause: report.CauseLock, confidence: report.Possible,
		summary: "The app's handlers never return, and it is idle: its goroutines may wait for a lock or a channel",
		proof: fmt.Sprintf("Up to %s in progress, the oldest for %s. Nothing runs, and no peer or disk is seen to be awaited.",
			requestsAre(l.InProgress), human.Millis(l.OldestMS)),
		fix: runtimeStep(c.snapshot),
	}
}

func requestsAre(n int) string {
	if n == 1 {
		return "1 request is"
	}
	return human.Plural(n, "request") + " are"
}

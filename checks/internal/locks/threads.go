package locks

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// blockedPipeMS in one write is a reader that has stopped, and not one that is catching up.
	blockedPipeMS = 2000
	// minConvoy is how many waiting threads distinguish a queue behind one lock from a small worker pool.
	minConvoy = 3
)

// judgeThreads reports the largest of three: a full pipe, a lock, or one thread that everything waits for.
func judgeThreads(c usage.App) report.Result {
	s, t := c.Snapshot, c.Snapshot.Vitals.Threads
	if t == nil {
		return report.Result{
			Status: report.Unknown, Summary: "Cannot see what " + s.Owner.Name() + "'s threads do", Fix: advice.AccessFix(s),
		}
	}
	result := report.Result{
		Status:  report.OK,
		Summary: fmt.Sprintf("%s has %s; on average %s", s.Owner.Title(), human.Plural(t.Count, "thread"), waits.StatesInWords(t.Mean)),
		Figures: report.Figures{
			"threads": float64(t.Count), "running": t.Mean.Running, "waiting_for_cpu": t.Mean.WaitingForCPU,
			"in_disk": t.Mean.InDisk, "in_pipe_write": t.Mean.InPipeWrite,
		},
	}
	blame, describe := c.Budget.Blame("", report.ShareLog), describePipe
	if lock := c.Budget.Blame("", report.ShareLock); lock.Share > blame.Share && !sessionsWait(s) { // app.database reports that
		blame, describe = lock, describeLock
	}
	if _, _, found := c.OneThread(); found && c.Budget.Blame("", report.ShareCPU).Share > blame.Share {
		blame, describe = c.Budget.Blame("", report.ShareCPU), describeOneThread
	}
	blame.Weigh(&result)
	pipe := c.GroupWithMost(inPipeWrite)
	switch {
	case blame.Finding:
		describe(c, blame, &result)
	case pipe.ToOutput && pipe.PipeStillMS >= blockedPipeMS:
		result.Status = report.Warning
		describePipe(c, blame, &result)
	case t.WaitsHidden && c.Budget.Blame("", report.ShareUnseen).Finding:
		result.Status, result.Summary = report.Unknown, "Cannot see what "+s.Owner.Name()+"'s threads wait for"
		result.Fix = advice.AccessFix(s)
	}
	result.Evidence = append(result.Evidence, groupEvidence(t)...)
	return result
}

func inPipeWrite(s record.ThreadStates) float64 { return s.InPipeWrite }

func describePipe(c usage.App, _ budget.Blame, result *report.Result) {
	g, owner := c.GroupWithMost(inPipeWrite), c.Snapshot.Owner
	result.Cause, result.Confidence = report.CauseLogPipe, report.Likely
	result.Summary = owner.Title() + " is blocked writing its output: whatever reads its log does not keep up"
	result.Evidence = []string{fmt.Sprintf("Thread %s spent %s of its time in a write to a full pipe, for up to %s at once.",
		g.Name, human.Percent(min(g.Mean.InPipeWrite, 1)), human.Millis(g.PipeStillMS))}
	result.Fix = "Look at what reads that pipe: a wrapper or log shipper in the pod, or the node's container runtime and its log disk. " +
		"Logging less, or through a buffer that drops when full, keeps requests moving."
	if !g.ToOutput {
		result.Confidence = report.Possible
		result.Summary = owner.Title() + " is blocked writing to a pipe, such as that of its log"
		result.Fix = "Find what should read that pipe: a log shipper, a wrapper or a child process. " + waits.RuntimeStep(c.Snapshot)
	}
}

func describeOneThread(c usage.App, blame budget.Blame, result *report.Result) {
	g, busyShare, _ := c.OneThread()
	result.Cause, result.Confidence = report.CauseOneThread, report.Likely
	if busyShare == 0 {
		result.Summary = blame.Headline("computing in " + g.Name + ", whose threads can only run one at a time")
		result.Evidence = []string{fmt.Sprintf("On average %s of its %d threads ran %s. The interpreter's global lock lets no more run.",
			phrase.Number(c.StatesOf(g).Running), g.Threads, c.When())}
		result.Fix = "Make that code quicker, or run more processes or replicas: more threads or CPUs cannot help one interpreter."
		return
	}
	result.Summary = blame.Headline("waiting for one thread, " + g.Name + ", which is busy all the time")
	result.Evidence = []string{fmt.Sprintf("It ran or was ready to run for %s of the time %s. More CPUs cannot help one thread.",
		human.Percent(busyShare), c.When())}
	result.Fix = "Move long computations off that thread, or run more processes or replicas. " + waits.RuntimeStep(c.Snapshot)
}

func describeLock(c usage.App, blame budget.Blame, result *report.Result) {
	t, b := c.Threads(), c.Budget
	still, newlyStill := stillThreads(t)
	inFutex := c.GroupWithMost(func(s record.ThreadStates) float64 { return s.InFutex })
	result.Cause, result.Confidence = report.CauseLock, report.Possible
	result.Summary = blame.Headline("waiting for a lock")
	result.Fix = waits.RuntimeStep(c.Snapshot)
	var proof string
	switch {
	case c.States.OnFileLock >= min(budget.MinBlamed*b.InProgress(), 1) && c.States.OnFileLock > 0:
		result.Confidence = report.Likely
		result.Summary = blame.Headline("waiting for a lock on a file")
		proof = fmt.Sprintf("On average %s threads waited for one %s.", phrase.Number(c.States.OnFileLock), c.When())
		result.Fix = "Find who holds it, in /proc/locks of " + c.Snapshot.Owner.Name() +
			"'s container, and hold it for less time. " + result.Fix
	case blame.RestsOnStacks():
		result.Confidence = report.Likely
		result.Summary = blame.Headline("waiting for a lock or a used-up pool")
		if !b.AnswersAny() {
			result.Summary = blame.Headline("a deadlock, or a lock or pool that is never released")
		}
		proof = blame.StacksProof("in such a wait")
		result.Fix = "Take locks in one order, release them on every path, and hold them over no slow call. " + result.Fix
	case t.Runtime == record.RuntimeGo:
		result.Summary = blame.Headline("goroutines that wait for a lock or a channel")
		proof = fmt.Sprintf("On average %.0f requests were in progress. Next to nothing ran, and no peer or disk was awaited.",
			b.InProgress())
	case b.AnswersAny():
		proof = fmt.Sprintf("On average %.0f requests were in progress, and next to no thread worked. "+
			"%s came to a stop in a futex, most of them named %s.",
			b.InProgress(), human.Plural(newlyStill, "thread"), inFutex.Name)
	default:
		result.Summary = blame.Headline("a deadlock, or a lock that is never released")
		proof = fmt.Sprintf("%s stand still in a futex, most of them named %s. None is seen to wait for a peer or a disk.",
			human.Plural(still, "thread"), inFutex.Name)
		if newlyStill >= minConvoy && 2*newlyStill >= b.Harm.Listener.Growth {
			result.Confidence = report.Likely
			proof += fmt.Sprintf(" %s of those threads stopped during the watch.", human.Count(newlyStill))
		}
	}
	result.Evidence = []string{proof}
}

func groupEvidence(t *record.Threads) []string {
	const maxGroups = 3
	var lines []string
	for _, g := range t.Groups[:min(len(t.Groups), maxGroups)] {
		lines = append(lines, fmt.Sprintf("Of %s named %s, %s.", human.Plural(g.Threads, "thread"), g.Name, waits.StatesInWords(g.Mean)))
	}
	return lines
}

package locks

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// blockedPipeMS in one write is a reader that has stopped, and not one that is catching up.
	blockedPipeMS = 2000
	// heldThread is the share of one thread's time that makes a place matter, when requests suffer.
	heldThread = 0.4
)

// finding is one explanation. The zero value is none.
type finding struct {
	cause      report.Cause
	confidence report.Confidence
	summary    string
	proof      string
	fix        string
}

func judgeThreads(s *record.Snapshot, v *record.Vitals) report.Result {
	t := v.Threads
	if t == nil {
		return report.Result{Status: report.Unknown, Summary: "Cannot see what " + s.Owner.Name() + "'s threads do", Fix: advice.AccessFix(s)}
	}
	result := report.Result{
		Status:  report.OK,
		Summary: fmt.Sprintf("%s has %s; on average %s", s.Owner.Title(), human.Plural(t.Count, "thread"), waits.StatesInWords(t.Mean)),
		Figures: report.Figures{
			"threads": float64(t.Count), "running": t.Mean.Running, "waiting_for_cpu": t.Mean.WaitingForCPU,
			"in_disk": t.Mean.InDisk, "in_pipe_write": t.Mean.InPipeWrite,
		},
	}
	c := waits.ThreadsOf(s)
	f := explain(c)
	switch {
	case f.cause != "":
		result.Status, result.Cause, result.Confidence = waits.Worse(report.Warning, c.Harm.Status()), f.cause, f.confidence
		result.Summary, result.Evidence, result.Fix = f.summary, []string{f.proof}, f.fix
	case t.WaitsHidden && c.Harm.Harmful():
		result.Status, result.Summary = report.Unknown, "Cannot see what "+s.Owner.Name()+"'s threads wait for"
		result.Fix = advice.AccessFix(s)
	}
	result.Evidence = append(result.Evidence, groupEvidence(t)...)
	return result
}

// explain takes the first explanation that fits. Threads that wait for each other come last, as
// they also pile up behind one that is held anywhere else.
func explain(c waits.Threads) finding {
	if f := blockedOutput(c); f.cause != "" || !c.Harm.Suffers() || waits.BlamesAPeer(c.Snapshot.Vitals) {
		return f
	}
	for _, rule := range []func(waits.Threads) finding{blockedPipe, saturatedThread, blockedThread, fileLock, threadLock, parkedGoroutines} {
		if f := rule(c); f.cause != "" {
			return f
		}
	}
	return finding{}
}

func blockedOutput(c waits.Threads) finding {
	for _, g := range c.All.Groups {
		slowReader := c.Harm.Suffers() && c.StatesOf(g).InPipeWrite >= heldThread
		if !g.ToOutput || g.PipeStillMS < blockedPipeMS && !slowReader {
			continue
		}
		return finding{
			cause: report.CauseLogPipe, confidence: report.Likely,
			summary: c.Snapshot.Owner.Title() + " is blocked writing its output: whatever reads its log does not keep up",
			proof: fmt.Sprintf("Thread %s spent %s of its time in a write to a full pipe, for up to %s at once.",
				g.Name, human.Percent(min(g.Mean.InPipeWrite, 1)), human.Millis(g.PipeStillMS)),
			fix: "Look at what reads that pipe: a wrapper or log shipper in the pod, or the node's container runtime and its log disk. " +
				"Logging less, or through a buffer that drops when full, keeps requests moving.",
		}
	}
	return finding{}
}

// blockedPipe is for a pipe that could not be shown to be the app's output.
func blockedPipe(c waits.Threads) finding {
	g := c.GroupWithMost(func(s record.ThreadStates) float64 { return s.InPipeWrite })
	if !c.Harm.Stuck() || g.PipeStillMS < max(blockedPipeMS, waits.MostTime*c.Snapshot.Vitals.WatchedMS) {
		return finding{}
	}
	return finding{
		cause: report.CauseLogPipe, confidence: report.Possible,
		summary: c.Snapshot.Owner.Title() + " is blocked writing to a pipe, such as that of its log, which nothing reads",
		proof:   fmt.Sprintf("Thread %s stayed in one write to a full pipe for %s.", g.Name, human.Millis(g.PipeStillMS)),
		fix:     "Find what should read that pipe: a log shipper, a wrapper or a child process. " + waits.RuntimeStep(c.Snapshot),
	}
}

func saturatedThread(c waits.Threads) finding {
	g := c.GroupWithMost(func(s record.ThreadStates) float64 { return s.Running })
	busiest, group := g.Busiest, c.StatesOf(g)
	if c.InQueue {
		busiest = g.BusiestWhileQueued
	}
	f := finding{cause: report.CauseOneThread, confidence: report.Likely}
	othersRun := c.States.Running - busiest.Running
	runsInTurns := c.All.Runtime == record.RuntimePython || c.All.Runtime == record.RuntimeRuby
	switch {
	case !c.Harm.Harmful():
		return finding{}
	case busiest.Running+busiest.WaitingForCPU >= waits.Saturated && waits.Computes(c.Snapshot.Vitals, g, busiest) && othersRun < busiest.Running*waits.Saturated:
		f.summary = fmt.Sprintf("One thread, %s, is busy all the time while requests wait", g.Name)
		f.proof = fmt.Sprintf("It ran or was ready to run for %s of the time %s. More CPUs cannot help one thread.",
			human.Percent(min(busiest.Running+busiest.WaitingForCPU, 1)), c.When())
		f.fix = "Move long computations off that thread, or run more processes or replicas. " + waits.RuntimeStep(c.Snapshot)
	case runsInTurns && group.Running >= waits.Saturated && group.Running < 2*waits.Saturated && g.Threads > 2*g.Processes && g.Processes <= 2:
		f.summary = fmt.Sprintf("The threads of %s can only run one at a time, and together they fill one CPU", g.Name)
		f.proof = fmt.Sprintf("On average %s of its %d threads ran %s. The interpreter's global lock lets no more run.", phrase.Number(group.Running), g.Threads, c.When())
		f.fix = "Run more processes or replicas: more threads or CPUs cannot help one interpreter."
	default:
		return finding{}
	}
	return f
}

// blockedThread finds an event loop that makes a blocking call: one thread sleeps while requests queue.
func blockedThread(c waits.Threads) finding {
	blocked := func(s record.ThreadStates) float64 { return s.Sleeping + s.OnChild }
	g := c.GroupWithMost(blocked)
	during, overall := blocked(g.WhileQueued), blocked(g.Mean)
	justThen := during-overall >= 1-waits.Saturated
	// A lone thread that has taken up several requests at once is an event loop, and no plain worker.
	holdsSeveral := g.Threads == 1 && c.All.Count < int(c.Active) && c.Active >= minConvoy
	if !c.InQueue || during < waits.Saturated || during > 2-waits.Saturated || !justThen && !holdsSeveral {
		return finding{}
	}
	return finding{
		cause: report.CauseOneThread, confidence: report.Likely,
		summary: fmt.Sprintf("One thread, %s, blocks while requests wait for it", g.Name),
		proof: fmt.Sprintf("It slept or waited for a child process for %s of the time while requests queued, and for %s of the whole watch.",
			human.Percent(min(during, 1)), human.Percent(overall)),
		fix: "Move blocking calls off that thread. " + waits.RuntimeStep(c.Snapshot),
	}
}

func groupEvidence(t *record.Threads) []string {
	const maxGroups = 3
	var lines []string
	for _, g := range t.Groups[:min(len(t.Groups), maxGroups)] {
		lines = append(lines, fmt.Sprintf("Of %s named %s, %s.", human.Plural(g.Threads, "thread"), g.Name, waits.StatesInWords(g.Mean)))
	}
	if t.Followed < t.Count {
		lines = append(lines, fmt.Sprintf("There are so many threads that only %s of %s were sampled. The figures are scaled up.",
			human.Count(t.Followed), human.Count(t.Count)))
	}
	return lines
}

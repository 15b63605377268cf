package waits

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/family"
	"podtriage/checks/internal/vitals"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// minQueuedMS is enough samples to say what the threads did while requests queued.
	minQueuedMS = 500
	// blockedPipeMS in one write is a reader that has stopped, and not one that is catching up.
	blockedPipeMS = 2000
	// heldThread is the share of one thread's time that makes a place matter, when requests suffer.
	heldThread = 0.4
	// saturated is a thread with no time to spare.
	saturated = 0.8
	// computing is the least of its time that such a thread must run. With less, it is starved.
	computing = 0.3
)

// scene is what the threads did while the app's requests suffered.
type scene struct {
	snapshot *record.Snapshot
	threads  *record.Threads
	harm     harm
	// inQueue is set when the states are those of the moments with a queue, and not of the whole watch.
	inQueue bool
	states  record.ThreadStates
	active  float64 // requests in progress, on average
}

func sceneOf(s *record.Snapshot) scene {
	v := s.Vitals
	c := scene{snapshot: s, threads: v.Threads, harm: worstHarm(v, true), states: v.Threads.Mean}
	if c.harm.queues && v.Threads.QueuedMS >= minQueuedMS {
		c.inQueue, c.states = true, v.Threads.WhileQueued
	}
	if v.Waits != nil {
		c.active = v.Waits.ActiveMean
	}
	return c
}

func (c scene) statesOf(g record.ThreadGroup) record.ThreadStates {
	if c.inQueue {
		return g.WhileQueued
	}
	return g.Mean
}

// groupWithMost finds the group with the most threads in a state.
func (c scene) groupWithMost(count func(record.ThreadStates) float64) record.ThreadGroup {
	if len(c.threads.Groups) == 0 {
		return record.ThreadGroup{}
	}
	return slices.MaxFunc(c.threads.Groups, func(a, b record.ThreadGroup) int {
		return cmp.Compare(count(c.statesOf(a)), count(c.statesOf(b)))
	})
}

func (c scene) when() string {
	if c.inQueue {
		return "while requests queued"
	}
	return "in " + vitals.SampledFor(c.snapshot)
}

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
		return report.Result{Status: report.Unknown, Summary: "Cannot see what the app's threads do", Fix: advice.AccessFix(s)}
	}
	result := report.Result{
		Status:  report.OK,
		Summary: fmt.Sprintf("The app has %s; on average %s", human.Plural(t.Count, "thread"), statesInWords(t.Mean)),
		Figures: report.Figures{
			"threads": float64(t.Count), "running": t.Mean.Running, "waiting_for_cpu": t.Mean.WaitingForCPU,
			"in_disk": t.Mean.InDisk, "in_pipe_write": t.Mean.InPipeWrite,
		},
	}
	c := sceneOf(s)
	f := explain(c)
	switch {
	case f.cause != "":
		result.Status, result.Cause, result.Confidence = worse(report.Warning, c.harm.status()), f.cause, f.confidence
		result.Summary, result.Evidence, result.Fix = f.summary, []string{f.proof}, f.fix
	case t.WaitsHidden && c.harm.harmful():
		result.Status, result.Summary = report.Unknown, "Cannot see what the app's threads wait for"
		result.Fix = advice.AccessFix(s)
	}
	result.Evidence = append(result.Evidence, groupEvidence(t)...)
	return result
}

// explain takes the first explanation that fits. Threads that wait for each other come last, as
// they also pile up behind one that is held anywhere else.
func explain(c scene) finding {
	if f := blockedOutput(c); f.cause != "" || !c.harm.suffers() || blamesAPeer(c.snapshot.Vitals) {
		return f
	}
	for _, rule := range []func(scene) finding{blockedPipe, saturatedThread, blockedThread, fileLock, threadLock, parkedGoroutines} {
		if f := rule(c); f.cause != "" {
			return f
		}
	}
	return finding{}
}

func blockedOutput(c scene) finding {
	for _, g := range c.threads.Groups {
		slowReader := c.harm.suffers() && c.statesOf(g).InPipeWrite >= heldThread
		if !g.ToOutput || g.PipeStillMS < blockedPipeMS && !slowReader {
			continue
		}
		return finding{
			cause: report.CauseLogPipe, confidence: report.Likely,
			summary: "The app is blocked writing its output: whatever reads its log does not keep up",
			proof: fmt.Sprintf("Thread %s spent %s of its time in a write to a full pipe, for up to %s at once.",
				g.Name, human.Percent(min(g.Mean.InPipeWrite, 1)), human.Millis(g.PipeStillMS)),
			fix: "Look at what reads that pipe: a wrapper or log shipper in the pod, or the node's container runtime and its log disk. " +
				"Logging less, or through a buffer that drops when full, keeps requests moving.",
		}
	}
	return finding{}
}

// blockedPipe is for a pipe that could not be shown to be the app's output.
func blockedPipe(c scene) finding {
	g := c.groupWithMost(func(s record.ThreadStates) float64 { return s.InPipeWrite })
	if !c.harm.stuck() || g.PipeStillMS < max(blockedPipeMS, mostTime*c.snapshot.Vitals.WatchedMS) {
		return finding{}
	}
	return finding{
		cause: report.CauseLogPipe, confidence: report.Possible,
		summary: "The app is blocked writing to a pipe, such as that of its log, which nothing reads",
		proof:   fmt.Sprintf("Thread %s stayed in one write to a full pipe for %s.", g.Name, human.Millis(g.PipeStillMS)),
		fix:     "Find what should read that pipe: a log shipper, a wrapper or a child process. " + runtimeStep(c.snapshot),
	}
}

func saturatedThread(c scene) finding {
	g := c.groupWithMost(func(s record.ThreadStates) float64 { return s.Running })
	busiest, group := g.Busiest, c.statesOf(g)
	if c.inQueue {
		busiest = g.BusiestWhileQueued
	}
	f := finding{cause: report.CauseOneThread, confidence: report.Likely}
	othersRun := c.states.Running - busiest.Running
	runsInTurns := c.threads.Runtime == record.RuntimePython || c.threads.Runtime == record.RuntimeRuby
	switch {
	case !c.harm.harmful():
		return finding{}
	case busiest.Running+busiest.WaitingForCPU >= saturated && computes(c.snapshot.Vitals, g, busiest) && othersRun < busiest.Running*saturated:
		f.summary = fmt.Sprintf("One thread, %s, is busy all the time while requests wait", g.Name)
		f.proof = fmt.Sprintf("It ran or was ready to run for %s of the time %s. More CPUs cannot help one thread.",
			human.Percent(min(busiest.Running+busiest.WaitingForCPU, 1)), c.when())
		f.fix = "Move long computations off that thread, or run more processes or replicas. " + runtimeStep(c.snapshot)
	case runsInTurns && group.Running >= saturated && group.Running < 2*saturated && g.Threads > 2*g.Processes && g.Processes <= 2:
		f.summary = fmt.Sprintf("The threads of %s can only run one at a time, and together they fill one CPU", g.Name)
		f.proof = fmt.Sprintf("On average %s of its %d threads ran %s. The interpreter's global lock lets no more run.", family.Number(group.Running), g.Threads, c.when())
		f.fix = "Run more processes or replicas: more threads or CPUs cannot help one interpreter."
	default:
		return finding{}
	}
	return f
}

// blockedThread finds an event loop that makes a blocking call: one thread sleeps while requests queue.
func blockedThread(c scene) finding {
	blocked := func(s record.ThreadStates) float64 { return s.Sleeping + s.OnChild }
	g := c.groupWithMost(blocked)
	during, overall := blocked(g.WhileQueued), blocked(g.Mean)
	justThen := during-overall >= 1-saturated
	// A lone thread that has taken up several requests at once is an event loop, and no plain worker.
	holdsSeveral := g.Threads == 1 && c.threads.Count < int(c.active) && c.active >= minConvoy
	if !c.inQueue || during < saturated || during > 2-saturated || !justThen && !holdsSeveral {
		return finding{}
	}
	return finding{
		cause: report.CauseOneThread, confidence: report.Likely,
		summary: fmt.Sprintf("One thread, %s, blocks while requests wait for it", g.Name),
		proof: fmt.Sprintf("It slept or waited for a child process for %s of the time while requests queued, and for %s of the whole watch.",
			human.Percent(min(during, 1)), human.Percent(overall)),
		fix: "Move blocking calls off that thread. " + runtimeStep(c.snapshot),
	}
}

// working is the threads that are seen to do something other than wait for a peer or for each other.
func working(s record.ThreadStates) float64 {
	return s.Running + s.WaitingForCPU + s.InDisk + s.InPipeWrite + s.Sleeping
}

func statesInWords(s record.ThreadStates) string {
	const noticeable = 0.05
	states := []struct {
		count float64
		words string
	}{
		{s.WaitingForCPU, "wait for a CPU"}, {s.InDisk, "wait for a disk"}, {s.InPipeWrite, "write to a full pipe"},
		{s.OnFileLock, "wait for a file lock"}, {s.OnChild, "wait for a child process"}, {s.OnSocket, "wait on sockets"},
		{s.Sleeping, "sleep"}, {s.InFutex, "wait for a lock or for work"},
	}
	parts := []string{fmt.Sprintf("%.2f run", s.Running)}
	for _, state := range states {
		if state.count >= noticeable {
			parts = append(parts, family.Number(state.count)+" "+state.words)
		}
	}
	return strings.Join(parts, ", ")
}

func groupEvidence(t *record.Threads) []string {
	const maxGroups = 3
	var lines []string
	for _, g := range t.Groups[:min(len(t.Groups), maxGroups)] {
		lines = append(lines, fmt.Sprintf("Of %s named %s, %s.", human.Plural(g.Threads, "thread"), g.Name, statesInWords(g.Mean)))
	}
	if t.Followed < t.Count {
		lines = append(lines, fmt.Sprintf("There are so many threads that only %s of %s were sampled. The figures are scaled up.",
			human.Count(t.Followed), human.Count(t.Count)))
	}
	return lines
}

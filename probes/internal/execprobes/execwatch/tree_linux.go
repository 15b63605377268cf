package execwatch

import (
	"path"
	"slices"
	"time"

	"podtriage/internal/proctext"
	"podtriage/probes/internal/kernel/pauses"
)

const (
	// maxMembers bounds the processes followed in one run. The CPU time of the others still
	// counts once their parent has reaped them.
	maxMembers = 64
	// maxCommands bounds the chain of execs that is kept: env, sh, timeout, the tool.
	maxCommands = 4
	// maxGuess caps what is added to a run's time for the part before its first sample or after its last.
	maxGuess = quietInterval / 2
)

// member is a living process of a run.
type member struct {
	process
	cpu time.Duration
}

// tree follows a run while it lasts.
type tree struct {
	Run
	members []member // the entering process first; parents before their children
	// begun is when the command replaced the runtime's setup; started says whether it has.
	begun   time.Duration
	started bool
	// wantCommand is set from an exec until the new command line has been read.
	wantCommand bool
	lastLook    time.Duration
	exitedCPU   time.Duration
}

// newTree takes a process that was born at the given time and first seen now.
func newTree(root process, born, now time.Duration) *tree {
	t := &tree{Run: Run{Start: born, End: now, Running: true}, members: []member{{process: root}}, lastLook: now}
	if !root.forked {
		t.started, t.begun = true, born
		t.Paused = pauses.In(now-born, pauses.Scheduling)
	}
	return t
}

func (t *tree) pid() int { return t.members[0].PID }

func (t *tree) find(pid int) int {
	return slices.IndexFunc(t.members, func(m member) bool { return m.PID == pid })
}

// adopt adds p to the run if it is a child of one of its processes, and reports whether it is.
func (t *tree) adopt(p process) bool {
	if t.find(p.Parent) < 0 {
		return false
	}
	if len(t.members) < maxMembers {
		t.members = append(t.members, member{process: p})
	}
	return true
}

// look samples the run, and ends it if the entering process has exited.
func (t *tree) look(r *reader, now time.Duration) {
	root, err := r.process(t.pid())
	switch {
	case isGone(err), err == nil && root.Started != t.members[0].Started:
		t.lookAtChildren(r)
		t.finish(now)
	case err == nil:
		t.see(r, root, now)
	}
}

func (t *tree) see(r *reader, root process, now time.Duration) {
	if !root.forked {
		t.seeCommand(r, root, now)
	}
	t.members[0] = member{root, max(t.members[0].cpu, cpuTime(root))}
	if !t.started {
		t.SetupCPU = t.members[0].cpu
	}
	if root.Terminal != 0 && root.Session == root.PID && t.Origin == PossibleProbe {
		t.Origin = Terminal
	}
	t.lookAtChildren(r)
	if root.Zombie() {
		t.finish(now)
		return
	}
	if t.started && t.lastLook >= t.begun {
		t.Paused += pauses.In(now-t.lastLook, pauses.Scheduling)
	}
	t.lastLook = now
	t.lastUntil(now)
}

func (t *tree) seeCommand(r *reader, root process, now time.Duration) {
	if !t.started {
		t.started, t.begun = true, now-min((now-t.lastLook)/2, maxGuess)
	}
	renamed := !slices.Contains(t.Names, root.Name) && len(t.Names) < maxCommands
	if renamed {
		t.Names = append(slices.Clip(t.Names), root.Name)
		t.wantCommand = true
	}
	if !t.wantCommand {
		return
	}
	argv := r.command(root.PID)
	if argv == nil {
		return // in the middle of execve, or of exit
	}
	t.wantCommand = false
	if !hasCommand(t.Commands, argv) {
		t.Commands = append(slices.Clip(t.Commands), argv)
	}
	t.noteShell(path.Base(argv[0])) // for a script, the process's name is the script's, and argv[0] is the interpreter
}

func (t *tree) noteShell(name string) {
	if t.Shell == "" && proctext.IsShell(name) {
		t.Shell = name
	}
}

// lookAtChildren samples the children, and updates the run's CPU and memory.
func (t *tree) lookAtChildren(r *reader) {
	living := t.members[:1]
	for _, m := range t.members[1:] {
		p, err := r.process(m.PID)
		if isGone(err) || err == nil && p.Started != m.Started {
			t.exitedCPU += m.cpu
			continue
		}
		if err == nil {
			m = member{p, max(m.cpu, cpuTime(p))}
		}
		living = append(living, m)
	}
	t.members = living
	if t.started {
		t.addUp()
	}
}

// addUp totals the run's CPU and memory. For children that have exited it takes the larger of two lower bounds: our own
// samples, which miss short-lived ones, and their parents' cutime and cstime, which are coarse. A child is read after
// its parent, so it is never counted twice.
func (t *tree) addUp() {
	var own, reaped time.Duration
	var resident int64
	for _, m := range t.members {
		own, reaped = own+m.cpu, reaped+m.ChildrenCPU
		resident += m.RSSBytes
		if parent := t.find(m.Parent); m.forked && parent >= 0 {
			resident -= min(m.RSSBytes, t.members[parent].RSSBytes) // shared until written to
		}
		t.noteShell(m.Name)
	}
	t.CPU = max(t.CPU, own+max(reaped, t.exitedCPU)-t.SetupCPU)
	t.PeakBytes = max(t.PeakBytes, resident)
}

func (t *tree) lastUntil(end time.Duration) {
	t.End = end
	if t.started {
		t.Wall = max(end-t.begun, 0)
	}
}

func (t *tree) finish(now time.Duration) {
	t.Running = false
	t.lastUntil(t.lastLook + min((now-t.lastLook)/2, maxGuess))
	// A command that ran wholly between two samples took at least its CPU time.
	t.Wall = max(t.Wall, min(t.CPU, now-t.lastLook))
	t.Paused = min(t.Paused, t.Wall)
	for _, m := range t.members[1:] {
		if !m.Zombie() {
			t.LeftBehind++
		}
	}
}

// interval is the time until the run's next sample. It starts short, as the command may live for only a millisecond,
// and grows with the run's age.
func (t *tree) interval(now time.Duration) time.Duration {
	const setupLooks, commandLooks = 150, 10 // the interval is the age divided by these
	if !t.started {
		return max((now-t.Start)/setupLooks, fastInterval)
	}
	return max((now-t.begun)/commandLooks, fastInterval)
}

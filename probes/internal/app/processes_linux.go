package app

import (
	"cmp"
	"context"
	"math"
	"os"
	"slices"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/app/threads"
	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// maxFamily is how many of the app's processes have their files and threads read, the eldest
// first. It covers a server with a worker for each core.
const maxFamily = 256

// processTracker follows the app's processes: their time in the run queue, their files, and zombies.
type processTracker struct {
	proc    procfs.FS
	pid     int
	started time.Duration // tells the app from a later process with its ID
	inPod   bool          // every process in sight is the pod's, unless we see the node's
	named   bool          // by --pid
	exited  bool
	err     error

	family      []procfs.Stat // the container's first process, then its living descendants
	first, last *processReading
	threads     *threads.Sampler
	postgres    postgresSessions
	firstFiles  map[int]int
	files       *record.FileVitals

	tasks     int64 // the family's threads and zombies
	processes int
	zombies   map[int]*zombie
	summary   record.ZombieVitals
}

type processReading struct {
	at        time.Time
	used, own time.Duration
}

type zombie struct {
	name, parentName string
	parent           int
	started          time.Duration
	seen             time.Time
	old              bool // it was there at the start
	settled          bool // it outlasted settleTime
}

func newProcessTracker(in *run.Inputs) *processTracker {
	return &processTracker{
		proc: procfs.Default, pid: in.App.PID, inPod: in.Place.InPod || in.Options.PID == 0,
		named: in.Options.PID != 0, threads: threads.New(in.App.PID), firstFiles: map[int]int{},
	}
}

func (t *processTracker) read(context.Context) {
	if t.exited {
		return
	}
	// Only the app's own absence means that it exited; any other error leaves us not knowing.
	app, err := t.proc.Process(t.pid).Stat()
	replaced := t.first != nil && app.Started != t.started
	t.exited = os.IsNotExist(err) || err == nil && (app.Zombie() || replaced)
	if t.exited {
		return
	}
	stats, listErr := t.proc.Stats()
	t.err = cmp.Or(err, listErr)
	if t.err != nil {
		return
	}
	t.started = app.Started
	var family []procfs.Stat
	if t.inPod && !slices.ContainsFunc(stats, procfs.Default.IsNodeProcess) {
		root := app // a process that the user named stands alone
		if !t.named {
			root = t.proc.ContainerRoot(app, stats)
		}
		family = procfs.FamilyOf(root, stats)
		t.findZombies(stats) // orphans go to process 1, which need not be the app
	} else {
		family = procfs.FamilyOf(app, stats)
		t.findZombies(family)
	}
	reading := &processReading{at: time.Now(), own: owncpu.Used()}
	t.tasks = 0
	for _, stat := range family {
		t.tasks += int64(max(stat.Threads, 1))
		reading.used += stat.CPU + stat.ChildrenCPU
	}
	family = slices.DeleteFunc(family, procfs.Stat.Zombie)
	t.family = slices.Clone(family[:min(len(family), maxFamily)])
	t.followThreads()
	t.postgres.read(t.proc, family)
	t.readFiles()
	t.first, t.last = cmp.Or(t.first, reading), reading
}

func (t *processTracker) followThreads() {
	pids := make([]int, len(t.family))
	for i, stat := range t.family {
		pids[i] = stat.PID
	}
	t.threads.Follow(pids)
}

func (t *processTracker) readFiles() {
	var nearest *record.FileVitals
	for _, stat := range t.family {
		process := t.proc.Process(stat.PID)
		open, exact, countErr := process.OpenFileCount()
		limit, hard, limitErr := process.Limits(procfs.OpenFiles)
		if countErr != nil || limitErr != nil {
			continue
		}
		if t.first == nil {
			t.firstFiles[stat.PID] = open
		}
		files := &record.FileVitals{
			PID: stat.PID, Name: safetext.Escape(stat.Name), Open: open, Limit: int64(min(limit, math.MaxInt64)), AtMost: !exact,
		}
		files.HardLimit = int64(min(hard, math.MaxInt64))
		if before, ok := t.firstFiles[stat.PID]; ok && exact {
			files.Growth = open - before
		}
		if nearest == nil || shareOfLimit(files) > shareOfLimit(nearest) {
			nearest = files
		}
	}
	t.files = nearest
}

func shareOfLimit(f *record.FileVitals) float64 { return float64(f.Open) / float64(max(f.Limit, 1)) }

func (t *processTracker) findZombies(stats []procfs.Stat) {
	names := make(map[int]string, len(stats))
	for _, stat := range stats {
		names[stat.PID] = stat.Name
	}
	zombies := map[int]*zombie{}
	for _, stat := range stats {
		// The runtime reaps what it started from outside, such as the runs of an exec probe.
		if !stat.Zombie() || stat.Parent == os.Getpid() || stat.Parent == 0 {
			continue
		}
		z := t.zombies[stat.PID]
		if z == nil || z.started != stat.Started {
			z = &zombie{name: stat.Name, started: stat.Started, seen: time.Now(), old: t.first == nil}
		}
		z.parent, z.parentName = stat.Parent, names[stat.Parent]
		zombies[stat.PID] = z
	}
	t.zombies, t.processes = zombies, len(stats)
	t.sumZombies()
}

// confirmZombies looks once more at each zombie: any process is one for a moment as it exits.
func (t *processTracker) confirmZombies(context.Context) {
	changed := false
	for pid, z := range t.zombies {
		if z.settled || time.Since(z.seen) < settleTime {
			continue
		}
		stat, err := t.proc.Process(pid).Stat()
		z.settled = err == nil && stat.Zombie() && stat.Started == z.started
		if !z.settled {
			delete(t.zombies, pid)
		}
		changed = true
	}
	if changed {
		t.sumZombies()
	}
}

func (t *processTracker) hasFreshZombies() bool { return len(t.zombies) > t.summary.Count }

func (t *processTracker) sumZombies() {
	type kind struct {
		parent int
		name   string
	}
	t.summary = record.ZombieVitals{Processes: t.processes}
	counts, most := map[kind]int{}, 0
	for _, z := range t.zombies {
		if !z.settled {
			continue
		}
		t.summary.Count++
		if !z.old {
			t.summary.New++
		}
		k := kind{z.parent, z.name}
		counts[k]++
		if counts[k] > most {
			most = counts[k]
			t.summary.ParentPID = z.parent
			t.summary.ParentName = z.parentName
			t.summary.Name = z.name
		}
	}
	t.summary.ParentName = safetext.Escape(t.summary.ParentName)
	t.summary.Name = safetext.Escape(t.summary.Name)
}

func (t *processTracker) record(v *record.Vitals) {
	v.Exited = t.exited
	if t.err != nil {
		v.ProcessError = safetext.Escape(t.err.Error())
		return
	}
	if t.last == nil {
		return
	}
	zombies := t.summary
	v.Zombies, v.Files = &zombies, t.files
	v.Threads = t.threads.Record()
	v.Database = t.postgres.record()
	if t.last == t.first {
		return
	}
	wall, used := t.last.at.Sub(t.first.at), t.last.used-t.first.used
	scheduled, known := t.threads.Schedule()
	v.CPU = &record.CPUVitals{UsedCores: coresOf(max(used, scheduled.Ran), wall), OwnCores: coresOf(t.last.own-t.first.own, wall)}
	// The wait of threads that came and went between two readings is lost. If they did most of the
	// work, the wait of the others says nothing.
	const rounding = 5 * procfs.Tick
	if known && used <= 2*scheduled.Ran+rounding {
		v.CPU.RunQueueMS = new(run.Millis(scheduled.Waited))
	}
}

package probes

import (
	"cmp"
	"context"
	"math"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/procfs"
)

const (
	// maxFamily is how many of the app's processes have their files and threads read, the eldest
	// first. It covers a server with a worker for each core.
	maxFamily = 256
	// maxThreads covers a large JVM.
	maxThreads = 2048
)

// processWatch follows the app's processes: their time in the run queue, their files, and zombies.
type processWatch struct {
	proc    procfs.FS
	pid     int
	started time.Duration // tells the app from a later process with its ID
	inPod   bool          // every process in sight is the pod's, unless we see the node's
	exited  bool
	err     error

	family      []procfs.Stat // the app, then its living descendants
	first, last *processReading
	threads     map[int]procfs.Schedule
	scheduled   procfs.Schedule // summed over the threads, since the first reading
	firstFiles  map[int]int
	files       *FileVitals

	processes int
	zombies   map[int]*zombie
	summary   ZombieVitals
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
	settled          bool // it outlasted vitalsSettle
}

func newProcessWatch(in *inputs) *processWatch {
	return &processWatch{
		proc: procfs.Default, pid: in.app.PID, inPod: in.place.InPod || in.options.PID == 0,
		firstFiles: map[int]int{},
	}
}

func (w *processWatch) read(context.Context) {
	if w.exited {
		return
	}
	// Only the app's own absence means that it exited; any other error leaves us not knowing.
	app, err := w.proc.Process(w.pid).Stat()
	if w.exited = os.IsNotExist(err) || err == nil && (app.Zombie() || w.first != nil && app.Started != w.started); w.exited {
		return
	}
	stats, listErr := w.proc.Stats()
	if w.err = cmp.Or(err, listErr); w.err != nil {
		return
	}
	w.started = app.Started
	family := familyOf(app, stats)
	if w.inPod && !slices.ContainsFunc(stats, isNodeProcess) {
		w.findZombies(stats) // orphans go to process 1, which need not be the app
	} else {
		w.findZombies(family)
	}
	reading := &processReading{at: time.Now(), own: cpuClock(unix.CLOCK_PROCESS_CPUTIME_ID)}
	for _, stat := range family {
		reading.used += stat.CPU + stat.ChildrenCPU
	}
	family = slices.DeleteFunc(family, procfs.Stat.Zombie)
	w.family = slices.Clone(family[:min(len(family), maxFamily)])
	w.readThreads()
	w.readFiles()
	w.first, w.last = cmp.Or(w.first, reading), reading
}

// familyOf gives a process and its descendants, level by level, without us and ours.
func familyOf(root procfs.Stat, stats []procfs.Stat) []procfs.Stat {
	children := map[int][]int{}
	for i, stat := range stats {
		if stat.PID != os.Getpid() && stat.PID != root.PID {
			children[stat.Parent] = append(children[stat.Parent], i)
		}
	}
	family := []procfs.Stat{root}
	for i := 0; i < len(family); i++ {
		for _, child := range children[family[i].PID] {
			family = append(family, stats[child])
		}
	}
	return family
}

func (w *processWatch) readThreads() {
	// If the last list was cut, a thread that is not on it may be old, and its past is not ours to count.
	unlistedAreNew := w.threads != nil && len(w.threads) < maxThreads && len(w.family) < maxFamily
	threads := make(map[int]procfs.Schedule, len(w.threads))
	for _, stat := range w.family {
		if len(threads) >= maxThreads {
			break
		}
		_ = w.proc.Process(stat.PID).EachThread(func(id int, now procfs.Schedule) bool { // it may have exited
			before, listed := w.threads[id]
			if listed || unlistedAreNew {
				w.scheduled.Ran += max(now.Ran-before.Ran, 0)
				w.scheduled.Waited += max(now.Waited-before.Waited, 0)
			}
			threads[id] = now
			return len(threads) < maxThreads
		})
	}
	w.threads = threads
}

func (w *processWatch) readFiles() {
	var nearest *FileVitals
	for _, stat := range w.family {
		process := w.proc.Process(stat.PID)
		open, exact, countErr := process.OpenFileCount()
		limit, hard, limitErr := process.Limits(procfs.OpenFiles)
		if countErr != nil || limitErr != nil {
			continue
		}
		if w.first == nil {
			w.firstFiles[stat.PID] = open
		}
		files := &FileVitals{PID: stat.PID, Name: safetext.Escape(stat.Name), Open: open, Limit: int64(min(limit, math.MaxInt64)), AtMost: !exact}
		files.HardLimit = int64(min(hard, math.MaxInt64))
		if before, ok := w.firstFiles[stat.PID]; ok && exact {
			files.Growth = open - before
		}
		if nearest == nil || shareOfLimit(files) > shareOfLimit(nearest) {
			nearest = files
		}
	}
	w.files = nearest
}

func shareOfLimit(f *FileVitals) float64 { return float64(f.Open) / float64(max(f.Limit, 1)) }

func (w *processWatch) findZombies(stats []procfs.Stat) {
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
		z := w.zombies[stat.PID]
		if z == nil || z.started != stat.Started {
			z = &zombie{name: stat.Name, started: stat.Started, seen: time.Now(), old: w.first == nil}
		}
		z.parent, z.parentName = stat.Parent, names[stat.Parent]
		zombies[stat.PID] = z
	}
	w.zombies, w.processes = zombies, len(stats)
	w.sumZombies()
}

// confirmZombies looks once more at each zombie: any process is one for a moment as it exits.
func (w *processWatch) confirmZombies(context.Context) {
	changed := false
	for pid, z := range w.zombies {
		if z.settled || time.Since(z.seen) < vitalsSettle {
			continue
		}
		stat, err := w.proc.Process(pid).Stat()
		if z.settled = err == nil && stat.Zombie() && stat.Started == z.started; !z.settled {
			delete(w.zombies, pid)
		}
		changed = true
	}
	if changed {
		w.sumZombies()
	}
}

func (w *processWatch) hasFreshZombies() bool { return len(w.zombies) > w.summary.Count }

func (w *processWatch) sumZombies() {
	type kind struct {
		parent int
		name   string
	}
	w.summary = ZombieVitals{Processes: w.processes}
	counts, most := map[kind]int{}, 0
	for _, z := range w.zombies {
		if !z.settled {
			continue
		}
		w.summary.Count++
		if !z.old {
			w.summary.New++
		}
		k := kind{z.parent, z.name}
		if counts[k]++; counts[k] > most {
			most = counts[k]
			w.summary.ParentPID, w.summary.ParentName, w.summary.Name = z.parent, z.parentName, z.name
		}
	}
	w.summary.ParentName, w.summary.Name = safetext.Escape(w.summary.ParentName), safetext.Escape(w.summary.Name)
}

func (w *processWatch) record(v *Vitals) {
	v.Exited = w.exited
	if w.err != nil {
		v.ProcessError = safetext.Escape(w.err.Error())
		return
	}
	if w.last == nil {
		return
	}
	zombies := w.summary
	v.Zombies, v.Files = &zombies, w.files
	if w.last == w.first {
		return
	}
	wall, used := w.last.at.Sub(w.first.at), w.last.used-w.first.used
	v.CPU = &CPUVitals{UsedCores: coresOf(max(used, w.scheduled.Ran), wall), OwnCores: coresOf(w.last.own-w.first.own, wall)}
	// The wait of threads that came and went between two readings is lost. If they did most of the
	// work, the wait of the others says nothing.
	const rounding = 5 * procfs.Tick
	if len(w.threads) > 0 && used <= 2*w.scheduled.Ran+rounding {
		v.CPU.RunQueueMS = new(millis(w.scheduled.Waited))
	}
}

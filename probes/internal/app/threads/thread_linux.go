package threads

import (
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/procfs"
)

const (
	// stillAfter is how long a thread must not have run to count as still.
	stillAfter = time.Second
	// nameTTL is how long a name is trusted. Runtimes name a thread after its start.
	nameTTL = time.Second
	// youngFor is above the time between two lists of processes. A thread that is older when we find it
	// was passed over before, and its past is not ours to count.
	youngFor = 3 * time.Second
	// maxUnnamedSleeps is how often a sleep without a name is looked at again. Since Linux 6.12 a thread
	// stays on the run queue for a while after it falls asleep, and has none until then.
	maxUnnamedSleeps = 3
)

// thread is one that is followed.
type thread struct {
	procfs.Thread
	process *process
	group   *group // nil until its first poll
	name    string
	dropped bool

	schedule      procfs.Schedule
	runs          int64
	state         state
	unnamedSleeps int // looks in a row that showed a sleep without a name
	// unassigned is off-CPU time that has no state yet, until the thread is seen asleep. It is negative when a wait for a
	// CPU, which the kernel counts only at its end, was taken for sleep.
	unassigned time.Duration

	polled moment
	// These are times of the watch.
	due, namedAt, stillSince time.Duration
	busyUntil                time.Duration
	active                   bool // it ran or started during the watch
	load, queuedLoad         load
	slept                    float64 // seconds in the state sleeping
}

// load is one thread's time on a CPU and waiting for one, in seconds.
type load struct{ ran, waited float64 }

// wasRead reports whether the thread's name and state are known.
func (t *thread) wasRead() bool { return t.group != nil }

// adopt starts to follow a thread, unless it has ended. Of one that was there at the first sample it reads only
// schedstat, so that thousands are cheap to take on, and a later poll still gets all their CPU time since.
func (s *Sampler) adopt(p *process, id int) {
	t := &thread{Thread: procfs.Thread{Process: p.Process, ID: id}, process: p, polled: s.now, stillSince: s.now.at}
	t.state = running // so that the first poll looks at it
	age := youngFor
	if s.samples > 0 {
		stat, err := s.readStat(t)
		if err != nil {
			s.reader.Release(&t.Thread)
			return
		}
		if born := stat.Started + procfs.Tick - s.began; born > 0 { // the start is rounded down
			t.active = true
			age = max(s.now.at-born, 0)
		}
	}
	if age < youngFor {
		t.polled.at -= age
		if s.queued {
			t.polled.queued -= min(age, s.now.queued)
		}
	} else {
		t.schedule, t.runs, _ = s.readSchedule(t) // if it has ended, the poll finds that
	}
	s.followed[id] = t
	s.pollQueue.add(t)
}

func (s *Sampler) drop(t *thread) {
	s.reader.Release(&t.Thread)
	delete(s.followed, t.ID)
	t.dropped = true
}

// poll accounts for the thread's time since its last poll, and reports whether it lives. All of that
// time goes to what is seen now: to keep the old state until a change is seen would miss most of the
// short waits of threads that are seldom read.
func (s *Sampler) poll(t *thread) bool {
	schedule, runs, err := s.readSchedule(t)
	if err != nil {
		return false
	}
	moved := schedule != t.schedule || runs != t.runs
	if moved {
		t.active = true
		t.Busy = true
		t.stillSince = s.now.at
	}
	unsettled := t.state == running || t.unnamedSleeps > 0 && t.unnamedSleeps < maxUnnamedSleeps
	before := t.state
	firstPoll := !t.wasRead()
	if (moved || unsettled || s.nameIsOld(t) || !s.accounted) && !s.readState(t) {
		return false
	}
	// Without schedstat a short run may move no counter, and only the new state shows it.
	t.active = t.active || !s.accounted && !firstPoll && t.state != before
	used := procfs.Schedule{Ran: max(schedule.Ran-t.schedule.Ran, 0), Waited: max(schedule.Waited-t.schedule.Waited, 0)}
	s.account(t, used)
	s.scheduleNextPoll(t, used)
	t.schedule = schedule
	t.runs = runs
	t.polled = s.now
	if t.state == inPipeWrite {
		s.notePipeWrite(t)
	}
	if firstPoll && !t.active && (t.state == idle || t.state == inFutex) {
		s.typicalIdle = t
	}
	return true
}

// nameIsOld reports whether the thread may have named itself since its name was read.
func (s *Sampler) nameIsOld(t *thread) bool {
	ranSince := t.active && t.stillSince >= t.namedAt
	return ranSince && s.now.at-t.namedAt >= nameTTL
}

func (s *Sampler) readSchedule(t *thread) (procfs.Schedule, int64, error) {
	if s.accounted {
		return s.reader.Schedule(&t.Thread)
	}
	stat, err := s.reader.Stat(&t.Thread)
	return procfs.Schedule{Ran: stat.CPU}, 0, err
}

func (s *Sampler) readStat(t *thread) (procfs.ThreadStat, error) {
	stat, err := s.reader.Stat(&t.Thread)
	if err != nil {
		return stat, err
	}
	t.namedAt = s.now.at
	if t.group == nil || t.name != string(stat.Name) {
		t.name = string(stat.Name)
		t.group = s.groupOf(t.name)
	}
	return stat, nil
}

// readState finds the thread's state, and reports whether it lives. Most sleeps need no stat, the costliest file.
func (s *Sampler) readState(t *thread) bool {
	function := s.reader.WaitChannel(&t.Thread)
	named := len(function) > 0
	seen, known := sleepIn(function)
	if string(function) == eitherEndOfPipe && s.writes(t) {
		seen = inPipeWrite
	}
	t.process.showsWaits = t.process.showsWaits || named
	unnamedSleeps := 0
	if !known || !t.wasRead() || s.nameIsOld(t) {
		stat, err := s.readStat(t)
		switch {
		case err != nil:
			return false
		case known:
		case stat.State == 'R':
			seen = running
		case stat.State == 'D':
			seen = inDisk
		case stat.State == 'S' && !named:
			unnamedSleeps = t.unnamedSleeps + 1
			t.process.unnamedSleeps++
		}
	}
	t.unnamedSleeps = unnamedSleeps
	if unnamedSleeps > 0 && unnamedSleeps < maxUnnamedSleeps && t.process.showsWaits {
		seen = running // it is only just falling asleep
	}
	if seen != t.state && !s.accounted {
		t.stillSince = s.now.at
	}
	t.state = seen
	return true
}

func (s *Sampler) writes(t *thread) bool {
	_, writes := s.writesTo(t)
	return writes
}

// writesTo gives the file descriptor of a thread that sleeps in a write. Yama hides that.
func (s *Sampler) writesTo(t *thread) (fd int, writes bool) {
	call, err := s.reader.Call(&t.Thread)
	return int(call.Arguments[0]), err == nil && !call.Running && (call.Number == unix.SYS_WRITE || call.Number == unix.SYS_WRITEV)
}

func (s *Sampler) account(t *thread, used procfs.Schedule) {
	var interval spent
	interval[running] = used.Ran.Seconds()
	interval[waitingForCPU] = used.Waited.Seconds()
	t.unassigned += s.now.at - t.polled.at - used.Ran - used.Waited
	rest := t.state
	if rest == running && !s.accounted {
		rest = waitingForCPU
	}
	if rest != running && t.unassigned > 0 {
		interval[rest] += t.unassigned.Seconds()
		t.unassigned = 0
	}

	added := tallyOf(interval, s.now.queuedSince(t.polled))
	s.spans.add(t.polled.at, s.now.at, &interval)
	t.slept += interval[sleeping]
	t.load.add(&added.all)
	t.queuedLoad.add(&added.queued)
	t.group.noteLoad(t.load, t.queuedLoad)

	t.group.add(&added)
	s.latest.add(&added)
	t.process.polledCPU += used.Ran
	s.scheduled.Ran += used.Ran
	s.scheduled.Waited += used.Waited
}

func (l *load) add(s *spent) {
	l.ran += s[running]
	l.waited += s[waitingForCPU]
}

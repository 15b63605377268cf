package threads

import (
	"time"

	"podtriage/probes/internal/kernel/procfs"
)

const (
	// countEvery is how soon a new thread is found in a process whose threads seldom change.
	countEvery = 250 * time.Millisecond
	// churnPeriod is how long after a change they are counted at every sample, for servers with a thread for each request.
	churnPeriod = 2 * time.Second
	// restPerListed spaces the lists of a process with thousands of threads. Each takes about 1 µs a thread.
	restPerListed = 200 * time.Microsecond
)

// process is one whose threads are listed.
type process struct {
	procfs.Process
	ids              []int
	stale            bool // one of ids has ended
	due, churnsUntil time.Duration
	// polledCPU is the CPU time that polls of its threads have found since its own CPU clock read clock.
	clock, polledCPU time.Duration
	// showsWaits is set once the kernel has named the function (wchan) that one of its threads sleeps in. unnamedSleeps
	// counts the times that it named none.
	showsWaits    bool
	unnamedSleeps int
}

func (p *process) hidesWaits() bool { return !p.showsWaits && p.unnamedSleeps > 0 }

// Follow sets the processes whose threads are sampled.
func (s *Sampler) Follow(pids []int) {
	left := make(map[int]*process, len(s.processes))
	for _, p := range s.processes {
		left[p.PID] = p
	}
	s.processes = s.processes[:0]
	for _, pid := range pids {
		p := left[pid]
		if p == nil {
			p = &process{Process: s.proc.Process(pid)}
		}
		delete(left, pid)
		s.processes = append(s.processes, p)
	}
	for _, t := range s.followed {
		if left[t.process.PID] != nil {
			s.drop(t)
		}
	}
	if s.samples == 0 {
		s.runtime = runtimeOfContainer(s.proc, s.app, pids)
	}
}

// findThreads starts to follow the threads that are new.
func (s *Sampler) findThreads() {
	count := 0
	for _, p := range s.processes {
		due := p.due <= s.now.at
		if due && p.list(s.now.at) {
			for _, id := range p.ids {
				if s.followed[id] == nil {
					s.adopt(p, id)
				}
			}
		}
		if due && len(s.followed) > firstReads {
			s.checkClock(p)
		}
		count += len(p.ids)
	}
	if len(s.followed) > 0 {
		s.mostThreads = max(s.mostThreads, count)
	}
}

// list lists the threads again if their number has changed or one has ended, and reports whether it did.
func (p *process) list(now time.Duration) bool {
	count, _ := p.ThreadCount() // none, if it has exited
	if count == len(p.ids) && !p.stale {
		if now >= p.churnsUntil {
			p.due = now + countEvery
		}
		return false
	}
	p.ids, _ = p.AppendThreadIDs(p.ids[:0])
	p.stale = false
	p.churnsUntil = now + churnPeriod
	p.due = now + time.Duration(len(p.ids))*restPerListed
	return true
}

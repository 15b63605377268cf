package threads

import (
	"math/bits"
	"slices"
	"time"

	"podtriage/probes/internal/kernel/procfs"
)

const (
	// maxFollowed covers a large JVM. Of more threads an even subset is followed, whose size gives
	// a state's share to within about 3 points.
	maxFollowed, subsetSize = 1024, 320
	// maxSingles bounds the threads that are followed beside the subset: the busy ones, and the app's
	// eldest, among which are its event loop and its collector.
	maxSingles, eldest = 160, 32
	// scoutsPerSample is how many of the other threads each sample tries for a busy one.
	scoutsPerSample = 64
	// countEvery is how soon a new thread is found in a process whose threads seldom change.
	countEvery = 250 * time.Millisecond
	// restPerListed spaces the lists of a process with thousands of threads. Each takes about 1 µs a thread.
	restPerListed = 200 * time.Microsecond
)

// process is one whose threads are listed.
type process struct {
	procfs.Process
	ids   []int
	stale bool // one of ids has ended
	due   time.Duration
	// showsWaits is set once the kernel has named a sleep of it, and blanks counts those it did not name.
	showsWaits bool
	blanks     int
}

func (p *process) hidesWaits() bool { return !p.showsWaits && p.blanks > 0 }

// subset chooses the threads to follow when there are too many.
type subset struct {
	stride  int     // one thread in so many is in it
	weight  float64 // how many threads each stands for
	singles int
	scouted int // the place of the last scout among all threads
}

// has spreads IDs by the golden ratio, so that threads which were started in a pattern are still chosen evenly.
func (u *subset) has(id int) bool {
	part, _ := bits.Mul32(uint32(id)*0x9e3779b9, uint32(u.stride))
	return part == 0
}

func (u *subset) setSingle(t *thread, single bool) {
	switch {
	case single && !t.single && u.stride > 1 && u.singles < maxSingles:
		t.single = true
		u.singles++
	case !single && t.single:
		t.single = false
		u.singles--
	}
}

func (u *subset) weightOf(t *thread) float64 {
	if t.single {
		return 1
	}
	return u.weight
}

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

func (s *Sampler) findThreads() {
	count := 0
	var changed []*process
	for _, p := range s.processes {
		if p.due <= s.now.at && p.list(s.now.at) {
			changed = append(changed, p)
		}
		count += len(p.ids)
	}
	stride := 1
	if count > maxFollowed {
		stride = count / subsetSize
	}
	if stride != s.subset.stride {
		s.subset.stride = stride
		changed = s.processes
	}
	for _, p := range changed {
		s.choose(p)
	}
	s.subset.weight = 1
	if stride > 1 {
		s.scout(count)
		s.dropRested()
		s.subset.weight = float64(count-s.subset.singles) / float64(max(len(s.followed)-s.subset.singles, 1))
	}
	if count >= s.mostThreads {
		s.mostThreads = count
		s.mostFollowed = len(s.followed)
	}
	if stride == 1 && s.mostThreads <= maxFollowed && len(s.followed) > 0 {
		s.mostFollowed = s.mostThreads // any others ended before they could be read
	}
}

// list lists the threads again if their number has changed or one has ended, and reports whether it did.
func (p *process) list(now time.Duration) bool {
	count, _ := p.ThreadCount() // none, if it has exited
	if count == len(p.ids) && !p.stale {
		p.due = now + countEvery
		return false
	}
	p.ids, _ = p.AppendThreadIDs(p.ids[:0])
	p.stale = false
	p.due = now + time.Duration(len(p.ids))*restPerListed
	return true
}

func (s *Sampler) choose(p *process) {
	for _, id := range p.ids {
		single := s.amongEldest(p, id)
		if t := s.followed[id]; t != nil {
			s.subset.setSingle(t, single || t.single)
		} else if single || s.subset.has(id) {
			s.adopt(p, id, single)
		}
	}
}

func (s *Sampler) amongEldest(p *process, id int) bool {
	return p.PID == s.app && slices.Contains(p.ids[:min(len(p.ids), eldest)], id)
}

// scout tries the next few of all threads, and follows those that are busy.
func (s *Sampler) scout(count int) {
	from := s.subset.scouted % count
	s.subset.scouted = min(from+scoutsPerSample, count)
	first := 0
	for _, p := range s.processes {
		low := min(max(from-first, 0), len(p.ids))
		high := min(max(s.subset.scouted-first, 0), len(p.ids))
		first += len(p.ids)
		for _, id := range p.ids[low:high] {
			if s.followed[id] != nil || s.subset.singles >= maxSingles {
				continue
			}
			stat, err := s.reader.Stat(&procfs.Thread{Process: p.Process, ID: id})
			p.stale = p.stale || err != nil
			if stat.State == 'R' || stat.State == 'D' {
				s.adopt(p, id, true)
			}
		}
	}
}

// dropRested makes room for other busy threads, and lets go of those that a wider stride leaves out.
func (s *Sampler) dropRested() {
	for _, t := range s.followed {
		rested := t.state != running && t.state != inDisk && s.now.at-t.stillSince >= stillAfter
		if t.single && rested && !s.amongEldest(t.process, t.ID) {
			s.subset.setSingle(t, false)
		}
		if !t.single && !s.subset.has(t.ID) {
			s.drop(t)
		}
	}
}

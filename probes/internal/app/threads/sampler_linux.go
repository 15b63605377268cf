package threads

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/record"
)

// maxOpenFiles bounds the /proc files that stay open. The pod is charged for their kernel memory, about 2 MiB.
const maxOpenFiles = 384

// Sampler follows the threads of some processes. It is for one goroutine.
type Sampler struct {
	proc procfs.FS
	app  int
	// program is the name of the app's process, which its threads inherit.
	program string
	reader  procfs.ThreadReader
	// accounted is unset on a kernel that keeps no schedstat.
	accounted bool
	runtime   record.Runtime

	processes []*process
	followed  map[int]*thread
	pollQueue pollQueue
	groups    map[string]*group
	// typicalIdle is an idle thread that has been read. It stands in for those whose first turn has not come.
	typicalIdle *thread

	began   time.Duration // since boot, like the threads' starts
	now     moment
	queued  bool
	samples int

	latest    tally // what the last sample added
	total     tally
	scheduled procfs.Schedule
	// mostThreads is the most at once.
	mostThreads int
	spans       spans
	sampledAt   time.Time
}

// New makes a sampler for the container whose main process is app.
func New(app int) *Sampler {
	s := &Sampler{proc: procfs.Default, app: app, followed: map[int]*thread{}, groups: map[string]*group{}, spans: spans{}}
	stat, _ := s.proc.Process(app).Stat() // if it has ended, it has no threads to name
	s.program = stat.Name
	var files unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files) // if denied, none stays open
	s.reader.MaxOpen = int(min(maxOpenFiles, files.Cur/4))
	own := procfs.Thread{Process: s.proc.Self(), ID: os.Getpid()}
	_, runs, _ := s.reader.Schedule(&own)
	s.reader.Release(&own)
	s.accounted = runs > 0
	return s
}

// Sample reads the threads that are due. queued says that the app's requests queue now.
func (s *Sampler) Sample(queued bool) {
	s.advance(queued)
	s.latest = tally{}
	s.findThreads()
	for _, t := range s.pollQueue.takeDue(s.now.at, s.samples == 0) {
		if s.poll(t) {
			s.pollQueue.add(t)
		} else {
			t.process.stale = true
			s.noteExit(t)
			s.drop(t)
		}
	}
	s.total.add(&s.latest)
	s.samples++
}

func (s *Sampler) advance(queued bool) {
	sinceBoot, _ := owncpu.ReadClock(unix.CLOCK_BOOTTIME) // every supported kernel has it
	if s.samples == 0 {
		s.began = sinceBoot
	}
	at := sinceBoot - s.began
	if queued {
		s.now.queued += at - s.now.at
	}
	s.now.at = at
	s.sampledAt = time.Now()
	s.queued = queued
}

// Schedule is the time that all threads ran and waited for a CPU since the first sample. It lacks
// the threads that came and went between two samples.
func (s *Sampler) Schedule() (sum procfs.Schedule, known bool) {
	return s.scheduled, s.accounted && s.mostThreads > 0
}

// Close releases the open files. Record and Schedule still work.
func (s *Sampler) Close() {
	s.reader.MaxOpen = 0
	for _, t := range s.followed {
		s.reader.Release(&t.Thread)
	}
}

package threads

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

const (
	// maxGroups bounds the memory for an app that gives each thread a name of its own.
	maxGroups = 256
	// maxRecorded is more groups than a JVM has.
	maxRecorded = 32
	otherGroups = "(others)"
)

// numbers also matches names such as G1 and C2, so that their digit can be kept.
var numbers = regexp.MustCompile(`^[A-Z][0-9]\b|#?[0-9]+`)

func withoutNumbers(name string) string {
	return numbers.ReplaceAllStringFunc(name, func(match string) string {
		if unicode.IsUpper(rune(match[0])) && match != name {
			return match
		}
		return strings.TrimRight(match, "#0123456789") + "#"
	})
}

// group is the threads that share a name, but for its numbers.
type group struct {
	name string
	tally
	busiest, busiestQueued load

	pipeStill time.Duration
	toOutput  bool
	pipeDue   time.Duration // when to look again at which pipe it is
}

func (s *Sampler) groupOf(threadName string) *group {
	s.runtime = cmp.Or(s.runtime, runtimeOfThread(threadName))
	// Masking comes first, since a secret without its digits may no longer look like one.
	name := safetext.MaskText(threadName)
	if threadName != s.program { // whose number is a version, as in python3
		name = withoutNumbers(name)
	}
	name = safetext.Escape(name)
	if s.groups[name] == nil && len(s.groups) >= maxGroups {
		name = otherGroups
	}
	if s.groups[name] == nil {
		s.groups[name] = &group{name: name}
	}
	return s.groups[name]
}

func (g *group) noteLoad(all, queued load) {
	if all.ran > g.busiest.ran {
		g.busiest = all
	}
	if queued.ran > g.busiestQueued.ran {
		g.busiestQueued = queued
	}
}

func (l load) shareOf(whole time.Duration) record.ThreadLoad {
	ran := min(share(l.ran, whole), 1)
	return record.ThreadLoad{Running: ran, WaitingForCPU: min(share(l.waited, whole), 1)}
}

// groupTotals is a group as it stands at the last sample.
type groupTotals struct {
	*group
	sum                        tally
	threads, still, newlyStill int
	processes                  map[int]bool
}

// Record gives the watch so far, or nil if no thread could be read.
func (s *Sampler) Record() *record.Threads {
	if s.mostThreads == 0 {
		return nil
	}
	groups, total := s.totalGroups()
	return s.recordOf(groups, total, s.now)
}

// totalGroups gives the groups, with the time that their threads have not been charged yet.
func (s *Sampler) totalGroups() ([]*groupTotals, tally) {
	total := s.total
	byGroup := make(map[*group]*groupTotals, len(s.groups))
	for _, g := range s.groups {
		byGroup[g] = &groupTotals{group: g, sum: g.tally, processes: map[int]bool{}}
	}
	for _, t := range s.followed {
		seen := t
		if !t.wasRead() {
			seen = s.typicalIdle
		}
		if seen == nil {
			continue
		}
		c := byGroup[seen.group]
		c.threads++
		c.processes[t.process.PID] = true
		pending := s.pending(t, seen.state)
		c.sum.add(&pending)
		total.add(&pending)
		if t.state == inFutex && t.polled.at-t.stillSince >= stillAfter {
			c.still++
			if t.active {
				c.newlyStill++
			}
		}
	}
	return slices.Collect(maps.Values(byGroup)), total
}

// pending attributes the time since a thread's last poll to the state that it was then in.
func (s *Sampler) pending(t *thread, last state) tally {
	var since spent
	switch {
	case last != running:
		since[last] = max(s.now.at-t.polled.at+t.unassigned, 0).Seconds()
		return tallyOf(since, s.now.queuedSince(t.polled))
	case t.unnamedSleeps == 0:
		// The kernel counts a wait for a CPU only at its end, which a starved thread may not reach in a watch.
		since[waitingForCPU] = max(min(t.polled.at-t.stillSince, t.unassigned), 0).Seconds()
	}
	return tallyOf(since, s.now.queuedSince(moment{}))
}

// sortByActivity puts the least idle first.
func sortByActivity(groups []*groupTotals) {
	slices.SortFunc(groups, func(a, b *groupTotals) int {
		return cmp.Or(cmp.Compare(b.activity(), a.activity()), cmp.Compare(a.name, b.name))
	})
}

// activity is a sort key. Futex waits count for little, or idle thread pools would push a busy thread off the list.
func (c *groupTotals) activity() float64 {
	const futexWorth = 0.001
	return c.sum.all.notIdle() - (1-futexWorth)*c.sum.all[inFutex]
}

func (c *groupTotals) record(now moment) record.ThreadGroup {
	return record.ThreadGroup{
		Name: c.name,
		// A group whose threads have all ended had one at least.
		Threads:            max(c.threads, 1),
		Processes:          max(len(c.processes), 1),
		Mean:               c.sum.all.mean(now.at),
		WhileQueued:        c.sum.queued.mean(now.queued),
		Busiest:            c.busiest.shareOf(now.at),
		BusiestWhileQueued: c.busiestQueued.shareOf(now.queued),
		Still:              c.still,
		NewlyStill:         c.newlyStill,
		PipeStillMS:        run.Millis(c.pipeStill),
		ToOutput:           c.toOutput,
	}
}

// waitsHidden goes by most threads, as a container's processes may belong to several users.
func (s *Sampler) waitsHidden() bool {
	hidden, all := 0, 0
	for _, p := range s.processes {
		all += len(p.ids)
		if p.hidesWaits() {
			hidden += len(p.ids)
		}
	}
	return hidden > 0 && 2*hidden >= all
}

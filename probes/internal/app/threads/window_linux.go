package threads

import (
	"time"

	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// Mark is the threads' counters at one time of the watch, from which a window can be measured.
// The zero value is the start.
type Mark struct {
	at      moment
	samples int
	total   tally
	groups  map[*group]tally
	// loads has the threads that have run.
	loads map[*thread]loads
}

type loads struct{ all, queued load }

// Mark copies the counters as they are now.
func (s *Sampler) Mark() *Mark {
	groups, total := s.totalGroups()
	m := &Mark{at: s.now, samples: s.samples, total: total, groups: make(map[*group]tally, len(groups)), loads: map[*thread]loads{}}
	for _, c := range groups {
		m.groups[c.group] = c.sum
	}
	for _, t := range s.followed {
		if t.active {
			m.loads[t] = loads{t.load, t.queuedLoad}
		}
	}
	return m
}

// MeanSince is what the threads did between two marks.
func (m *Mark) MeanSince(earlier *Mark) record.ThreadStates {
	between := m.total.since(earlier.total)
	return between.all.mean(m.at.at - earlier.at.at)
}

// RecordSince is Record for the time since a mark. Its busiest threads are among those that still live.
func (s *Sampler) RecordSince(m *Mark) *record.Threads {
	if s.mostThreads == 0 {
		return nil
	}
	groups, total := s.totalGroups()
	own := make(map[*group]*group, len(groups))
	for _, c := range groups {
		c.sum = c.sum.since(m.groups[c.group])
		inPipe := time.Duration(c.sum.all[inPipeWrite] * float64(time.Second))
		own[c.group] = &group{name: c.name, pipeStill: min(c.pipeStill, inPipe), toOutput: c.toOutput}
		c.group = own[c.group]
	}
	for _, t := range s.followed {
		if t.wasRead() {
			before := m.loads[t]
			own[t.group].noteLoad(t.load.since(before.all), t.queuedLoad.since(before.queued))
		}
	}
	length := moment{at: s.now.at - m.at.at, queued: s.now.queued - m.at.queued}
	r := s.recordOf(groups, total.since(m.total), length)
	r.Samples -= m.samples
	return r
}

// since is never negative, though a mark holds time that a later poll may give to another state.
func (t tally) since(earlier tally) tally {
	for i := range t.all {
		t.all[i] = max(t.all[i]-earlier.all[i], 0)
		t.queued[i] = max(t.queued[i]-earlier.queued[i], 0)
	}
	return t
}

func (l load) since(earlier load) load {
	return load{ran: l.ran - earlier.ran, waited: l.waited - earlier.waited}
}

func (s *Sampler) recordOf(groups []*groupTotals, total tally, length moment) *record.Threads {
	r := &record.Threads{
		Count: s.mostThreads, Followed: s.mostThreads - s.unreadThreads(), Samples: s.samples, Runtime: s.runtime,
		WaitsHidden: s.waitsHidden(), QueuedMS: run.Millis(length.queued),
		Mean: total.all.mean(length.at), WhileQueued: total.queued.mean(length.queued),
	}
	r.Sleepers, r.NeverWoke = s.countSleepers()
	sortByActivity(groups)
	for _, c := range groups {
		if len(r.Groups) < maxRecorded && (c.threads > 0 || c.sum.all.notIdle() > 0) {
			r.Groups = append(r.Groups, c.record(length))
		}
	}
	return r
}

// countSleepers counts the threads that have slept for nearly all of the watch, and those of them that never woke.
func (s *Sampler) countSleepers() (sleepers, neverWoke int) {
	const nearlyAll = 0.9
	for _, t := range s.followed {
		if t.wasRead() && t.slept+s.pending(t, t.state).all[sleeping] >= nearlyAll*s.now.at.Seconds() {
			sleepers++
			if !t.active {
				neverWoke++
			}
		}
	}
	return sleepers, neverWoke
}

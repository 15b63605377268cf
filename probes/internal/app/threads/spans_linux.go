package threads

import (
	"time"

	"podtriage/probes/record"
)

// maxSpans bounds the spans that wait to be taken. Threads that are polled together share one.
const maxSpans = 4096

// Span is the mean number of threads in each state between two times.
type Span struct {
	From, To time.Time
	Mean     record.ThreadStates
}

// period is a part of the watch.
type period struct{ from, to time.Duration }

// spans adds up threads' time by the period in which they spent it.
type spans map[period]*spent

// add leaves out idle time. It lengthens the period for time that the kernel has counted late.
func (all spans) add(from, to time.Duration, s *spent) {
	length := time.Duration((s.notIdle() + s[idle]) * float64(time.Second))
	key := period{min(from, to-length+time.Millisecond), to}
	if s.notIdle() == s[inFutex] || all[key] == nil && len(all) >= maxSpans {
		return
	}
	if all[key] == nil {
		all[key] = new(spent)
	}
	all[key].add(s, 1)
}

func (s *Sampler) listSpans(all spans) (list []Span) {
	for key, seconds := range all {
		list = append(list, Span{
			From: s.sampledAt.Add(key.from - s.now.at), To: s.sampledAt.Add(key.to - s.now.at), Mean: seconds.mean(key.to - key.from),
		})
	}
	return list
}

// TakeSpans gives what the polls have found since the last call.
func (s *Sampler) TakeSpans() []Span {
	defer clear(s.spans)
	return s.listSpans(s.spans)
}

// PendingSpans gives the time since each thread's last poll, which a later one will settle.
func (s *Sampler) PendingSpans() []Span {
	all := spans{}
	for _, t := range s.followed {
		if t.wasRead() {
			pending := s.pending(t, t.state)
			all.add(t.polled.at, s.now.at, &pending.all)
		}
	}
	return s.listSpans(all)
}

// noteExit takes a thread to have stayed in its last state for half of the time since its last poll.
func (s *Sampler) noteExit(t *thread) {
	if t.wasRead() {
		var last spent
		half := (s.now.at - t.polled.at) / 2
		last[t.state] = half.Seconds()
		s.spans.add(t.polled.at, t.polled.at+half, &last)
	}
}

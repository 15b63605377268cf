package incidents

import (
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// The stall comes after a default run would have ended. The users' own log says when it was.
func TestARareStallIsAwaitedAndDated(t *testing.T) {
	needSuite(t)
	testlab.Quiet(t)
	if !testlab.Isolate(t) {
		return
	}
	s := newScene(t)
	s.start(node().after("export STALL_MS=3000 STALL_EVERY_MS=20000"))
	s.awaitApp(traffic{})
	log := &s.requests
	client := s.client(traffic{})
	call := func() error { return get(t.Context(), client, "/ok", discard) }
	go s.every(100*time.Millisecond, func() { go log.record(call) })

	watchedFrom := time.Now()
	output := testlab.Run(t, s.Debug("app", "-d", "2h", "--until-found", "-o", "json")).Stdout
	s.save(output, watchedFrom, report.CauseOneThread)
	got := verdict.Parse(t, output)
	when := got.WantDiagnosis(t, report.CauseOneThread, "").When
	if when == nil || len(when.Times) == 0 || !got.Complete {
		t.Fatalf("want a complete report that says when: %+v", when)
	}
	stall, longest := when.Times[0], log.longest()
	took := longest.end.Sub(longest.start)
	length := time.Duration(stall.LengthS * float64(time.Second))
	if stall.At.Sub(longest.start).Abs() > time.Second || (length-took).Abs() > time.Second {
		t.Errorf("the stall is dated %v for %v, and the longest request began at %v and took %v", stall.At, length, longest.start, took)
	}
}

func (l *requestLog) longest() (longest request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.requests {
		if !r.end.IsZero() && r.end.Sub(r.start) > longest.end.Sub(longest.start) {
			longest = *r
		}
	}
	return longest
}

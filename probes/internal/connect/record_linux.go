package connect

import (
	"net/netip"
	"slices"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/connect/engine"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

var outcomes = [...]record.ConnectOutcome{
	engine.Clean: record.ConnectClean, engine.SYNLost: record.ConnectSYNLost, engine.SYNACKLost: record.ConnectSYNACKLost,
	engine.Stalled: record.ConnectStalled, engine.Refused: record.ConnectRefused, engine.TimedOut: record.ConnectTimedOut,
	engine.Unreachable: record.ConnectUnreachable, engine.NoPorts: record.ConnectNoPorts,
}

func (s *session) publish() {
	var result *record.Connect
	done := 1.0
	if len(s.targets) > 0 {
		result = s.record()
	}
	for _, t := range s.targets {
		result.Targets = append(result.Targets, t.record(s.engine.Started))
		done = min(done, s.fraction(t))
	}
	s.publishRecord(result)
	s.run.Progress(done)
}

func (s *session) record() *record.Connect {
	// At least shownSteps retransmit times are recorded, even if the timeout comes sooner.
	const shownSteps = 3
	result := &record.Connect{
		StartedAt: s.engine.Started,
		TimeoutMS: run.Millis(s.config.Timeout),
		HalfOpen:  s.config.HalfOpen && !s.engine.HalfOpenDenied,
		Pauses:    s.engine.Pauses.Count, LongestPauseMS: run.Millis(s.engine.Pauses.Longest),
	}
	// During a pause a connect can outlive its timeout.
	for i, at := range s.config.Schedule {
		if i < shownSteps || at <= s.config.Timeout+s.engine.Pauses.Total {
			result.ScheduleMS = append(result.ScheduleMS, run.Millis(at))
		}
	}
	return result
}

func (t *targetState) record(started time.Time) record.ConnectTarget {
	r := record.ConnectTarget{Target: t.Label, Role: t.role, Done: !t.busy(), Error: errorText(t.err)}
	if t.flow == nil {
		return r
	}
	r.Address = safetext.Escape(netip.AddrPortFrom(t.addr, t.Port).String())
	r.Scope = t.scope
	r.Service = t.service
	r.ListensHere = t.listensHere
	r.RatePerS, r.Cap = t.plan.rate, t.plan.cap
	if t.plan.count != unlimitedConnects {
		r.Planned = max(t.plan.count, t.flow.Sent)
	}
	r.InFlight = t.flow.InFlight + t.unfinished
	r.GaveUp = t.flow.GaveUp
	r.Error = errorText(t.flow.Err)
	r.Abandoned = t.flow.Sent - t.flow.Attempts - r.InFlight
	for _, other := range t.others {
		r.OtherAddresses = append(r.OtherAddresses, record.ConnectAddress{
			Address: safetext.Escape(other.Address().String()), Done: other.Done(),
			Attempts: other.Attempts, Connected: other.Connected(), TimedOut: other.Outcomes[engine.TimedOut],
		})
	}
	r.UnreachableCause = errorText(t.flow.LastFailure)
	r.AnswererError = errorText(t.answererErr)
	if t.answerer.IsValid() {
		r.AnsweredBy = t.answerer.String()
	}
	setCounts(&r, &t.flow.Tally)
	setDurations(&r, &t.flow.Durations)
	setSamples(&r, &t.flow.Tally, started)
	return r
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return safetext.Escape(err.Error())
}

func setCounts(t *record.ConnectTarget, tally *engine.Tally) {
	n := &tally.Outcomes
	t.Attempts = tally.Attempts
	t.Clean = n[engine.Clean]
	t.Stalled = n[engine.Stalled]
	t.SYNLost, t.SYNACKLost = n[engine.SYNLost], n[engine.SYNACKLost]
	t.Refused, t.TimedOut = n[engine.Refused], n[engine.TimedOut]
	t.Unreachable, t.NoPorts = n[engine.Unreachable], n[engine.NoPorts]
	t.Loss = record.ConnectLoss{
		SYNs: tally.SYNsLost, SYNACKs: tally.SYNACKsLost, NoDirection: tally.NoDirection,
		RefusedLate: tally.RefusedLate, Rejected: tally.Rejected, Quick: tally.QuickRetransmits, ByTiming: tally.ByTiming,
	}
	if _, end := usedRange(tally.Gaps[:]); end > 0 {
		t.Loss.Gaps = slices.Clone(tally.Gaps[:end])
	}
	if tally.Trouble.Count > 0 {
		t.FirstTrouble = tally.Trouble.First + 1
		t.TroubleRuns = tally.Trouble.Runs
	}
}

func setDurations(t *record.ConnectTarget, h *engine.Histogram) {
	t.P50MS = run.Millis(h.Percentile(50))
	t.P90MS = run.Millis(h.Percentile(90))
	t.P99MS = run.Millis(h.Percentile(99))
	t.MaxMS = run.Millis(h.Max)
	for i, end := usedRange(h.Bands[:]); i < end; i++ {
		t.Histogram = append(t.Histogram, record.ConnectBand{
			FromMS: run.Millis(engine.BandEdges[i]), ToMS: run.Millis(engine.BandEdges[i+1]), Count: h.Bands[i],
		})
	}
}

// usedRange gives the bounds of counts without the zeros at both ends.
func usedRange(counts []int) (start, end int) {
	end = len(counts)
	for end > 0 && counts[end-1] == 0 {
		end--
	}
	for start < end && counts[start] == 0 {
		start++
	}
	return start, end
}

func setSamples(t *record.ConnectTarget, tally *engine.Tally, started time.Time) {
	t.Recent = slices.Grow(t.Recent, tally.Recent.Len())
	for _, r := range tally.Recent.All() {
		t.Recent = append(t.Recent, record.ConnectSample{
			AtMS: float64(r.Start.Milliseconds()), DurationMS: run.Millis(r.Duration), Outcome: outcomes[r.Outcome],
		})
	}
	t.Slow = slices.Grow(t.Slow, tally.Slow.Len())
	for seq, r := range tally.Slow.All() {
		t.Slow = append(t.Slow, record.SlowConnect{
			Seq: seq, Attempt: r.Attempt + 1, At: started.Add(r.Start).Truncate(time.Millisecond),
			DurationMS: run.Millis(r.Duration), Outcome: outcomes[r.Outcome], Retransmits: r.Retransmits,
		})
	}
}

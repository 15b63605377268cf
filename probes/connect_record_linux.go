package probes

import (
	"net/netip"
	"slices"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/connect"
)

var connectOutcomes = [...]ConnectOutcome{
	connect.Clean: ConnectClean, connect.SYNLost: ConnectSYNLost, connect.SYNACKLost: ConnectSYNACKLost,
	connect.Stalled: ConnectStalled, connect.Refused: ConnectRefused, connect.TimedOut: ConnectTimedOut,
	connect.Unreachable: ConnectUnreachable, connect.NoPorts: ConnectNoPorts,
}

func (s *connectSession) publish() {
	var record *Connect
	done := 1.0
	if len(s.targets) > 0 {
		record = s.record()
	}
	for _, t := range s.targets {
		record.Targets = append(record.Targets, t.record(s.engine.Started))
		done = min(done, s.fraction(t))
	}
	s.run.publish(func(snapshot *Snapshot) { snapshot.Connect = record })
	s.run.progress(done)
}

func (s *connectSession) record() *Connect {
	// shownSteps of the schedule are given even when the timeout ends sooner.
	const shownSteps = 3
	record := &Connect{
		StartedAt: s.engine.Started,
		TimeoutMS: millis(s.config.Timeout),
		HalfOpen:  s.config.HalfOpen && !s.engine.HalfOpenDenied,
		Pauses:    s.engine.Pauses.Count, LongestPauseMS: millis(s.engine.Pauses.Longest),
	}
	// During a pause a connect can outlive its timeout.
	for i, at := range s.config.Schedule {
		if i < shownSteps || at <= s.config.Timeout+s.engine.Pauses.Total {
			record.ScheduleMS = append(record.ScheduleMS, millis(at))
		}
	}
	return record
}

func (t *connectee) record(started time.Time) ConnectTarget {
	r := ConnectTarget{Target: t.label, Role: t.role, Done: !t.busy(), Error: errorText(t.err)}
	if t.flow == nil {
		return r
	}
	r.Address, r.Scope = safetext.Escape(netip.AddrPortFrom(t.addr, t.port).String()), t.scope
	r.RatePerS, r.Cap = t.plan.rate, t.plan.cap
	if t.plan.count != unlimitedConnects {
		r.Planned = max(t.plan.count, t.flow.Sent)
	}
	r.InFlight, r.GaveUp, r.Error = t.flow.InFlight+t.unfinished, t.flow.GaveUp, errorText(t.flow.Err)
	r.Abandoned = t.flow.Sent - t.flow.Attempts - r.InFlight
	for _, other := range t.others {
		r.OtherAddresses = append(r.OtherAddresses, ConnectAddress{
			Address: safetext.Escape(other.Address().String()), Done: other.Done(),
			Attempts: other.Attempts, Connected: other.Connected(), TimedOut: other.Outcomes[connect.TimedOut],
		})
	}
	r.UnreachableCause, r.AnswererError = errorText(t.flow.LastFailure), errorText(t.answererErr)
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

func setCounts(t *ConnectTarget, tally *connect.Tally) {
	n := &tally.Outcomes
	t.Attempts, t.Clean, t.Stalled = tally.Attempts, n[connect.Clean], n[connect.Stalled]
	t.SYNLost, t.SYNACKLost = n[connect.SYNLost], n[connect.SYNACKLost]
	t.Refused, t.TimedOut = n[connect.Refused], n[connect.TimedOut]
	t.Unreachable, t.NoPorts = n[connect.Unreachable], n[connect.NoPorts]
	t.Loss = ConnectLoss{
		SYNs: tally.SYNsLost, SYNACKs: tally.SYNACKsLost, NoDirection: tally.NoDirection,
		RefusedLate: tally.RefusedLate, Quick: tally.QuickRetransmits, ByTiming: tally.ByTiming,
	}
	if _, end := usedRange(tally.Gaps[:]); end > 0 {
		t.Loss.Gaps = slices.Clone(tally.Gaps[:end])
	}
	if tally.Trouble.Count > 0 {
		t.FirstTrouble, t.TroubleRuns = tally.Trouble.First+1, tally.Trouble.Runs
	}
}

func setDurations(t *ConnectTarget, h *connect.Histogram) {
	t.P50MS, t.P90MS, t.P99MS = millis(h.Percentile(50)), millis(h.Percentile(90)), millis(h.Percentile(99))
	t.MaxMS = millis(h.Max)
	for i, end := usedRange(h.Bands[:]); i < end; i++ {
		t.Histogram = append(t.Histogram, ConnectBand{
			FromMS: millis(connect.BandEdges[i]), ToMS: millis(connect.BandEdges[i+1]), Count: h.Bands[i],
		})
	}
}

// usedRange leaves out the zeros at both ends.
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

func setSamples(t *ConnectTarget, tally *connect.Tally, started time.Time) {
	t.Recent = slices.Grow(t.Recent, tally.Recent.Len())
	for _, r := range tally.Recent.All() {
		t.Recent = append(t.Recent, ConnectSample{
			AtMS: float64(r.Start.Milliseconds()), DurationMS: millis(r.Duration), Outcome: connectOutcomes[r.Outcome],
		})
	}
	t.Slow = slices.Grow(t.Slow, tally.Slow.Len())
	for seq, r := range tally.Slow.All() {
		t.Slow = append(t.Slow, SlowConnect{
			Seq: seq, Attempt: r.Attempt + 1, At: started.Add(r.Start).Truncate(time.Millisecond),
			DurationMS: millis(r.Duration), Outcome: connectOutcomes[r.Outcome], Retransmits: r.Retransmits,
		})
	}
}

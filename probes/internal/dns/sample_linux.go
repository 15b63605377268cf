package dns

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"podtriage/internal/method"
	"podtriage/internal/safetext"
	"podtriage/internal/traffic"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/netscope"
	"podtriage/probes/internal/shared/pace"
	"podtriage/probes/internal/shared/panics"
	"podtriage/probes/internal/shared/resolver"
	"podtriage/probes/record"
)

const (
	// defaultQueries is the sample of a default run, for all names together: the
	// fewest that put loss under 1% when none is lost.
	defaultQueries = 300
	// namedLookups is the sample of `podtriage dns`. It counts lookups, not queries, to put failed lookups under 1% too.
	namedLookups = 300
	// lookupRate is lookups a second for all names together. It sends a default
	// sample in 3 s, which leaves the last query its full 5 s.
	lookupRate = 50
	// maxSlowdown is how far a CPU limit may lower that rate. Nearly all queries then still get their 5 s.
	maxSlowdown = 1.5
	// defaultConcurrency lets every second lookup stall for 5 s without slowing the rest.
	defaultConcurrency = 128
	// maxConcurrency bounds sockets and memory, whatever --concurrency says.
	maxConcurrency = 1024
	// standbyLookups is enough to see that a spare server is alive.
	standbyLookups = 10
	// trialLookups is how many lookups a server gets until it has replied once.
	trialLookups = 6
	// lastReplyWait ends a default run's sending early enough for a healthy reply to come back.
	lastReplyWait = 500 * time.Millisecond
	maxTimes      = 1000
	slowReply     = method.SlowDNSReply
)

// samplePlan says how many lookups each name gets at each server, and how fast.
type samplePlan struct {
	start     time.Time
	duration  time.Duration // how long to send; 0 means until count is reached
	count     int
	publicCap int
	// ledger counts the lookups at public servers across restarts of the sensor, to enforce runCap. It is nil with --count.
	ledger      *run.Ledger
	runCap      int
	interval    time.Duration
	concurrency int
	timeout     time.Duration // 0 means the resolver's
	pace        *pace.Pacer   // nil where the user sets the rate
}

// planSample applies --count, --rate and the like only under `podtriage dns`. In a default run they are meant for the connects.
func planSample(r *run.Run, names, queriesPerLookup int) samplePlan {
	share := func(total int) int { return (total + names - 1) / names }
	runs := max(r.Options.Share, 1) // the pods of a fleet share the rate, the cap and the sample
	plan := samplePlan{
		start: time.Now(), publicCap: share(max(traffic.PublicCap/runs, 1)),
		interval: time.Duration(names*runs) * time.Second / lookupRate, concurrency: defaultConcurrency,
	}
	plan.ledger, plan.runCap = r.Lookups, plan.publicCap*names
	if !r.Named {
		plan.count = share(defaultQueries / queriesPerLookup)
		plan.duration = max(r.Window-lastReplyWait, r.Window/2)
		plan.pace = r.Pace
		return plan
	}
	o := r.Options
	plan.count = share(max(namedLookups/runs, 1))
	plan.duration = o.Duration
	plan.timeout = o.Timeout
	plan.concurrency = min(cmp.Or(o.Concurrency, defaultConcurrency), maxConcurrency)
	if o.Count > 0 {
		plan.count, plan.publicCap = o.Count, o.Count
		plan.ledger = nil
	} else if o.Duration > 0 {
		plan.count = math.MaxInt32
	}
	if o.Unpaced {
		plan.interval = 0
	} else if o.Rate > 0 {
		plan.interval = time.Duration(min(float64(runs)/o.Rate, time.Hour.Seconds()) * float64(time.Second))
	}
	return plan
}

func (p samplePlan) shareOfDuration() float64 {
	if p.duration == 0 {
		return 0
	}
	return time.Since(p.start).Seconds() / p.duration.Seconds()
}

// sampler repeats one absolute name at one server.
type sampler struct {
	*session
	name     *nameRun
	exchange resolver.Exchange
	count    int
	tallies  []*tally // one for each mode
}

func (d *session) samplers(n *nameRun, name string, walk *resolver.Lookup) []*sampler {
	config := d.resolver.Config
	types := config.Types(d.family)
	modes := []resolver.Mode{resolver.Paired, resolver.SerialReopen}
	if config.UseTCP {
		modes = []resolver.Mode{resolver.OverTCP}
	} else if len(types) == 1 {
		modes = modes[1:]
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	var samplers []*sampler
	standby := false
	for i, server := range config.Servers {
		if slices.Contains(config.Servers[:i], server) {
			continue
		}
		s := &sampler{session: d, name: n, count: d.plan.count, exchange: resolver.Exchange{
			// -t can lengthen the wait. A shorter one would call a slow reply lost.
			Server: server, Name: name, Types: types, EDNS0: config.EDNS0, Timeout: max(config.Timeout, d.plan.timeout),
		}}
		if standby {
			s.count = min(s.count, standbyLookups)
		}
		public := netscope.Of(server.Addr(), d.api) == record.ConnectPublic
		capped := public && s.count >= d.plan.publicCap
		if capped {
			s.count = d.plan.publicCap
		}
		if public && d.plan.ledger != nil {
			s.count = d.plan.ledger.Take(server, s.count, d.plan.runCap)
		}
		for _, mode := range modes {
			sample := record.DNSSample{Server: safetext.Escape(server.String()), Mode: modeOf(mode), Standby: standby, Capped: capped}
			s.tallies = append(s.tallies, &tally{mode: mode, sample: sample})
		}
		n.tallies = append(n.tallies, s.tallies...)
		n.planned += s.count
		samplers = append(samplers, s)
		standby = standby || (!config.Rotate && slices.ContainsFunc(walk.Queries(), func(q resolver.Query) bool {
			return q.Server == server && q.Outcome.Final()
		}))
	}
	return samplers
}

// run sends lookups on schedule without waiting for earlier replies, so that a lost reply delays nothing else.
func (s *sampler) run(ctx context.Context) {
	var lookups sync.WaitGroup
	defer lookups.Wait()
	sending, stop := ctx, context.CancelFunc(func() {})
	if s.plan.duration > 0 {
		sending, stop = context.WithDeadline(ctx, s.plan.start.Add(s.plan.duration))
	}
	defer stop()
	trials := make(chan bool, trialLookups)
	next, turn := time.Now(), 0
	for i := range s.count {
		if i == trialLookups && !anyReplied(ctx, trials) {
			return
		}
		if !run.SleepUntil(sending, next) || !s.acquire(sending) {
			return
		}
		// After a pause, go on at the rate: no burst makes up for it.
		next = next.Add(time.Duration(float64(s.plan.interval) * s.plan.pace.SlowDown(maxSlowdown)))
		if time.Since(next) > s.plan.interval {
			next = time.Now()
		}
		// The modes take turns in random order, or a fault that hits every nth packet could seem to prefer one.
		if i%len(s.tallies) == 0 {
			turn = rand.IntN(len(s.tallies))
		}
		tally, exchange := s.tallies[(i+turn)%len(s.tallies)], s.exchange
		exchange.Mode = tally.mode
		if i == 0 && !netscope.IsLocal(exchange.Server.Addr()) {
			exchange.Write = s.writeAndTrace
		}
		panics.Go(ctx, &lookups, func() {
			var queries []resolver.Query
			paused := s.pauses.During(func() { queries = exchange.Do(ctx) })
			for i := range queries {
				queries[i].Took = max(queries[i].Took-paused, 0)
			}
			<-s.inFlight
			s.mu.Lock()
			defer s.mu.Unlock()
			tally.add(queries)
			if i < trialLookups {
				trials <- queries[0].Outcome.Replied() || queries[len(queries)-1].Outcome.Replied()
			}
		})
	}
}

func (s *sampler) writeAndTrace(conn net.Conn, packet []byte) error {
	stayedHere, err := writeTraced(conn, packet)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.name.redirected = s.name.redirected || stayedHere
	return err
}

func (s *sampler) acquire(ctx context.Context) bool {
	select {
	case s.inFlight <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func anyReplied(ctx context.Context, trials <-chan bool) bool {
	for range trialLookups {
		select {
		case replied := <-trials:
			if replied {
				return true
			}
		case <-ctx.Done():
			return false
		}
	}
	return false
}

// tally collects one server's results in one mode. session.mu guards it.
type tally struct {
	mode   resolver.Mode
	sample record.DNSSample
	times  []time.Duration
}

func (t *tally) add(queries []resolver.Query) {
	s := &t.sample
	has := func(o resolver.Outcome) bool {
		return slices.ContainsFunc(queries, func(q resolver.Query) bool { return q.Outcome == o })
	}
	outcome := resolver.Combine(queries)
	switch {
	case has(resolver.Pending) || has(resolver.NotSent):
		s.Unfinished++
		return
	case has(resolver.Lost):
		s.Stalled++
	case has(resolver.Unreachable):
		s.Unreachable++
	case outcome == resolver.NoName || outcome == resolver.Empty:
		s.NoAddress++
	}
	s.Lookups++
	if slices.ContainsFunc(queries, func(q resolver.Query) bool { return q.Outcome.Replied() && q.Took >= slowReply }) {
		s.Slow++
	}
	for _, q := range queries {
		if q.Outcome == resolver.Lame && outcome == resolver.Answered {
			q.Outcome = resolver.Empty // how some small forwarders say that there is no address of this type
		}
		t.addQuery(q)
	}
}

func (t *tally) addQuery(q resolver.Query) {
	s, aaaa := &t.sample, 0
	if q.Type == resolver.AAAA {
		aaaa = 1
	}
	if q.Outcome == resolver.Lost {
		s.Lost, s.AAAALost = s.Lost+1, s.AAAALost+aaaa
	}
	if !q.Outcome.Replied() {
		return
	}
	s.Replies++
	s.AAAAReplies += aaaa
	s.MaxMS = max(s.MaxMS, run.Millis(q.Took))
	if !q.Outcome.Final() && q.Outcome != resolver.Truncated {
		s.Failed, s.Failure = s.Failed+1, record.DNSOutcome(q.Outcome)
	}
	if len(t.times) < maxTimes {
		t.times = append(t.times, q.Took)
	}
}

func (t *tally) record() record.DNSSample {
	slices.Sort(t.times)
	if len(t.times) > 0 {
		t.sample.MedianMS = run.Millis(t.times[len(t.times)/2])
	}
	return t.sample
}

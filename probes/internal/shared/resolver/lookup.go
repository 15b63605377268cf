package resolver

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"podtriage/probes/internal/shared/panics"
)

// resendAfter lists when an unanswered query is sent again, where the C library would wait out its timeout. The first
// try is still awaited, so a slow server is not taken for a lossy one.
var resendAfter = [...]time.Duration{400 * time.Millisecond, time.Second, 2500 * time.Millisecond}

// shortWait is how long we wait for a reply when there is an alternative: another server, or the other query's
// addresses. It covers three tries.
const shortWait = 1500 * time.Millisecond

// Source is where a lookup's addresses came from.
type Source string

// The sources.
const (
	FromDNS     Source = "dns"
	FromHosts   Source = "hosts"
	FromLiteral Source = "literal"
)

// Step is one name of the search path.
type Step struct {
	Name    string
	Outcome Outcome
	Start   time.Time
	Took    time.Duration
	// Reply is the latency of the slowest reply that was used, without the time spent waiting for lost ones.
	Reply time.Duration
}

// Lookup is one walk down the search path.
type Lookup struct {
	Name   string
	Source Source
	Steps  []Step
	Addrs  []netip.Addr

	config  Config
	types   []Type
	silent  map[netip.AddrPort]bool // servers that timed out and have never replied
	flights sync.WaitGroup

	mu      sync.Mutex
	queries []Query
}

// Lookup walks the search path for name as glibc's getaddrinfo does. It returns
// as soon as it knows the result. Queries that it gave up on are awaited in
// the background until their timeout or the end of ctx.
func (r *Resolver) Lookup(ctx context.Context, name string, family Family) *Lookup {
	l := &Lookup{Name: name, config: r.Config, types: r.Config.Types(family), silent: map[netip.AddrPort]bool{}}
	l.Addrs, l.Source = r.local(name, family)
	if l.Source != FromDNS {
		return l
	}
	searching := true
	for _, candidate := range r.Config.Candidates(name) {
		asIs := candidate == name || candidate == name+"."
		if !searching && !asIs {
			continue
		}
		outcome := l.step(ctx, candidate, r.serverOrder())
		if outcome == Answered || outcome == NotSent || ctx.Err() != nil || (outcome == Unreachable && !asIs) {
			break
		}
		// Any other failure under a search domain ends the search, and leaves only the name as it is.
		searching = searching && (asIs || outcome == NoName || outcome == Empty || outcome == ServFail)
	}
	return l
}

// Queries returns every query so far, in the order sent.
func (l *Lookup) Queries() []Query {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.queries)
}

// Wait returns when no query is awaited any more.
func (l *Lookup) Wait() { l.flights.Wait() }

// step tries one absolute name at each server in turn, for as many rounds as the attempts option says.
func (l *Lookup) step(ctx context.Context, name string, servers []netip.AddrPort) Outcome {
	step := Step{Name: name, Outcome: Pending, Start: time.Now()}
	// A server that has timed out goes last, so that it delays only the first step.
	servers = slices.Concat(l.filter(servers, false), l.filter(servers, true))
	spent := map[netip.AddrPort]bool{}
	for try := 0; try < l.config.Attempts*len(servers) && !step.Outcome.Final() && ctx.Err() == nil; try++ {
		server := servers[try%len(servers)]
		if spent[server] || (l.silent[server] && step.Outcome.Replied()) {
			continue
		}
		wait := l.config.Timeout
		if l.silent[server] || try < len(servers)-1 {
			wait = min(wait, shortWait)
		}
		replies, usedTCP := l.askServer(ctx, server, name, wait)
		outcome := Combine(replies)
		l.silent[server] = outcome == Lost && !l.heardFrom(server)
		spent[server] = outcome == Lost || usedTCP // glibc gives TCP one attempt
		if outcome.Replied() || !step.Outcome.Replied() {
			step.Outcome, step.Reply = outcome, 0
			for _, q := range replies {
				step.Reply = max(step.Reply, q.Took)
				l.Addrs = append(l.Addrs, q.Addrs...)
			}
		}
	}
	step.Took = time.Since(step.Start)
	l.Steps = append(l.Steps, step)
	return step.Outcome
}

func (l *Lookup) filter(servers []netip.AddrPort, silent bool) []netip.AddrPort {
	return slices.DeleteFunc(slices.Clone(servers), func(s netip.AddrPort) bool { return l.silent[s] != silent })
}

func (l *Lookup) heardFrom(server netip.AddrPort) bool {
	return slices.ContainsFunc(l.Queries(), func(q Query) bool { return q.Server == server && q.Outcome.Replied() })
}

// Combine gives the outcome of a name from those of its A and AAAA queries.
func Combine(queries []Query) Outcome {
	has := func(o Outcome) bool {
		return slices.ContainsFunc(queries, func(q Query) bool { return q.Outcome == o })
	}
	// An empty answer says nothing of the other type, so it counts last.
	for _, o := range []Outcome{Answered, Truncated, NoName} {
		if has(o) {
			return o
		}
	}
	for _, q := range queries {
		if q.Outcome != Empty {
			return q.Outcome
		}
	}
	return Empty
}

// askServer returns the best result for each type. After a truncated reply it
// asks again over TCP; if that fails, the truncated reply stands.
func (l *Lookup) askServer(ctx context.Context, server netip.AddrPort, name string, wait time.Duration) (replies []Query, usedTCP bool) {
	e := Exchange{Server: server, Name: name, Types: l.types, Mode: l.config.Mode(), EDNS0: l.config.EDNS0, Timeout: l.config.Timeout}
	replies = l.await(ctx, e, wait)
	if e.Mode == OverTCP || !slices.ContainsFunc(replies, func(q Query) bool { return q.Outcome == Truncated }) {
		return replies, e.Mode == OverTCP
	}
	e.Mode = OverTCP
	if again := l.await(ctx, e, wait); Combine(again).Replied() {
		return again, true
	}
	// glibc drops the other query's reply along with the truncated one.
	return slices.DeleteFunc(replies, func(q Query) bool { return q.Outcome != Truncated }), true
}

// await runs an exchange, resends the unanswered queries, and gives up after wait.
func (l *Lookup) await(ctx context.Context, e Exchange, wait time.Duration) []Query {
	start := time.Now()
	best := make([]Query, len(e.Types))
	for i, t := range e.Types {
		best[i] = Query{Type: t, Outcome: Pending}
	}
	results := make(chan Query, len(e.Types)*(1+len(resendAfter)))
	l.launch(ctx, e, false, results)
	resends := resendAfter[:]
	if e.Mode == OverTCP {
		resends = nil // the kernel does it
	}
	for len(missing(best)) > 0 {
		next, resend := wait+2*lateReplyWait, len(resends) > 0 && resends[0] < wait
		if resend {
			next = resends[0]
		}
		select {
		case <-ctx.Done():
			return best
		case q := <-results:
			if i := slices.Index(e.Types, q.Type); best[i].Outcome == Pending && q.Outcome != Lost && (q.Outcome != NotSent || !q.Resend) {
				best[i] = q
			}
			if outcome := Combine(best); outcome == Answered || outcome == NoName {
				wait = min(wait, shortWait)
			}
			if !q.Resend && (q.Outcome == Unreachable || q.Outcome == NotSent) {
				return settle(best, q.Outcome)
			}
		case <-time.After(time.Until(start.Add(next))):
			if !resend {
				return settle(best, Lost)
			}
			resends = resends[1:]
			// Resend the queries one at a time, which also avoids the conntrack race between A and AAAA.
			again := e
			again.Types, again.Mode = missing(best), SerialReopen
			l.launch(ctx, again, true, results)
		}
	}
	return best
}

func missing(queries []Query) []Type {
	var types []Type
	for _, q := range queries {
		if q.Outcome == Pending {
			types = append(types, q.Type)
		}
	}
	return types
}

func settle(queries []Query, outcome Outcome) []Query {
	for i := range queries {
		if queries[i].Outcome == Pending {
			queries[i].Outcome = outcome
		}
	}
	return queries
}

// launch runs an exchange in the background and logs its queries. results must have room for them all.
func (l *Lookup) launch(ctx context.Context, e Exchange, resend bool, results chan<- Query) {
	panics.Go(ctx, &l.flights, func() {
		position := map[Type]int{}
		e.run(ctx, func(q Query) {
			q.Resend = resend
			l.mu.Lock()
			defer l.mu.Unlock()
			if q.Outcome == Pending {
				position[q.Type] = len(l.queries)
				l.queries = append(l.queries, q)
				return
			}
			l.queries[position[q.Type]] = q
			results <- q
		})
	})
}

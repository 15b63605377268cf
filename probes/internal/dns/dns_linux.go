// Package dns is the sensor that walks the search path and samples each DNS server.
package dns

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/kernel/pauses"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/panics"
	"podtriage/probes/internal/shared/resolver"
	"podtriage/probes/record"
)

const (
	// publishEvery is often enough for a live screen.
	publishEvery = 250 * time.Millisecond
	// walkLimit ends a walk down a long search path to a server that is slow at every step.
	walkLimit   = 30 * time.Second
	longestWait = method.LongestDNSWait
	maxWalks    = method.SearchWalks
	// rewalkAbove is the time that the search path must waste before it is walked again to confirm the figure.
	rewalkAbove = 20 * time.Millisecond
	// rewalkDelay is longer than a CFS period, so that one throttling cannot slow two walks.
	rewalkDelay       = 150 * time.Millisecond
	maxShownAddresses = 8
)

// session is the state of one start of the sensor.
type session struct {
	resolver *resolver.Resolver
	family   resolver.Family
	api      netip.Addr // the API Service's address; public addresses near it count as the cluster's
	plan     samplePlan
	inFlight chan struct{}
	pauses   *pauses.Heartbeat

	mu    sync.Mutex
	names []*nameRun
}

// nameRun holds the results for one name. session.mu guards it.
type nameRun struct {
	name       string
	walks      []searchWalk
	tallies    []*tally
	planned    int
	redirected bool
	done       bool
}

// searchWalk is one lookup down the search path.
type searchWalk struct {
	*resolver.Lookup
	paused time.Duration
}

// Measure runs the sensor.
func Measure(ctx context.Context, r *run.Run, publish func(*record.DNS)) {
	d := &session{resolver: r.NewResolver(), family: resolver.Family(r.Options.IPVersion), pauses: pauses.Start(ctx)}
	defer d.pauses.Stop()
	if api, err := netip.ParseAddrPort(r.Place.APIService); err == nil {
		d.api = api.Addr()
	}
	config := configOf(d.resolver.Config, r.Options)
	d.resolver.Config.Timeout = min(d.resolver.Config.Timeout, longestWait)
	asked := 0
	for _, name := range namesToLookUp(r, config.ClusterDomain) {
		d.names = append(d.names, &nameRun{name: name})
		if !d.resolver.IsLocal(name, d.family) {
			asked++
		}
	}
	if len(d.names) == 0 && !r.Named {
		publish(nil) // the last target may have been removed
		return
	}
	d.plan = planSample(r, max(asked, 1), len(d.resolver.Config.Types(d.family)))
	d.inFlight = make(chan struct{}, d.plan.concurrency)
	if !r.Named {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.Window)
		defer cancel()
	}

	var working sync.WaitGroup
	start := time.Now()
	for i, n := range d.names {
		panics.Go(ctx, &working, func() {
			run.SleepUntil(ctx, start.Add(time.Duration(i)*time.Second/lookupRate))
			d.examine(ctx, n)
		})
	}
	finished := run.WhenDone(&working)
	for last := false; !last; {
		result, fraction := d.record(config)
		publish(result)
		r.Progress(min(fraction, 0.99))
		select {
		case <-finished:
			last = true
		case <-time.After(publishEvery):
		}
	}
	result, _ := d.record(config)
	publish(result)
}

// namesToLookUp adds the API Service's name in a pod, unless the user asked about certain names.
func namesToLookUp(r *run.Run, clusterDomain string) []string {
	var names []string
	add := func(name string) {
		if !slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) }) {
			names = append(names, name)
		}
	}
	for _, name := range r.Options.Names {
		add(name)
	}
	for _, t := range r.Targets() {
		if !resolver.IsLiteral(t.Host) {
			add(t.Host)
		}
	}
	if r.Place.InPod && clusterDomain != "" && (!r.Named || len(r.Options.Names) == 0) {
		add("kubernetes.default.svc." + clusterDomain)
	}
	return names
}

// examine resolves the name down the search path. It then samples each server, and meanwhile repeats the walk if it was slow.
func (d *session) examine(ctx context.Context, n *nameRun) {
	walkCtx, cancel := context.WithTimeout(ctx, walkLimit)
	defer cancel()
	walk := func() *resolver.Lookup {
		var l *resolver.Lookup
		paused := d.pauses.During(func() { l = d.resolver.Lookup(walkCtx, n.name, d.family) })
		d.mu.Lock()
		defer d.mu.Unlock()
		n.walks = append(n.walks, searchWalk{l, paused})
		return l
	}
	first := walk()
	var working sync.WaitGroup
	panics.Go(ctx, &working, first.Wait)
	if name := nameToSample(first); name != "" {
		for _, s := range d.samplers(n, name, first) {
			panics.Go(ctx, &working, func() { s.run(ctx) })
		}
	}
	allReplied := !slices.ContainsFunc(first.Steps, func(s resolver.Step) bool { return !s.Outcome.Replied() })
	if len(first.Addrs) > 0 && allReplied && wastedTime(first) > rewalkAbove {
		for i := 1; i < maxWalks && run.SleepUntil(walkCtx, time.Now().Add(rewalkDelay)); i++ {
			panics.Go(ctx, &working, walk().Wait)
		}
	}
	working.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	n.done = true
}

// nameToSample picks the absolute name to query repeatedly: the one that resolved, or else the first that got any reply.
func nameToSample(l *resolver.Lookup) string {
	if len(l.Addrs) > 0 && len(l.Steps) > 0 {
		return l.Steps[len(l.Steps)-1].Name
	}
	for _, step := range l.Steps {
		if step.Outcome.Replied() {
			return step.Name
		}
	}
	return ""
}

package probes

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"podtriage/probes/internal/pauses"
	"podtriage/probes/internal/resolver"
)

const (
	// dnsPublishEvery is as often as a view draws.
	dnsPublishEvery = 100 * time.Millisecond
	// dnsWalkLimit ends a walk down a long search path to a server that is slow at every step.
	dnsWalkLimit = 30 * time.Second
	// longestDNSWait is the C library's default timeout. A reply later than this counts as lost, whatever resolv.conf says.
	longestDNSWait = 5 * time.Second
	// dnsWalks is how often a search path that took time is walked. The fastest
	// walk counts, so that a pause of ours or a cold cache is not taken for its cost.
	dnsWalks = 3
	// rewalkAbove spares the server those queries when the path took no time to speak of.
	rewalkAbove = 20 * time.Millisecond
	// rewalkPause is longer than the period in which a CPU limit pauses us.
	rewalkPause       = 150 * time.Millisecond
	maxShownAddresses = 8
)

// newResolver looks names up as the options say: --resolv-conf and --dns-server.
func (in *inputs) newResolver() *resolver.Resolver {
	text := resolver.SystemConfig()
	if file := in.options.ResolvConf; file != nil {
		text = string(file.Data)
	}
	res := resolver.New(text)
	if len(in.dnsServers) > 0 {
		res.Config.Servers = in.dnsServers
	}
	return res
}

// dnsRun is the state of one start of the DNS probe.
type dnsRun struct {
	resolver *resolver.Resolver
	family   resolver.Family
	api      netip.Addr // the API Service, near which a public address is still the cluster's
	plan     dnsPlan
	inFlight chan struct{}
	pauses   *pauses.Meter

	mu    sync.Mutex
	names []*nameRun
}

// nameRun is one name's part. dnsRun.mu guards it.
type nameRun struct {
	name    string
	walks   []dnsWalk
	tallies []*dnsTally
	planned int
	done    bool
}

// dnsWalk is one lookup down the search path.
type dnsWalk struct {
	*resolver.Lookup
	paused time.Duration
}

func measureDNS(ctx context.Context, r *run) {
	d := &dnsRun{resolver: r.newResolver(), family: resolver.Family(r.options.IPVersion), pauses: pauses.Start()}
	defer d.pauses.Stop()
	if api, err := netip.ParseAddrPort(r.place.APIService); err == nil {
		d.api = api.Addr()
	}
	config := dnsConfigOf(d.resolver.Config, r.options)
	d.resolver.Config.Timeout = min(d.resolver.Config.Timeout, longestDNSWait)
	asked := 0
	for _, name := range namesToLookUp(r, config.ClusterDomain) {
		d.names = append(d.names, &nameRun{name: name})
		if !d.resolver.IsLocal(name, d.family) {
			asked++
		}
	}
	if len(d.names) == 0 && !r.named {
		r.publish(func(s *Snapshot) { s.DNS = nil }) // the last target may have been removed
		return
	}
	d.plan = planDNS(r, max(asked, 1), len(d.resolver.Config.Types(d.family)))
	d.inFlight = make(chan struct{}, d.plan.concurrency)
	if !r.named {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.window)
		defer cancel()
	}

	var working sync.WaitGroup
	start := time.Now()
	for i, n := range d.names {
		working.Go(func() {
			sleepUntil(ctx, start.Add(time.Duration(i)*time.Second/dnsRate))
			d.examine(ctx, n)
		})
	}
	finished := whenDone(&working)
	for last := false; !last; {
		record, fraction := d.record(config)
		r.publish(func(s *Snapshot) { s.DNS = record })
		r.progress(min(fraction, 0.99))
		select {
		case <-finished:
			last = true
		case <-time.After(dnsPublishEvery):
		}
	}
	record, _ := d.record(config)
	r.publish(func(s *Snapshot) { s.DNS = record })
}

// namesToLookUp adds the API Service's name in a pod, unless the user asked about certain names.
func namesToLookUp(r *run, clusterDomain string) []string {
	var names []string
	add := func(name string) {
		if !slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) }) {
			names = append(names, name)
		}
	}
	for _, name := range r.options.Names {
		add(name)
	}
	for _, t := range r.targets() {
		if !resolver.IsLiteral(t.host) {
			add(t.host)
		}
	}
	if r.place.InPod && clusterDomain != "" && (!r.named || len(r.options.Names) == 0) {
		add("kubernetes.default.svc." + clusterDomain)
	}
	return names
}

// examine walks the search path, then samples each server while it walks again.
func (d *dnsRun) examine(ctx context.Context, n *nameRun) {
	walkCtx, cancel := context.WithTimeout(ctx, dnsWalkLimit)
	defer cancel()
	walk := func() *resolver.Lookup {
		var l *resolver.Lookup
		paused := d.pauses.During(func() { l = d.resolver.Lookup(walkCtx, n.name, d.family) })
		d.mu.Lock()
		defer d.mu.Unlock()
		n.walks = append(n.walks, dnsWalk{l, paused})
		return l
	}
	first := walk()
	var working sync.WaitGroup
	working.Go(first.Wait)
	if name := nameToSample(first); name != "" {
		for _, s := range d.samplers(n, name, first) {
			working.Go(func() { s.run(ctx) })
		}
	}
	allReplied := !slices.ContainsFunc(first.Steps, func(s resolver.Step) bool { return !s.Outcome.Replied() })
	if len(first.Addrs) > 0 && allReplied && wastedTime(first) > rewalkAbove {
		for i := 1; i < dnsWalks && sleepUntil(walkCtx, time.Now().Add(rewalkPause)); i++ {
			working.Go(walk().Wait)
		}
	}
	working.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	n.done = true
}

// nameToSample is the absolute name with the answer, or else the first that got any reply.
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

// sleepUntil says whether the time came before ctx ended.
func sleepUntil(ctx context.Context, when time.Time) bool {
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(when)):
	}
	return ctx.Err() == nil
}

func whenDone(group *sync.WaitGroup) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	return done
}

// Package connect is the sensor that times TCP handshakes, to find lost SYNs and unreachable peers.
package connect

import (
	"cmp"
	"context"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"podtriage/internal/method"
	"podtriage/internal/traffic"
	"podtriage/probes/internal/connect/engine"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/environments"
	"podtriage/probes/internal/shared/netscope"
	"podtriage/probes/internal/shared/panics"
	"podtriage/probes/internal/shared/resolver"
	"podtriage/probes/record"
)

const (
	// publishEvery is often enough for a live plot.
	publishEvery = 250 * time.Millisecond
	// resolveLimit allows for several lost DNS replies, and leaves most of a default run's time for connecting.
	resolveLimit = 4 * time.Second
	// maxSlowdown is how far a CPU limit may lower our rate. At that rate the default sample still ends in time.
	maxSlowdown  = 1.25
	maxAddresses = method.MaxAddresses
)

// keptState is what the sensor keeps across restarts, so that adding a target in the TUI loses no samples.
type keptState struct {
	engine  *engine.Engine
	config  engine.Config
	targets []*targetState
	// failure is why the engine could not be opened.
	failure error
	// spent counts the connects to each address by targets that were removed. They still count towards the safety caps.
	spent map[netip.AddrPort]int
}

// retire adds a removed target's connects to spent.
func (m *keptState) retire(t *targetState) {
	if t.flow != nil {
		m.spent[t.flow.Address()] += t.flow.Sent
	}
}

// session is one start of the sensor.
type session struct {
	*keptState
	run           *run.Run
	publishRecord func(*record.Connect)
	steering      run.Steering
	resolved      chan resolution
	resolving     sync.WaitGroup
	services      func() map[netip.Addr]string
	slowDown      float64 // divides the rate when the pod is near its CPU limit
}

type resolution struct {
	target *targetState
	addrs  []netip.Addr // the preferred one first
	err    error
}

// Sensor keeps its samples from one call of Measure to the next. Calls must not overlap. The zero value is ready.
type Sensor struct{ kept *keptState }

// Measure runs the sensor. A resumed run adds to the samples of the one before.
func (p *Sensor) Measure(ctx context.Context, r *run.Run, publish func(*record.Connect)) {
	switch earlier := p.kept; {
	case earlier == nil:
		p.kept = newKeptState(r.Options)
	case !r.Resumed:
		for _, t := range earlier.targets {
			earlier.retire(t)
		}
		p.kept = newKeptState(r.Options)
		p.kept.spent = earlier.spent
	}
	s := &session{keptState: p.kept, run: r, publishRecord: publish, resolved: make(chan resolution), slowDown: 1}
	s.services = sync.OnceValue(func() map[netip.Addr]string { return environments.ServicesByAddress(r.Inputs) })
	s.failure = s.engine.Open()
	defer s.engine.Close()
	ctx, cancel := context.WithCancel(ctx)
	s.loop(ctx)
	cancel()
	s.resolving.Wait()
	s.publish()
}

func newKeptState(options run.Options) *keptState {
	config := engine.Config{
		Schedule: engine.ReadSchedule(os.DirFS(string(procfs.Default))),
		Timeout:  cmp.Or(options.Timeout, defaultTimeout),
		HalfOpen: !options.NormalClose,
	}
	return &keptState{engine: engine.New(config), config: config, spent: map[netip.AddrPort]int{}}
}

func (s *session) loop(ctx context.Context) {
	steered := s.steer(ctx)
	var published time.Time
	for ctx.Err() == nil {
		now := time.Now()
		for _, t := range s.targets {
			s.replan(t, now)
		}
		if now.Sub(published) >= publishEvery {
			published = now
			s.slowDown = s.run.Pace.SlowDown(maxSlowdown)
			s.publish()
		}
		if !slices.ContainsFunc(s.targets, (*targetState).busy) {
			return
		}
		select {
		case <-steered:
			steered, published = s.steer(ctx), time.Time{}
		case answer := <-s.resolved:
			s.start(ctx, answer)
		default:
			s.engine.Step()
		}
	}
}

// steer adds and removes targets to match what the user has chosen. It returns a channel that signals the next change.
func (s *session) steer(ctx context.Context) <-chan struct{} {
	steering, steered := s.run.Steering()
	if steering.CapsLifted && !s.steering.CapsLifted {
		for _, t := range s.targets {
			if t.plan.cap != "" {
				t.since = time.Now() // restart its clock, so that the rest of its sample has time
			}
		}
	}
	s.steering = steering
	var wanted []*targetState
	for _, named := range steering.Targets {
		wanted = append(wanted, s.want(ctx, named, record.ConnectNamed))
	}
	api, err := traffic.ParseTarget(s.run.Place.APIService)
	if err == nil && !slices.Contains(traffic.Labels(steering.Targets), api.Label) {
		wanted = append(wanted, s.want(ctx, api, record.ConnectControl))
	}
	for _, t := range s.targets {
		sameHost := func(other *targetState) bool { return other.role == record.ConnectNamed && other.addr == t.addr }
		switch {
		case t.role == record.ConnectClosedPort && slices.ContainsFunc(wanted, sameHost):
			wanted = append(wanted, t)
		case !slices.Contains(wanted, t) && t.flow != nil:
			s.retire(t)
			for _, flow := range t.flows() {
				s.engine.Remove(flow)
			}
		}
	}
	s.targets = wanted
	return steered
}

// want returns the target's state. For a new target it starts the DNS lookup.
func (s *session) want(ctx context.Context, named traffic.Target, role record.ConnectRole) *targetState {
	for _, t := range s.targets {
		if t.Label == named.Label && t.role == role {
			return t
		}
	}
	t := &targetState{Target: named, role: role, since: time.Now()}
	panics.Go(ctx, &s.resolving, func() {
		answer := resolution{target: t}
		answer.addrs, answer.err = s.resolve(ctx, named.Host)
		select {
		case s.resolved <- answer:
		case <-ctx.Done():
		}
	})
	return t
}

func (s *session) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr.Unmap()}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, resolveLimit)
	defer cancel()
	resolved, err := s.run.NewResolver().Resolve(ctx, host, resolver.Family(s.run.Options.IPVersion))
	var addrs []netip.Addr
	for _, addr := range resolved {
		addr = addr.Unmap()
		if len(addrs) < maxAddresses && !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs, err
}

// start begins to connect to a resolved target, and to the closed port on its host.
func (s *session) start(ctx context.Context, answer resolution) {
	t := answer.target
	t.err = cmp.Or(answer.err, s.failure)
	if t.err != nil || !slices.Contains(s.targets, t) {
		return
	}
	api, _ := netip.ParseAddrPort(s.run.Place.APIService) // the zero value matches nothing
	t.addr = answer.addrs[0]
	t.scope = netscope.Of(answer.addrs[0], api.Addr())
	t.flow = s.engine.Add(netip.AddrPortFrom(t.addr, t.Port), engine.Plan{})
	for _, addr := range answer.addrs[1:] {
		t.others = append(t.others, s.engine.Add(netip.AddrPortFrom(addr, t.Port), engine.Plan{}))
	}
	s.locate(ctx, t)
	t.flow.RefusalIsAnswer = t.role == record.ConnectClosedPort

	port := uint16(s.run.Options.ClosedPort)
	covered := func(other *targetState) bool { return other.role == record.ConnectClosedPort && other.addr == t.addr }
	if t.role == record.ConnectNamed && port != 0 && port != t.Port && !slices.ContainsFunc(s.targets, covered) {
		closed := &targetState{role: record.ConnectClosedPort, since: t.since}
		closed.Label = netip.AddrPortFrom(t.addr, port).String()
		closed.Port = port
		s.targets = append(s.targets, closed)
		s.start(ctx, resolution{target: closed, addrs: answer.addrs[:1]})
	}
}

// locate finds out whether the target is served inside the pod's own network namespace, directly or through a local proxy.
func (s *session) locate(ctx context.Context, t *targetState) {
	var listErr error
	if t.role == record.ConnectNamed && !t.addr.IsLoopback() {
		t.service = s.services()[t.addr]
		t.listensHere, listErr = listensFor(ctx, t.Port)
	}
	if !netscope.IsLocal(t.addr) {
		if t.role != record.ConnectClosedPort {
			t.flow.OnFirstConnect = func(ours netip.AddrPort) { t.answerer, t.answererErr = findAnswerer(ours) }
		}
		return
	}
	elsewhere := t.scope
	t.scope = record.ConnectLocal
	if t.role == record.ConnectNamed && t.addr.IsGlobalUnicast() && !t.listensHere && listErr == nil {
		// A port that answers with no listener is forwarded, as a NodePort or a hostPort is.
		t.flow.OnFirstConnect = func(netip.AddrPort) {
			if listens, _ := listensFor(ctx, t.Port); !listens {
				t.scope = elsewhere
			}
		}
	}
}

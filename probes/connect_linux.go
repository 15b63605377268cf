package probes

import (
	"cmp"
	"context"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"podtriage/probes/internal/connect"
	"podtriage/probes/internal/procfs"
	"podtriage/probes/internal/resolver"
)

const (
	// connectPublishEvery is often enough for a live plot.
	connectPublishEvery = 250 * time.Millisecond
	// connectResolveLimit survives several lost replies, and leaves most of a
	// default run's window for connecting.
	connectResolveLimit = 4 * time.Second
	// maxConnectAddresses is how many of a name's addresses are tried.
	maxConnectAddresses = 8
)

// connectMemory is what the probe keeps between its starts, so that a change of
// steering loses no samples.
type connectMemory struct {
	engine  *connect.Engine
	config  connect.Config
	targets []*connectee
	// failure is why the engine could not be opened.
	failure error
}

// connectSession is one start of the probe.
type connectSession struct {
	*connectMemory
	run       *run
	wishes    steering
	resolved  chan resolution
	resolving sync.WaitGroup
}

type resolution struct {
	target *connectee
	addrs  []netip.Addr // the preferred one first
	err    error
}

func measureConnect(ctx context.Context, r *run) {
	s := &connectSession{connectMemory: r.connects, run: r, resolved: make(chan resolution)}
	s.open()
	ctx, cancel := context.WithCancel(ctx)
	s.loop(ctx)
	cancel()
	s.resolving.Wait()
	s.publish()
	s.engine.Close()
}

func (s *connectSession) open() {
	if !s.run.resumed || s.engine == nil {
		options := s.run.options
		config := connect.Config{
			Schedule: connect.ReadSchedule(os.DirFS(string(procfs.Default))),
			Timeout:  cmp.Or(options.Timeout, defaultConnectTimeout),
			HalfOpen: !options.NormalClose,
		}
		*s.connectMemory = connectMemory{engine: connect.New(config), config: config}
	}
	s.failure = s.engine.Open()
}

func (s *connectSession) loop(ctx context.Context) {
	steered := s.steer(ctx)
	var published time.Time
	for ctx.Err() == nil {
		now := time.Now()
		for _, t := range s.targets {
			s.replan(t, now)
		}
		if now.Sub(published) >= connectPublishEvery {
			published = now
			s.publish()
		}
		if !slices.ContainsFunc(s.targets, (*connectee).busy) {
			return
		}
		select {
		case <-steered:
			steered, published = s.steer(ctx), time.Time{}
		case answer := <-s.resolved:
			s.start(answer)
		default:
			s.engine.Step()
		}
	}
}

// steer brings the targets in line with the present wishes.
func (s *connectSession) steer(ctx context.Context) <-chan struct{} {
	wishes, steered := s.run.steering()
	if wishes.capsLifted && !s.wishes.capsLifted {
		for _, t := range s.targets {
			if t.plan.cap != "" {
				t.since = time.Now() // the rest of its sample needs time of its own
			}
		}
	}
	s.wishes = wishes
	var wanted []*connectee
	for _, named := range wishes.targets {
		wanted = append(wanted, s.want(ctx, named, ConnectNamed))
	}
	api, err := parseTarget(s.run.place.APIService)
	if err == nil && !slices.Contains(labelsOf(wishes.targets), api.label) {
		wanted = append(wanted, s.want(ctx, api, ConnectControl))
	}
	for _, t := range s.targets {
		sameHost := func(other *connectee) bool { return other.role == ConnectNamed && other.addr == t.addr }
		switch {
		case t.role == ConnectClosedPort && slices.ContainsFunc(wanted, sameHost):
			wanted = append(wanted, t)
		case !slices.Contains(wanted, t) && t.flow != nil:
			for _, flow := range t.flows() {
				s.engine.Remove(flow)
			}
		}
	}
	s.targets = wanted
	return steered
}

// want gives the target's state, and begins to resolve a target that is new.
func (s *connectSession) want(ctx context.Context, named target, role ConnectRole) *connectee {
	for _, t := range s.targets {
		if t.label == named.label && t.role == role {
			return t
		}
	}
	t := &connectee{target: named, role: role, since: time.Now()}
	s.resolving.Go(func() {
		answer := resolution{target: t}
		answer.addrs, answer.err = s.resolve(ctx, named.host)
		select {
		case s.resolved <- answer:
		case <-ctx.Done():
		}
	})
	return t
}

func (s *connectSession) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr.Unmap()}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, connectResolveLimit)
	defer cancel()
	resolved, err := s.run.newResolver().Resolve(ctx, host, resolver.Family(s.run.options.IPVersion))
	var addrs []netip.Addr
	for _, addr := range resolved {
		if addr = addr.Unmap(); len(addrs) < maxConnectAddresses && !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs, err
}

// start begins to connect to a resolved target, and to the closed port on its host.
func (s *connectSession) start(answer resolution) {
	t := answer.target
	if t.err = cmp.Or(answer.err, s.failure); t.err != nil || !slices.Contains(s.targets, t) {
		return
	}
	api, _ := netip.ParseAddrPort(s.run.place.APIService) // the zero value matches nothing
	t.addr, t.scope = answer.addrs[0], scopeOf(answer.addrs[0], api.Addr())
	t.flow = s.engine.Add(netip.AddrPortFrom(t.addr, t.port), connect.Plan{})
	for _, addr := range answer.addrs[1:] {
		t.others = append(t.others, s.engine.Add(netip.AddrPortFrom(addr, t.port), connect.Plan{}))
	}
	if connect.IsLocal(t.addr) {
		t.scope = ConnectLocal
	} else if t.role != ConnectClosedPort {
		t.flow.OnFirstConnect = func(ours netip.AddrPort) { t.answerer, t.answererErr = findAnswerer(ours) }
	}
	t.flow.RefusalIsAnswer = t.role == ConnectClosedPort

	port := uint16(s.run.options.ClosedPort)
	covered := func(other *connectee) bool { return other.role == ConnectClosedPort && other.addr == t.addr }
	if t.role == ConnectNamed && port != 0 && port != t.port && !slices.ContainsFunc(s.targets, covered) {
		closed := &connectee{role: ConnectClosedPort, since: t.since}
		closed.label, closed.port = netip.AddrPortFrom(t.addr, port).String(), port
		s.targets = append(s.targets, closed)
		s.start(resolution{target: closed, addrs: answer.addrs[:1]})
	}
}

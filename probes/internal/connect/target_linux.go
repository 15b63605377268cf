package connect

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"podtriage/internal/method"

	"golang.org/x/sys/unix"

	"podtriage/internal/traffic"
	"podtriage/probes/internal/connect/engine"
	"podtriage/probes/internal/kernel/sockdiag"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

const (
	// lastSendMargin stops a default run's sending early enough to see the 1 s retransmit of its last connect.
	lastSendMargin = 1200 * time.Millisecond
	// windowGrace is extra time after the run's end, in which its last connect can still time out.
	windowGrace          = 500 * time.Millisecond
	otherAddressConnects = method.OtherAddressConnects
)

// targetState is one target's progress.
type targetState struct {
	traffic.Target
	role  record.ConnectRole
	since time.Time // when its time began to count
	err   error     // why it could not start

	// The rest is set once the name is resolved.
	addr        netip.Addr
	scope       record.ConnectScope
	service     string
	listensHere bool
	flow        *engine.Target
	others      []*engine.Target // one for each further address of the name
	sample      int              // the number of attempts planned, not counting those after extended is set
	plan        plan             // what is in force now
	extended    bool             // the user chose to keep connecting after the planned attempts
	unfinished  int              // attempts still in flight when the time ran out
	answerer    netip.AddrPort
	answererErr error
}

func (t *targetState) flows() []*engine.Target { return append([]*engine.Target{t.flow}, t.others...) }

func (t *targetState) busy() bool {
	unfinished := func(flow *engine.Target) bool { return !flow.Done() }
	return t.err == nil && (t.flow == nil || unfinished(t.flow) || slices.ContainsFunc(t.others, unfinished))
}

// sameAddress sums up the other targets that have one target's address and port, such as several URLs of one server.
type sameAddress struct{ count, sent int }

func (s *session) sameAddressAs(t *targetState) (r sameAddress) {
	r.sent = s.spent[t.flow.Address()]
	for _, other := range s.targets {
		if other != t && other.flow != nil && other.flow.Address() == t.flow.Address() {
			r.count, r.sent = r.count+1, r.sent+other.flow.Sent
		}
	}
	return r
}

// replan sets what the engine may still send to t.
func (s *session) replan(t *targetState, now time.Time) {
	if t.flow == nil {
		return
	}
	o := s.run.Options
	withinCaps := func(p plan) plan {
		if s.steering.CapsLifted {
			return p
		}
		if t.role == record.ConnectControl && onAzure(s.run.Place.Kernel) {
			return p.capped(o, record.ConnectPublic, t.Port, s.sameAddressAs(t))
		}
		return p.capped(o, t.scope, t.Port, s.sameAddressAs(t))
	}
	t.plan = withinCaps(sampleOf(o, t.role))
	age := now.Sub(t.since)
	timeIsUp := o.Duration > 0 && age >= o.Duration || keepsToWindow(o) && age >= s.run.Window-lastSendMargin
	if timeIsUp && t.flow.Sent < t.plan.count {
		t.plan.count, t.plan.cap = t.flow.Sent, ""
	}
	if !t.extended {
		t.sample = t.plan.count
	}

	if s.steering.KeepConnecting && t.flow.Sent >= t.sample {
		t.plan = withinCaps(plan{count: unlimitedConnects, rate: safeRate(o, t.plan.rate)})
		t.extended = true
	}
	t.flow.Plan = engine.Plan{Count: t.plan.count, Rate: t.plan.rate, Concurrency: concurrencyFor(o, t.plan.rate, s.config.Timeout)}
	if !s.run.Named && keepsToWindow(o) {
		t.flow.Plan.Rate /= s.slowDown
	}
	for _, other := range t.others {
		other.Plan = t.flow.Plan
		other.Plan.Count = min(t.plan.count, otherAddressConnects)
	}

	if keepsToWindow(o) && !t.extended && age >= s.run.Window+windowGrace && t.busy() {
		t.unfinished += t.flow.InFlight
		for _, flow := range t.flows() {
			s.engine.Abandon(flow)
		}
	}
}

// keepsToWindow reports whether the user left count, rate and times at their defaults. The run must then end on time,
// even after a slow DNS lookup or on a starved CPU.
func keepsToWindow(o run.Options) bool {
	return o.Count == 0 && o.Duration == 0 && o.Rate == 0 && !o.Unpaced && o.Concurrency == 0 && o.Timeout == 0
}

// fraction is how much of its planned work t has done.
func (s *session) fraction(t *targetState) float64 {
	const almost = 0.99
	switch {
	case !t.busy():
		return 1
	case t.flow == nil:
		return 0
	case t.flow.Attempts >= t.sample:
		return 1
	}
	done := float64(t.flow.Attempts) / float64(t.sample)
	if duration := s.run.Options.Duration; duration > 0 {
		done = max(done, float64(time.Since(t.since))/float64(duration))
	}
	return min(done, almost)
}

// findAnswerer looks for the server's end of our connection in the pod's network namespace. It is there when iptables
// redirected our SYN to a local proxy, such as a mesh's sidecar.
func findAnswerer(ours netip.AddrPort) (answerer netip.AddrPort, err error) {
	const synReceived sockdiag.State = 1 << unix.BPF_TCP_SYN_RECV
	const answering = (sockdiag.Connected | synReceived) &^ (sockdiag.SynSent | sockdiag.TimeWait)
	err = new(sockdiag.Lister).Each(context.Background(), answering, func(socket sockdiag.Socket) {
		if socket.Remote == ours {
			answerer = socket.Local
		}
	})
	return answerer, err
}

// listensFor reports whether a socket in our network namespace listens on the port, on more than loopback.
func listensFor(ctx context.Context, port uint16) (listens bool, err error) {
	err = new(sockdiag.Lister).Each(ctx, sockdiag.Listen, func(socket sockdiag.Socket) {
		listens = listens || socket.Local.Port() == port && !socket.Local.Addr().IsLoopback()
	})
	return listens, err
}

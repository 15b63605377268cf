package probes

import (
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/internal/dnsstage"
	"podtriage/probes/internal/connect"
	"podtriage/test/testlab"
)

func TestConnectPlans(t *testing.T) {
	for _, tc := range []struct {
		name    string
		options Options
		role    ConnectRole
		scope   ConnectScope
		port    uint16
		want    connectPlan
	}{
		{"default", Options{}, ConnectNamed, ConnectPrivate, 80, connectPlan{300, 50, ""}},
		{"public", Options{}, ConnectNamed, ConnectPublic, 80, connectPlan{50, 50, ConnectCapPublic}},
		{"public MySQL", Options{}, ConnectNamed, ConnectPublic, 3306, connectPlan{20, 50, ConnectCapMySQL}},
		{"duration", Options{Duration: time.Hour}, ConnectNamed, ConnectPrivate, 80, connectPlan{unlimitedConnects, 50, ""}},
		{"duration lifts no cap", Options{Duration: time.Hour}, ConnectNamed, ConnectLocal, 3306, connectPlan{20, 50, ConnectCapMySQL}},
		{"count lifts the cap", Options{Count: 999}, ConnectNamed, ConnectPublic, 80, connectPlan{999, 50, ""}},
		{"share", Options{Share: 5}, ConnectNamed, ConnectPrivate, 80, connectPlan{60, 10, ""}},
		{"a share that does not divide", Options{Share: 8}, ConnectNamed, ConnectPrivate, 80, connectPlan{38, 6.25, ""}},
		{"share of a rate and a cap", Options{Share: 4, Rate: 100}, ConnectNamed, ConnectPublic, 80, connectPlan{12, 25, ConnectCapPublic}},
		{"share below one attempt", Options{Share: 25}, ConnectNamed, ConnectPrivate, 3306, connectPlan{1, 2, ConnectCapMySQL}},
		{"control under heavy flags", Options{Count: 1e6, Unpaced: true}, ConnectControl, ConnectPrivate, 443, connectPlan{300, 50, ""}},
	} {
		if got := sampleOf(tc.options, tc.role).capped(tc.options, tc.scope, tc.port, rivals{}); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", tc.name, got, tc.want)
		}
	}
}

func TestConnectScopes(t *testing.T) {
	api := netip.MustParseAddr("34.118.224.1")
	for addr, want := range map[string]ConnectScope{
		"10.0.0.1": ConnectPrivate, "100.64.3.4": ConnectPrivate, "169.254.20.10": ConnectPrivate,
		"fd00::1": ConnectPrivate, "::ffff:192.168.0.1": ConnectPrivate, "34.118.230.9": ConnectPrivate,
		"34.118.240.1": ConnectPublic, "203.0.113.7": ConnectPublic, "2001:db8::1": ConnectPublic,
	} {
		if got := scopeOf(netip.MustParseAddr(addr), api); got != want {
			t.Errorf("%s is %s, want %s", addr, got, want)
		}
	}
}

// connectListener accepts nothing, which half-open connects do not need.
func connectListener(t *testing.T, address string) string {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func startConnects(t *testing.T, options Options) *Collector {
	t.Helper()
	t.Setenv("KUBERNETES_SERVICE_HOST", "") // no control, even if the tests run in a pod
	options.Probes = []Probe{ProbeConnect}
	c, err := Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Stop() })
	return c
}

// awaitConnects gives the target's record once it meets the condition.
func awaitConnects(t *testing.T, c *Collector, label, what string, ready func(ConnectTarget) bool) (found ConnectTarget) {
	t.Helper()
	testlab.Eventually(t, label+" "+what, func() bool {
		record := c.Snapshot().Connect
		return record != nil && slices.ContainsFunc(record.Targets, func(target ConnectTarget) bool {
			found = target
			return target.Target == label && ready(target)
		})
	})
	return found
}

func connectsDone(t ConnectTarget) bool { return t.Done }

func TestConnectSteeringKeepsSamples(t *testing.T) {
	first, second := connectListener(t, "127.0.0.1:0"), connectListener(t, "127.0.0.1:0")
	c := startConnects(t, Options{Targets: []string{first}, Count: 30, Unpaced: true})
	<-c.Done()
	before := awaitConnects(t, c, first, "to end", connectsDone)

	if err := c.AddTarget(second); err != nil {
		t.Fatal(err)
	}
	awaitConnects(t, c, second, "to end", connectsDone)
	if after := awaitConnects(t, c, first, "to be kept", connectsDone); after.Attempts != 30 || !slices.Equal(after.Recent, before.Recent) {
		t.Errorf("adding a target changed the other's %d samples", after.Attempts)
	}

	c.KeepConnecting(true)
	going := awaitConnects(t, c, first, "to go on", func(t ConnectTarget) bool { return t.Attempts > 35 })
	if going.RatePerS != safeConnectRate || going.Planned != 0 || !c.Snapshot().Complete() {
		t.Errorf("going on at %v a second, towards %d; progress %v", going.RatePerS, going.Planned, c.Snapshot().Progress)
	}
	if err := c.RemoveTarget(second); err != nil {
		t.Fatal(err)
	}
	testlab.Eventually(t, "the target to go", func() bool { return len(c.Snapshot().Connect.Targets) == 1 })
	c.KeepConnecting(false)
	if last := awaitConnects(t, c, first, "to stop", connectsDone); last.Attempts < going.Attempts || last.Planned != last.Attempts {
		t.Errorf("stopped at %d of %d, after %d", last.Attempts, last.Planned, going.Attempts)
	}

	if err := c.Rerun(ProbeConnect); err != nil {
		t.Fatal(err)
	}
	awaitConnects(t, c, first, "to start afresh", func(t ConnectTarget) bool { return t.Done && t.Attempts == 30 })
}

func TestKeepConnectingStaysWithinTheCaps(t *testing.T) {
	if !testlab.Isolate(t) {
		return
	}
	mysql, other := connectListener(t, "127.0.0.1:3306"), connectListener(t, "127.0.0.1:0")
	c := startConnects(t, Options{Targets: []string{mysql, other}, Unpaced: true})
	c.KeepConnecting(true)
	awaitConnects(t, c, other, "to go on", func(t ConnectTarget) bool { return t.Attempts > defaultConnects+10 })
	if held := awaitConnects(t, c, mysql, "to end", connectsDone); held.Attempts != mysqlCap || held.Cap != ConnectCapMySQL {
		t.Errorf("%d attempts under the cap %q", held.Attempts, held.Cap)
	}
	c.LiftCaps(true)
	awaitConnects(t, c, mysql, "to pass its cap", func(t ConnectTarget) bool { return t.Attempts > mysqlCap && t.Cap == "" })
	c.LiftCaps(false)
	awaitConnects(t, c, mysql, "to stop again", func(t ConnectTarget) bool { return t.Done && t.Cap == ConnectCapMySQL })
}

func TestConnectSurvivesALostDNSReply(t *testing.T) {
	_, port, _ := net.SplitHostPort(connectListener(t, "127.0.0.1:0"))
	queries := 0
	server, err := dnsstage.Start(func(dnsstage.Query) dnsstage.Reply {
		queries++
		return dnsstage.Reply{Addrs: []netip.Addr{netip.MustParseAddr("127.0.0.1")}, Drop: queries == 1}
	})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	target := "db.test.:" + port
	c := startConnects(t, Options{Targets: []string{target}, DNSServers: []string{server.Addr().String()}, IPVersion: 4, Count: 50, Unpaced: true})
	got := awaitConnects(t, c, target, "to end", connectsDone)
	if asked := len(server.TakeLog()); got.Clean != 50 || asked < 2 || asked > 10 {
		t.Errorf("%d clean connects after %d queries; error %q", got.Clean, asked, got.Error)
	}
}

func TestADefaultRunKeepsToItsWindow(t *testing.T) {
	var plain net.ListenConfig
	plain.SetMultipathTCP(false) // it lacks IP_MINTTL
	silent, err := plain.Listen(t.Context(), "tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	// No packet has this TTL, so every SYN is dropped.
	raw, _ := silent.(*net.TCPListener).SyscallConn()
	if raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_MINTTL, 255) }) != nil || err != nil {
		t.Fatal(err)
	}
	engine := connect.New(connect.Config{Timeout: time.Hour, HalfOpen: true})
	if err := engine.Open(); err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	s := &connectSession{connectMemory: &connectMemory{engine: engine}, run: &run{inputs: &inputs{}, window: defaultWindow}}
	late := &connectee{role: ConnectNamed, flow: engine.Add(silent.Addr().(*net.TCPAddr).AddrPort(), connect.Plan{})}
	s.replan(late, late.since)
	engine.Step()

	s.replan(late, late.since.Add(defaultWindow-time.Second))
	sent := late.flow.Sent
	engine.Step()
	if late.flow.Sent != sent || !late.busy() {
		t.Errorf("near the window's end: %d sent after %d, busy %v", late.flow.Sent, sent, late.busy())
	}
	s.replan(late, late.since.Add(defaultWindow+windowGrace))
	if got := late.record(engine.Started); !got.Done || got.InFlight != sent || got.Attempts != 0 || sent == 0 {
		t.Errorf("after the window: %+v", got)
	}
}

package probes

import (
	"net"
	"net/netip"
	"slices"
	"testing"

	"podtriage/internal/dnsstage"
	"podtriage/probes/record"
	"podtriage/test/testlab"
)

// The limits that the manual promises.
const (
	defaultConnects = 300
	safeConnectRate = 50
	mysqlCap        = 20
)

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
	options.Sensors = []record.Sensor{record.SensorConnect}
	c, err := Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Stop() })
	return c
}

// awaitConnects gives the target's record once it meets the condition.
func awaitConnects(t *testing.T, c *Collector, label, what string, ready func(record.ConnectTarget) bool) (found record.ConnectTarget) {
	t.Helper()
	testlab.Eventually(t, label+" "+what, func() bool {
		measured := c.Snapshot().Connect
		return measured != nil && slices.ContainsFunc(measured.Targets, func(target record.ConnectTarget) bool {
			found = target
			return target.Target == label && ready(target)
		})
	})
	return found
}

func connectsDone(t record.ConnectTarget) bool { return t.Done }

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
	going := awaitConnects(t, c, first, "to go on", func(t record.ConnectTarget) bool { return t.Attempts > 35 })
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

	if err := c.Rerun(record.SensorConnect); err != nil {
		t.Fatal(err)
	}
	awaitConnects(t, c, first, "to start afresh", func(t record.ConnectTarget) bool { return t.Done && t.Attempts == 30 })
}

func TestKeepConnectingStaysWithinTheCaps(t *testing.T) {
	if !testlab.Isolate(t) {
		return
	}
	mysql, other := connectListener(t, "127.0.0.1:3306"), connectListener(t, "127.0.0.1:0")
	c := startConnects(t, Options{Targets: []string{mysql, other}, Unpaced: true})
	c.KeepConnecting(true)
	awaitConnects(t, c, other, "to go on", func(t record.ConnectTarget) bool { return t.Attempts > defaultConnects+10 })
	if held := awaitConnects(t, c, mysql, "to end", connectsDone); held.Attempts != mysqlCap || held.Cap != record.ConnectCapMySQL {
		t.Errorf("%d attempts under the cap %q", held.Attempts, held.Cap)
	}
	c.LiftCaps(true)
	awaitConnects(t, c, mysql, "to pass its cap", func(t record.ConnectTarget) bool { return t.Attempts > mysqlCap && t.Cap == "" })
	c.LiftCaps(false)
	awaitConnects(t, c, mysql, "to stop again", func(t record.ConnectTarget) bool { return t.Done && t.Cap == record.ConnectCapMySQL })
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
	c := startConnects(t, Options{Targets: []string{target}, DNSServers: []string{server.Addr().String()}, IPVersion: 4, Count: 50,
		Unpaced: true})
	got := awaitConnects(t, c, target, "to end", connectsDone)
	if asked := len(server.TakeLog()); got.Clean != 50 || asked < 2 || asked > 10 {
		t.Errorf("%d clean connects after %d queries; error %q", got.Clean, asked, got.Error)
	}
}

func TestRerunsShareOneSafetyCap(t *testing.T) {
	if !testlab.Isolate(t) {
		return
	}
	mysql := connectListener(t, "127.0.0.1:3306")
	c := startConnects(t, Options{Targets: []string{mysql}, Unpaced: true})
	awaitConnects(t, c, mysql, "to use up its cap", func(t record.ConnectTarget) bool { return t.Done && t.Attempts == mysqlCap })
	if err := c.Rerun(record.SensorConnect); err != nil {
		t.Fatal(err)
	}
	awaitConnects(t, c, mysql, "to make a single try", func(t record.ConnectTarget) bool { return t.Done && t.Attempts == 1 })
}

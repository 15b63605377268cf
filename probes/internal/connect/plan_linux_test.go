package connect

import (
	"net"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/connect/engine"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

func TestConnectPlans(t *testing.T) {
	for _, tc := range []struct {
		name    string
		options run.Options
		role    record.ConnectRole
		scope   record.ConnectScope
		port    uint16
		want    plan
	}{
		{"default", run.Options{}, record.ConnectNamed, record.ConnectPrivate, 80, plan{300, 50, ""}},
		{"public", run.Options{}, record.ConnectNamed, record.ConnectPublic, 80, plan{50, 50, record.ConnectCapPublic}},
		{"public MySQL", run.Options{}, record.ConnectNamed, record.ConnectPublic, 3306, plan{20, 50, record.ConnectCapMySQL}},
		{"duration", run.Options{Duration: time.Hour}, record.ConnectNamed, record.ConnectPrivate, 80, plan{unlimitedConnects, 50, ""}},
		{"duration lifts no cap", run.Options{Duration: time.Hour}, record.ConnectNamed, record.ConnectLocal, 3306,
			plan{20, 50, record.ConnectCapMySQL}},
		{"count lifts the cap", run.Options{Count: 999}, record.ConnectNamed, record.ConnectPublic, 80, plan{999, 50, ""}},
		{"share", run.Options{Share: 5}, record.ConnectNamed, record.ConnectPrivate, 80, plan{60, 10, ""}},
		{"a share that does not divide", run.Options{Share: 8}, record.ConnectNamed, record.ConnectPrivate, 80, plan{38, 6.25, ""}},
		{"share of a rate and a cap", run.Options{Share: 4, Rate: 100}, record.ConnectNamed, record.ConnectPublic, 80,
			plan{12, 25, record.ConnectCapPublic}},
		{"share below one attempt", run.Options{Share: 25}, record.ConnectNamed, record.ConnectPrivate, 3306, plan{1, 2, record.ConnectCapMySQL}},
		{"control under heavy flags", run.Options{Count: 1e6, Unpaced: true}, record.ConnectControl, record.ConnectPrivate, 443,
			plan{300, 50, ""}},
	} {
		if got := sampleOf(tc.options, tc.role).capped(tc.options, tc.scope, tc.port, sameAddress{}); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", tc.name, got, tc.want)
		}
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
	e := engine.New(engine.Config{Timeout: time.Hour, HalfOpen: true})
	if err := e.Open(); err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	s := &session{keptState: &keptState{engine: e}, run: &run.Run{Inputs: &run.Inputs{}, Window: run.DefaultWindow}}
	late := &targetState{role: record.ConnectNamed, flow: e.Add(silent.Addr().(*net.TCPAddr).AddrPort(), engine.Plan{})}
	s.replan(late, late.since)
	e.Step()

	s.replan(late, late.since.Add(run.DefaultWindow-time.Second))
	sent := late.flow.Sent
	e.Step()
	if late.flow.Sent != sent || !late.busy() {
		t.Errorf("near the window's end: %d sent after %d, busy %v", late.flow.Sent, sent, late.busy())
	}
	s.replan(late, late.since.Add(run.DefaultWindow+windowGrace))
	if got := late.record(e.Started); !got.Done || got.InFlight != sent || got.Attempts != 0 || sent == 0 {
		t.Errorf("after the window: %+v", got)
	}
}

func TestTheControlSparesAzuresPorts(t *testing.T) {
	for kernel, want := range map[string]int{"5.15.0-1079-azure": 50, "6.6.64.2-9.azl3": 50, "5.15.176.3-3.cm2": 50, "6.8.0-1021-aws": 300} {
		m := newKeptState(run.Options{})
		s := &session{keptState: m, run: &run.Run{Inputs: &run.Inputs{Place: record.Place{Kernel: kernel}}}, slowDown: 1}
		s.run.Window = time.Minute
		control := &targetState{role: record.ConnectControl, scope: record.ConnectPrivate, since: time.Now(), flow: new(engine.Target)}
		s.replan(control, time.Now())
		if got := control.flow.Plan.Count; got != want {
			t.Errorf("%s: %d connects, want %d", kernel, got, want)
		}
	}
}

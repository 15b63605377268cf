package engine

import (
	"errors"
	"net/netip"
	"os"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/sys/unix"
)

// longTimeout is out of reach even of a very busy machine.
const longTimeout = time.Minute

// A server is a loopback socket under the test's full control.
type server struct {
	fd      int
	address netip.AddrPort
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// closedPort is bound, so that nobody else takes the port, but not listening.
func closedPort(tb testing.TB) server {
	tb.Helper()
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	must(tb, err)
	tb.Cleanup(func() { closeSocket(fd) })
	must(tb, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	return server{fd, localAddress(fd)}
}

func listen(tb testing.TB) server {
	tb.Helper()
	s := closedPort(tb)
	must(tb, unix.Listen(s.fd, 4096))
	return s
}

// dropSYNs makes the kernel drop what arrives, by asking for a TTL that nothing has.
func (s server) dropSYNs(tb testing.TB, drop bool) {
	tb.Helper()
	must(tb, unix.SetsockoptInt(s.fd, unix.IPPROTO_IP, unix.IP_MINTTL, 255*count(drop)))
}

func newEngine(tb testing.TB, timeout time.Duration) *Engine {
	tb.Helper()
	e := New(Config{Schedule: ReadSchedule(os.DirFS("/proc")), Timeout: timeout, HalfOpen: true})
	must(tb, e.Open())
	tb.Cleanup(e.Close)
	return e
}

func runToEnd(e *Engine) {
	for !e.Done() {
		e.Step()
	}
}

func unpaced(count int) Plan { return Plan{Count: count, Concurrency: 256} }

func TestNormalCloseIsSeenByTheServer(t *testing.T) {
	s, e := listen(t), newEngine(t, longTimeout)
	e.config.HalfOpen = false
	target := e.Add(s.address, unpaced(20))
	runToEnd(e)
	if got := s.acceptAll(); got != 20 || target.Outcomes[Clean] != 20 {
		t.Errorf("the server accepted %d; outcomes %v", got, target.Outcomes)
	}
}

func TestHalfOpenIsNotSeenByTheServer(t *testing.T) {
	s, e := listen(t), newEngine(t, longTimeout)
	target := e.Add(s.address, unpaced(500))
	runToEnd(e)
	// The kernel sends the held-back ACK for us while we are paused.
	if got := s.acceptAll(); got > e.Pauses.Count*sendBatch || target.Outcomes[Clean] != 500 {
		t.Errorf("the server accepted %d over %d pauses; outcomes %v", got, e.Pauses.Count, target.Outcomes)
	}
}

func (s server) acceptAll() (accepted int) {
	for ; ; accepted++ {
		fd, _, err := unix.Accept(s.fd)
		if err != nil {
			return accepted
		}
		closeSocket(fd)
	}
}

func TestLostSYNsAreCounted(t *testing.T) {
	for name, view := range map[string]func(int) tcpInfo{
		"TCP_INFO": readTCPInfo,
		"timing":   func(int) tcpInfo { return tcpInfo{} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, e := listen(t), newEngine(t, longTimeout)
			e.tcpInfo = view
			s.dropSYNs(t, true)
			target := e.Add(s.address, unpaced(3))
			e.Step()
			s.dropSYNs(t, false)
			target.Plan.Count = 10
			runToEnd(e)
			// Timing alone cannot see a loss during a pause, but must never invent one.
			lost, mayMiss := target.Outcomes[SYNLost], name == "timing" && e.Pauses.Count > 0
			if lost > 3 || lost < 3 && !mayMiss || target.Connected() != 10 || (target.ByTiming > 0) != (name == "timing") {
				t.Errorf("outcomes %v, %d by timing", target.Outcomes, target.ByTiming)
			}
		})
	}
}

func TestAPauseIsNeitherLossNorTimeout(t *testing.T) {
	t.Parallel()
	for _, withInfo := range []bool{true, false} {
		e := newEngine(t, time.Second)
		if !withInfo {
			e.tcpInfo = func(int) tcpInfo { return tcpInfo{} }
		}
		target := e.Add(listen(t).address, unpaced(5))
		e.sendDue(target)
		time.Sleep(1100 * ms)
		runToEnd(e)
		if target.Outcomes[Clean] != 5 || e.Pauses.Longest < time.Second {
			t.Errorf("TCP_INFO %v: outcomes %v, pauses %+v", withInfo, target.Outcomes, e.Pauses)
		}
	}
}

func TestATargetThatOnlyFailsIsGivenUp(t *testing.T) {
	silent := listen(t)
	silent.dropSYNs(t, true)
	e := newEngine(t, 50*ms)
	refusing := e.Add(closedPort(t).address, unpaced(10_000))
	blocked := e.Add(silent.address, unpaced(10_000))
	experiment := e.Add(closedPort(t).address, unpaced(100))
	experiment.RefusalIsAnswer = true
	runToEnd(e)
	if !refusing.GaveUp || refusing.Outcomes[Refused] != giveUpAfter {
		t.Errorf("refusing: outcomes %v", refusing.Outcomes)
	}
	if !blocked.GaveUp || blocked.Outcomes[TimedOut] != giveUpAfter {
		t.Errorf("blocked: outcomes %v", blocked.Outcomes)
	}
	if experiment.GaveUp || experiment.Outcomes[Refused] != 100 {
		t.Errorf("closed-port experiment: outcomes %v", experiment.Outcomes)
	}
}

func TestASilentTargetLeavesSocketsToTheOthers(t *testing.T) {
	silent := listen(t)
	silent.dropSYNs(t, true)
	e := newEngine(t, longTimeout)
	e.capacity = 6
	blocked := e.Add(silent.address, unpaced(100))
	healthy := e.Add(listen(t).address, unpaced(100))
	for !healthy.Done() {
		e.Step()
	}
	if blocked.InFlight != 3 || healthy.Outcomes[Clean] != 100 {
		t.Errorf("%d in flight; outcomes %v", blocked.InFlight, healthy.Outcomes)
	}
	e.Remove(blocked)
	if e.flights.count != 0 || !e.Done() {
		t.Errorf("%d sockets remain", e.flights.count)
	}
}

func TestPacingNeverRunsAhead(t *testing.T) {
	e := newEngine(t, longTimeout)
	target := e.Add(listen(t).address, Plan{Count: 40, Rate: 200, Concurrency: 8})
	runToEnd(e)
	for _, r := range target.Recent.All() {
		if due := time.Duration(r.Attempt) * 5 * ms; r.Start < due {
			t.Errorf("attempt %d left at %v, before %v", r.Attempt, r.Start, due)
		}
	}
}

func TestNoAllocationPerConnect(t *testing.T) {
	e := newEngine(t, longTimeout)
	target := e.Add(listen(t).address, unpaced(0))
	allocations := testing.AllocsPerRun(10, func() {
		target.Plan.Count += 100
		runToEnd(e)
	})
	if allocations != 0 || target.Connected() != 1100 {
		t.Errorf("%v allocations for each 100 of %d connects", allocations, target.Connected())
	}
}

func TestADeniedSocketEndsTheTarget(t *testing.T) {
	e := newEngine(t, longTimeout)
	target := e.Add(listen(t).address, unpaced(5))
	target.to.family = unix.AF_MAX
	runToEnd(e)
	if !errors.Is(target.Err, unix.EAFNOSUPPORT) || target.Attempts != 0 {
		t.Errorf("error %v after %d attempts", target.Err, target.Attempts)
	}
}

func TestReadSchedule(t *testing.T) {
	const dir = "sys/net/ipv4/"
	old := fstest.MapFS{dir + "tcp_syn_retries": {Data: []byte("6\n")}}
	if got := ReadSchedule(old); got != exponential {
		t.Errorf("without the setting: %v", got)
	}
	current := fstest.MapFS{dir + "tcp_syn_linear_timeouts": {Data: []byte("4\n")}}
	if got := ReadSchedule(current); got != linear {
		t.Errorf("with the setting: %v", got)
	}
	for release, want := range map[string]bool{"5.15.0-1051-aws": false, "6.1.112": false, "6.5.0": true, "7.0": true, "": false} {
		if hasLinearTimeouts(release) != want {
			t.Errorf("release %q: want %v", release, want)
		}
	}
}

func FuzzReadSchedule(f *testing.F) {
	f.Add("4\n", "120000\n")
	f.Add("-1", "9223372036854775807")
	f.Fuzz(func(t *testing.T, linearTimeouts, longestWait string) {
		s := ReadSchedule(fstest.MapFS{
			"sys/net/ipv4/tcp_syn_linear_timeouts": {Data: []byte(linearTimeouts)},
			"sys/net/ipv4/tcp_rto_max_ms":          {Data: []byte(longestWait)},
		})
		for i := 1; i < len(s); i++ {
			if s[i]-s[i-1] < time.Second {
				t.Fatalf("schedule %v", s)
			}
		}
	})
}

package e2e

import (
	"fmt"
	"net"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

const (
	connectServiceIP = "10.96.0.50"
	connectService   = connectServiceIP + ":8000"
)

// A connectScenario is a real fault and its healthy twin, which differ only in
// what stage does with broken.
type connectScenario struct {
	name   string
	target string // connectServer if empty
	flags  []string
	stage  func(t *testing.T, lab *testlab.Network, broken bool)

	check string
	cause string // must be among the first two suspects
	first bool   // the evidence is strong enough to put it first
}

// connectFault is a stage that adds forwarding rules to the broken network alone.
func connectFault(rules ...string) func(*testing.T, *testlab.Network, bool) {
	return func(t *testing.T, lab *testlab.Network, broken bool) {
		t.Helper()
		lab.Server.Accept(t, ":8000")
		if broken {
			lab.Router.Filter(t, "forward", rules...)
		}
	}
}

func connectScenarios() []connectScenario {
	const loss, failures = "connect.syn-loss", "connect.failures"
	closedPort := []string{"--closed-port", "9"}
	return []connectScenario{
		{name: "SNAT insert failure", stage: connectStageSNAT, check: loss, cause: "snat", first: true},
		{name: "full accept queue", stage: connectStageQueue, check: loss, cause: "accept-queue"},
		{name: "full accept queue, closed port", flags: closedPort, stage: connectStageQueue, check: loss, cause: "accept-queue", first: true},
		{name: "silent endpoint", target: connectService, stage: connectStageEndpoint("silent"), check: failures, cause: "dead-endpoint", first: true},
		{name: "refusing endpoint", target: connectService, stage: connectStageEndpoint("refusing"), check: failures, cause: "dead-endpoint", first: true},
		{name: "endpoint dropped on the node", target: connectService, stage: connectStageEndpoint("dropped"), check: loss, cause: "dead-endpoint"},
		{name: "exhausted NAT ports", stage: connectStageNATPorts, check: failures, cause: "nat-ports", first: true},
		{name: "lost SYN-ACKs", stage: connectFault(`tcp flags == syn|ack numgen inc mod 20 == 10 drop`), check: loss, cause: "reply-loss", first: true},
		{name: "path loss", stage: connectFault(`meta l4proto tcp numgen random mod 100 < 5 drop`), check: loss, cause: "path-loss"},
		{name: "path loss one way, closed port", flags: closedPort, stage: connectFault(`tcp flags == syn numgen random mod 100 < 6 drop`), check: loss, cause: "path-loss"},
		{name: "total block", stage: connectFault(`tcp dport 8000 drop`), check: failures, cause: "policy", first: true},
		{name: "lost ARP reply", stage: connectStageARP, check: "connect.stall", cause: "neighbour", first: true},
		{name: "sidecar", stage: connectStageRedirect(false), check: "connect.intercepted"},
		{name: "proxy on the node", flags: closedPort, stage: connectStageRedirect(true), check: "connect.intercepted"},
	}
}

func TestConnectScenarios(t *testing.T) {
	testlab.Slow(t)
	testlab.Quiet(t)
	if !testlab.Isolate(t) {
		return
	}
	type started struct{ broken, twin *testlab.Process }
	scenarios := connectScenarios()
	runs := make([]started, len(scenarios))
	// The runs mostly wait, so all of them go side by side.
	for i := range scenarios {
		s := &scenarios[i]
		if s.target == "" {
			s.target = connectServer
		}
		runs[i] = started{s.start(t, true), s.start(t, false)}
	}
	for i, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			rep := connectReport(t, runs[i].broken)
			found := rep.Want(t, s.check, s.target, report.Critical, report.Warning)
			s.wantCause(t, found)
			if loss := rep.Get(t, "connect.syn-loss", s.target); s.check == "connect.intercepted" && loss.Status != report.Unknown {
				t.Errorf("behind a proxy, loss is %s", loss.Status)
			}

			twin := connectReport(t, runs[i].twin)
			twin.WantNoAlarm(t)
			twin.Want(t, "connect.syn-loss", s.target, report.OK)
			twin.Want(t, "connect.intercepted", s.target, report.OK)
		})
	}
}

func (s connectScenario) start(t *testing.T, broken bool) *testlab.Process {
	t.Helper()
	lab := testlab.NewNetwork(t)
	lab.Router.Accept(t, connectControl)
	s.stage(t, lab, broken)
	return connectStart(t, lab.Client, connectInPod, append([]string{s.target, "-c", "300"}, s.flags...)...)
}

func (s connectScenario) wantCause(t *testing.T, found report.Result) {
	t.Helper()
	var causes []string
	for _, suspect := range found.Suspects {
		causes = append(causes, suspect.Cause)
		if suspect.Why == "" || suspect.Confirm == "" || suspect.Fix == "" {
			t.Errorf("incomplete suspect: %+v", suspect)
		}
	}
	t.Logf("%s: %v", found.Summary, causes)
	if rank := slices.Index(causes, s.cause); s.cause != "" && (rank < 0 || rank > 1 || s.first && rank != 0) {
		t.Errorf("the suspects are %v, and the cause is %s", causes, s.cause)
	}
}

func connectNAT(t *testing.T, ns *testlab.Namespace, hook, rules string) {
	t.Helper()
	priority := map[string]int{"prerouting": -100, "output": -100, "postrouting": 100}[hook]
	ns.Nft(t, fmt.Sprintf("table ip nat {\nchain %s {\ntype nat hook %[1]s priority %d\n%s\n}\n}", hook, priority, rules))
}

// connectHold opens a connection that stays for the rest of the test.
func connectHold(t *testing.T, from *testlab.Namespace, address string) {
	t.Helper()
	from.Do(t, func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			t.Cleanup(func() { _ = conn.Close() })
		}
		return err
	})
}

// connectStageSNAT gives some SYNs a port that another connection holds, so
// that their conntrack entries fail to insert, as the race's losers do.
func connectStageSNAT(t *testing.T, lab *testlab.Network, broken bool) {
	t.Helper()
	const onePort = "snat to " + testlab.RouterIP + ":30000"
	lab.Server.Listen(t, ":8000")
	connectNAT(t, lab.Router, "postrouting", "tcp dport 8000 "+onePort)
	connectHold(t, lab.Client, connectServer)
	lab.Router.Nft(t, "flush table ip nat")
	if broken {
		connectNAT(t, lab.Router, "postrouting", "tcp dport 8000 numgen inc mod 30 == 15 "+onePort)
	}
	connectNAT(t, lab.Router, "postrouting", "tcp dport 8000 snat to "+testlab.RouterIP+":40000-60000 fully-random")
}

// connectStageNATPorts is a NAT gateway that keeps each port for a while after
// its connection, as cloud gateways do: here, by never seeing the reset.
func connectStageNATPorts(t *testing.T, lab *testlab.Network, broken bool) {
	t.Helper()
	lab.Server.Accept(t, ":8000")
	ports := "30000-39999"
	if broken {
		ports = "30000-30063"
		// Not in the twin: there a reused source port would hang on the connection that was never reset.
		lab.Client.Filter(t, "output", "tcp dport 8000 tcp flags & rst == rst drop")
	}
	connectNAT(t, lab.Router, "postrouting", "tcp dport 8000 snat to "+testlab.RouterIP+":"+ports)
}

// connectStageQueue is a server with a short queue that now and then stops accepting.
func connectStageQueue(t *testing.T, lab *testlab.Network, broken bool) {
	t.Helper()
	const stall, work = 200 * time.Millisecond, 1300 * time.Millisecond
	listener := lab.Server.Listen(t, ":8000")
	if !broken {
		return
	}
	raw, err := listener.(syscall.Conn).SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	if raw.Control(func(fd uintptr) { err = unix.Listen(int(fd), 0) }) != nil || err != nil {
		t.Fatalf("shrinking the backlog: %v", err)
	}
	// Before each stall another client takes the one place in the queue.
	fillers := make([]int, 200)
	lab.Server.Do(t, func() (err error) {
		for i := 0; i < len(fillers) && err == nil; i++ {
			fillers[i], err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		}
		return err
	})
	go func() {
		for _, filler := range fillers {
			if t.Context().Err() == nil {
				_ = unix.Connect(filler, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 8000})
				time.Sleep(stall)
				connectAcceptFor(listener.(*net.TCPListener), work)
			}
			_ = unix.Close(filler)
		}
	}()
}

func connectAcceptFor(listener *net.TCPListener, d time.Duration) {
	_ = listener.SetDeadline(time.Now().Add(d))
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		_ = conn.Close()
	}
}

// connectStageEndpoint is a Service with three endpoints, the last of them dead.
func connectStageEndpoint(death string) func(*testing.T, *testlab.Network, bool) {
	return func(t *testing.T, lab *testlab.Network, broken bool) {
		t.Helper()
		lab.Server.Accept(t, ":8000")
		lab.Server.Exec(t, "ip", "route", "add", "local", "10.3.0.0/24", "dev", "lo")
		connectNAT(t, lab.Router, "prerouting",
			"ip daddr "+connectServiceIP+" dnat to numgen random mod 3 map { 0 : 10.3.0.1, 1 : 10.3.0.2, 2 : 10.3.0.3 }")
		switch {
		case !broken:
		case death == "silent":
			lab.Server.Filter(t, "input", "ip daddr 10.3.0.3 drop")
		case death == "refusing":
			lab.Server.Filter(t, "input", "ip daddr 10.3.0.3 meta l4proto tcp reject with tcp reset")
		default:
			lab.Router.Filter(t, "forward", "ip daddr 10.3.0.3 drop")
		}
	}
}

// connectStageARP makes the client look its gateway up, and loses the first answer.
func connectStageARP(t *testing.T, lab *testlab.Network, broken bool) {
	t.Helper()
	lab.Server.Accept(t, ":8000")
	if broken {
		// Longer than the usual second, so that it outlasts any pause of a busy machine.
		lab.Client.Sysctl(t, "net.ipv4.neigh.eth0.retrans_time_ms", "2000")
		lab.Client.Nft(t, "table arp lab {\nchain in {\ntype filter hook input priority 0\n"+
			"arp operation request drop\narp operation reply numgen inc mod 1000 == 0 drop\n}\n}")
	}
	lab.Client.Exec(t, "ip", "-4", "neigh", "flush", "all")
}

// connectStageRedirect runs a proxy in the pod or on its node. In the twin the
// proxy listens too, but nothing is sent to it.
func connectStageRedirect(onNode bool) func(*testing.T, *testlab.Network, bool) {
	return func(t *testing.T, lab *testlab.Network, broken bool) {
		t.Helper()
		host, hook := lab.Client, "output"
		if onNode {
			host, hook = lab.Router, "prerouting"
		}
		lab.Server.Accept(t, ":8000")
		host.Accept(t, ":15001")
		if broken {
			connectNAT(t, host, hook, "meta l4proto tcp redirect to :15001")
		}
	}
}

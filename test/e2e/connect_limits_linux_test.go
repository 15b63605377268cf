package e2e

import (
	"fmt"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const connectPublicIP = "203.0.113.7" // a documentation address, here on the lab's server

func TestConnectSafetyCaps(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := testlab.NewNetwork(t)
	lab.Server.Exec(t, "ip", "addr", "add", connectPublicIP, "dev", "lo")
	lab.Server.Exec(t, "ip", "route", "add", "local", "10.3.0.0/24", "dev", "lo")
	lab.Server.Accept(t, ":3306")
	cases := []struct {
		host    string
		port    int
		flags   string
		want    int
		because string
	}{
		{connectPublicIP, 8001, "--rate 500", 50, "public address"},
		{connectPublicIP, 8002, "--rate 500 -d 1h", 50, "public address"},
		{connectPublicIP, 8003, "--rate 500 --share 5", 10, "public address"},
		{connectPublicIP, 8004, "--rate 500 --share 100", 1, "public address"},
		{connectPublicIP, 8005, "--rate 500 -c 300", 300, ""},
		{"10.3.0.1", 3306, "--rate 0", 20, "MySQL"},
		{"10.3.0.2", 3306, "--rate 500 -c 300", 300, ""},
		{"10.3.0.3", 8006, "--rate 500", 300, ""},
	}
	var runs []*testlab.Process
	for _, c := range cases {
		target := fmt.Sprintf("%s:%d", c.host, c.port)
		if c.port != 3306 {
			lab.Server.Accept(t, target)
		}
		lab.Router.Filter(t, "forward", fmt.Sprintf("ip daddr %s tcp dport %d tcp flags == syn counter comment %q", c.host, c.port, target))
		runs = append(runs, connectStart(t, lab.Client, nil, append(strings.Fields(c.flags), target)...))
	}
	for i, c := range cases {
		target := fmt.Sprintf("%s:%d", c.host, c.port)
		rep := connectReport(t, runs[i])
		rep.WantNoAlarm(t)
		if sent := lab.Router.Counter(t, target); sent != c.want {
			t.Errorf("%s %s: %d SYNs, want %d", target, c.flags, sent, c.want)
		}
		if c.because == "" {
			rep.Want(t, "connect.syn-loss", target, report.OK)
		} else {
			connectWantText(t, rep.Want(t, "connect.syn-loss", target, report.Unknown), c.because, "$ podtriage connect "+target+" -c 300")
		}
	}
}

func TestConnectCapIsForTheDestination(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	const server = connectPublicIP + ":8000"
	lab := connectLab(t, connectCountSYNs)
	lab.Server.Exec(t, "ip", "addr", "add", connectPublicIP, "dev", "lo")
	connectReport(t, connectStart(t, lab.Client, nil, server, "http://"+server+"/a", "http://"+server+"/b")).WantNoAlarm(t)
	if sent := lab.Router.Counter(t, "sent"); sent < 48 || sent > 50 {
		t.Errorf("three targets at one public address got %d SYNs, want 50 shared", sent)
	}
}

func TestConnectCountsWhatItAbandons(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	// The timeout ends before any retransmit, so each SYN is an attempt.
	lab := connectLab(t, connectCountSYNs, "tcp dport 8000 drop")
	rep := connectReport(t, connectStart(t, lab.Client, nil, connectServer, "-t", "300ms"))
	record := connectRecord(t, rep, connectServer)
	if sent := lab.Router.Counter(t, "sent"); record.Abandoned == 0 || record.Attempts+record.Abandoned != sent {
		t.Errorf("%d attempts and %d abandoned, but %d SYNs", record.Attempts, record.Abandoned, sent)
	}
}

func TestConnectTriesEachAddressOfAName(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	ns := testlab.NewNamespace(t)
	for _, address := range []string{"127.0.0.1:8000", "127.0.0.2:8000", "[::1]:8001"} {
		ns.Accept(t, address)
	}
	ns.Filter(t, "input", "ip daddr 127.0.0.3 drop")
	rep := verdict.Parse(t, testlab.Run(t, testlab.Command{
		Net: ns, Args: []string{"connect", "-o", "json", "-c", "300", "--rate", "0", "both:8000", "half:8000", "dual:8000", "dual:8001"},
		Files: map[string]string{"/etc/hosts": "127.0.0.1 both half dual\n127.0.0.2 both\n127.0.0.3 half\n::1 dual\n"},
	}).Stdout)
	connectWantText(t, rep.Want(t, "connect.failures", "both:8000", report.OK), "127.0.0.2:8000")
	connectWantText(t, rep.Want(t, "connect.failures", "half:8000", report.Warning), "$ podtriage connect 127.0.0.3:8000")
	rep.Want(t, "connect.failures", "dual:8000", report.OK)
	connectWantText(t, rep.Want(t, "connect.failures", "dual:8001", report.Info), "answers on [::1]:8001")
}

func TestConnectControl(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	open, blocked := connectLab(t), connectLab(t)
	open.Router.Accept(t, connectControl)
	open.Router.Filter(t, "input", connectCountSYNs)
	blocked.Router.Filter(t, "input", "tcp dport 443 drop")
	heavy := connectStart(t, open.Client, connectInPod, connectServer, "-c", "2000", "--rate", "0")
	denied := connectStart(t, blocked.Client, connectInPod, connectServer, "-c", "300", "--fail-on", "unknown")

	rep := connectReport(t, heavy)
	rep.Want(t, "connect.syn-loss", connectControl, report.OK)
	rep.WantFigure(t, "connect.syn-loss", connectServer, "attempts", 2000)
	if sent, rate := open.Router.Counter(t, "sent"), connectRecord(t, rep, connectControl).RatePerS; sent != 300 || rate != 50 {
		t.Errorf("the API Service got %d SYNs at %v a second", sent, rate)
	}
	res := denied.Wait(t)
	res.WantExit(t, 0)
	verdict.Parse(t, res.Stdout).Want(t, "connect.failures", connectControl, report.Info)
}

func TestConnectSendsNothingUnasked(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := testlab.NewNetwork(t)
	lab.Client.Filter(t, "output", `meta l4proto { tcp, udp } counter comment "sent"`)
	res := testlab.Run(t, testlab.Command{Net: lab.Client, Args: []string{"-o", "json", "-d", "1s"}})
	verdict.Parse(t, res.Stdout).Want(t, "connect.syn-loss", "no target", report.Skipped)
	if sent := lab.Client.Counter(t, "sent"); sent != 0 {
		t.Errorf("%d packets were sent", sent)
	}
}

func TestConnectTargetsThatOnlyFail(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := connectLab(t, connectCountSYNs)
	alone, crowded := testlab.NewNamespace(t), connectLab(t).Client
	crowded.Sysctl(t, "net.ipv4.ip_local_port_range", "40000 40001")
	connectHold(t, crowded, connectServer)
	connectHold(t, crowded, connectServer)
	// The only port to connect from is the very one that is closed.
	mirror := testlab.NewNamespace(t)
	mirror.Sysctl(t, "net.ipv4.ip_local_port_range", "40000 40000")

	for _, c := range []struct {
		from           *testlab.Namespace
		target, figure string
	}{
		{lab.Client, testlab.ServerIP + ":9", "refused"},
		{mirror, "127.0.0.1:40000", "refused"},
		{alone, connectServer, "unreachable"},
		{alone, connectServer6, "unreachable"},
		{crowded, connectServer, "no_ports"},
	} {
		res := connectStart(t, c.from, nil, c.target, "-c", "300", "--rate", "0", "--concurrency", "1").Wait(t)
		res.WantExit(t, 1)
		rep := verdict.Parse(t, res.Stdout)
		rep.Want(t, "connect.failures", c.target, report.Critical)
		rep.WantFigure(t, "connect.failures", c.target, c.figure, 20)
		rep.Want(t, "connect.syn-loss", c.target, report.Unknown)
	}
	if sent := lab.Router.Counter(t, "sent"); sent != 20 {
		t.Errorf("%d SYNs went to a port that only refuses", sent)
	}
}

func TestConnectNames(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := connectLab(t)
	lab.Client.SetResolvConf("nameserver " + testlab.GatewayIP + "\n")
	lab.Router.Filter(t, "input", "udp dport 53 drop")
	run := func(args ...string) testlab.Result {
		return testlab.Run(t, testlab.Command{
			Net: lab.Client, Args: append([]string{"connect", "-o", "json", "-c", "300", "--rate", "0"}, args...),
			Files: map[string]string{"/etc/hosts": testlab.ServerIP + " db\n" + testlab.ServerIP6 + " db\n"},
		})
	}
	res := run("db:8000", "gone.test:8000")
	res.WantExit(t, 3)
	rep := verdict.Parse(t, res.Stdout)
	rep.Want(t, "connect.syn-loss", "db:8000", report.OK)
	gone := rep.Want(t, "connect.syn-loss", "gone.test:8000", report.Unknown)
	if !gone.Unexamined {
		t.Errorf("not marked as unexamined: %+v", gone)
	}
	advised := strings.Fields(verdict.Commands(gone)[0] + " -o json")[1:]
	lookup := testlab.Run(t, testlab.Command{Net: lab.Client, Args: advised})
	verdict.Parse(t, lookup.Stdout).Want(t, "dns.answer", "gone.test", report.Critical, report.Warning)
	if got := connectRecord(t, verdict.Parse(t, run("-6", "db:8000").Stdout), "db:8000").Address; got != connectServer6 {
		t.Errorf("with -6 the address is %s", got)
	}
}

func TestConnectWithFewFiles(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := connectLab(t, connectDropSYNs)
	res := testlab.Run(t, testlab.Command{Net: lab.Client, Program: "sh", Args: []string{
		"-c", `ulimit -n 12 && exec "$0" connect -o json -c 100 --rate 0 "$1"`, testlab.Podtriage(t), connectServer,
	}})
	rep := verdict.Parse(t, res.Stdout)
	rep.WantFigure(t, "connect.syn-loss", connectServer, "attempts", 100)
	rep.WantFigure(t, "connect.syn-loss", connectServer, "syns_lost", lab.Router.Counter(t, "lost"))
	rep.WantNoAlarm(t, "connect.syn-loss")
}

func TestConnectToOurselvesIsNoInterception(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := testlab.NewNetwork(t)
	lab.Client.Accept(t, ":8000")
	// On a node, a Service can lead to a process on that node.
	connectNAT(t, lab.Client, "output", "ip daddr "+connectServiceIP+" dnat to "+testlab.ClientIP)
	targets := []string{"127.0.0.1:8000", "127.0.0.9:8000", "[::1]:8000", testlab.ClientIP + ":8000", connectService}
	rep := connectReport(t, connectStart(t, lab.Client, nil, append(targets, "-c", "300", "--rate", "0")...))
	rep.WantNoAlarm(t)
	for _, target := range targets {
		rep.Want(t, "connect.syn-loss", target, report.OK)
	}
}

package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/probes/record"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const (
	connectServer  = testlab.ServerIP + ":8000"
	connectServer6 = "[" + testlab.ServerIP6 + "]:8000"
	connectControl = testlab.GatewayIP + ":443"

	connectCountSYNs = `tcp flags == syn counter comment "sent"`
	connectDropSYNs  = `tcp flags == syn numgen inc mod 20 == 10 counter drop comment "lost"`
)

var connectInPod = []string{"KUBERNETES_SERVICE_HOST=" + testlab.GatewayIP, "KUBERNETES_SERVICE_PORT=443"}

func connectStart(t *testing.T, from *testlab.Namespace, env []string, args ...string) *testlab.Process {
	t.Helper()
	return testlab.Start(t, testlab.Command{Net: from, Env: env, Args: append([]string{"connect", "-o", "json"}, args...)})
}

func connectReport(t *testing.T, p *testlab.Process) verdict.Report {
	t.Helper()
	return verdict.Parse(t, p.Wait(t).Stdout)
}

// connectLab is a network with a healthy server and these forwarding rules.
func connectLab(t *testing.T, rules ...string) *testlab.Network {
	t.Helper()
	lab := testlab.NewNetwork(t)
	lab.Server.Accept(t, ":8000")
	lab.Router.Filter(t, "forward", rules...)
	return lab
}

func connectRecord(t *testing.T, rep verdict.Report, target string) record.ConnectTarget {
	t.Helper()
	targets := rep.Measurements.Connect.Targets
	i := slices.IndexFunc(targets, func(r record.ConnectTarget) bool { return r.Target == target })
	if i < 0 {
		t.Fatalf("no record of %s", target)
	}
	return targets[i]
}

func connectWantText(t *testing.T, result report.Result, parts ...string) {
	t.Helper()
	text := strings.Join(append([]string{result.Summary, result.Fix}, result.Evidence...), "\n")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s %s does not say %q:\n%s", result.ID, result.Subject, part, text)
		}
	}
}

func TestConnectCountsMatchTheFirewall(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	// Some connections lose their first SYN and some their first two. A SYN
	// keeps its sequence number when it is sent again.
	const rules = `table inet gaps {
		set once { typeof tcp sequence; flags dynamic; }
		set doomed { typeof tcp sequence; flags dynamic; }
		chain forward {
			type filter hook forward priority 0
			tcp flags != syn accept
			tcp sequence @doomed delete @doomed { tcp sequence } counter drop comment "second"
			tcp sequence @once accept
			add @once { tcp sequence }
			numgen inc mod 30 == 7 add @doomed { tcp sequence } counter drop comment "first of two"
			numgen inc mod 20 == 3 counter drop comment "only"
		}
	}`
	type run struct {
		lab                         *testlab.Network
		process                     *testlab.Process
		linear, target, gap, notGap string
	}
	runs := []run{
		{linear: "4", target: connectServer, gap: "gap_2s", notGap: "gap_3s"},
		{linear: "0", target: connectServer, gap: "gap_3s", notGap: "gap_2s"},
		{linear: "0", target: connectServer6, gap: "gap_3s", notGap: "gap_2s"},
	}
	for i := range runs {
		r := &runs[i]
		r.lab = connectLab(t)
		r.lab.Client.Sysctl(t, "net.ipv4.tcp_syn_linear_timeouts", r.linear)
		r.lab.Router.Nft(t, rules)
		r.process = connectStart(t, r.lab.Client, nil, r.target, "-c", "300", "--rate", "150")
	}
	for _, r := range runs {
		res := r.process.Wait(t)
		res.WantExit(t, 1)
		rep := verdict.Parse(t, res.Stdout)
		once, twice := r.lab.Router.Counter(t, "only"), r.lab.Router.Counter(t, "second")
		if once == 0 || twice == 0 {
			t.Fatalf("the firewall dropped %d and %d", once, twice)
		}
		loss := rep.Want(t, "connect.syn-loss", r.target, report.Critical)
		connectWantText(t, loss, "only a suspect", "--random-fully", "cannot tell")
		for figure, want := range map[string]int{
			"attempts": 300, "retransmitted": once + twice, "syn_acks_lost": 0,
			"syns_lost": once + r.lab.Router.Counter(t, "first of two") + twice,
			"gap_1s":    once, r.gap: twice, r.notGap: 0,
		} {
			rep.WantFigure(t, "connect.syn-loss", r.target, figure, want)
		}
		rep.WantNoAlarm(t, "connect.syn-loss")
	}
}

func TestConnectTellsLostRepliesFromLostSYNs(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	// Only a connection's first reply is dropped, so each drop is one connect.
	const rules = `table inet replies {
		set seen { typeof tcp ackseq; flags dynamic; }
		chain forward {
			type filter hook forward priority 0
			tcp flags != syn|ack accept
			tcp ackseq @seen accept
			add @seen { tcp ackseq }
			numgen inc mod 20 == 10 counter drop comment "lost"
		}
	}`
	stamped, plain := connectLab(t), connectLab(t)
	plain.Client.Sysctl(t, "net.ipv4.tcp_timestamps", "0")
	var runs []*testlab.Process
	for _, lab := range []*testlab.Network{stamped, plain} {
		lab.Router.Nft(t, rules)
		runs = append(runs, connectStart(t, lab.Client, nil, connectServer, "-c", "300", "--rate", "150"))
	}
	// When the server's timer beats ours, we see a stall and no retransmit.
	got := connectRecord(t, connectReport(t, runs[0]), connectServer)
	if lost := stamped.Router.Counter(t, "lost"); got.Loss.SYNs != 0 || got.Loss.SYNACKs == 0 || got.Loss.SYNACKs+got.Stalled > lost {
		t.Errorf("%d replies were dropped; loss %+v, %d stalled", lost, got.Loss, got.Stalled)
	}
	connectWantText(t, connectReport(t, runs[1]).Get(t, "connect.syn-loss", connectServer), "Without TCP timestamps")
}

func TestConnectPauseIsNotLoss(t *testing.T) {
	testlab.Slow(t)
	testlab.Quiet(t)
	if !testlab.Isolate(t) {
		return
	}
	healthy, lossy := connectLab(t, connectCountSYNs), connectLab(t, connectCountSYNs, connectDropSYNs)
	// Unpaced, the process is nearly always in the middle of some connects.
	busy := connectStart(t, healthy.Client, nil, connectServer, "-d", "1h", "--rate", "0", "-t", "1s")
	losing := connectStart(t, lossy.Client, nil, connectServer, "-c", "300")
	for _, pause := range []time.Duration{1050 * time.Millisecond, 3100 * time.Millisecond} {
		for lab, process := range map[*testlab.Network]*testlab.Process{healthy: busy, lossy: losing} {
			sent := lab.Router.Counter(t, "sent")
			testlab.Eventually(t, "more connects", func() bool { return process.Ended() || lab.Router.Counter(t, "sent") > sent+20 })
		}
		connectSignal(syscall.SIGSTOP, busy, losing)
		time.Sleep(pause)
		connectSignal(syscall.SIGCONT, busy, losing)
	}
	busy.Signal(t, syscall.SIGINT)

	rep := connectReport(t, busy)
	rep.WantNoAlarm(t)
	if stall := rep.Want(t, "connect.stall", connectServer, report.Info); len(stall.Suspects) != 1 || stall.Suspects[0].Cause != "local-pause" {
		t.Errorf("suspects %+v", stall.Suspects)
	}
	rep = connectReport(t, losing)
	rep.WantNoAlarm(t, "connect.syn-loss")
	rep.WantFigure(t, "connect.syn-loss", connectServer, "syns_lost", lossy.Router.Counter(t, "lost"))
}

func connectSignal(signal syscall.Signal, processes ...*testlab.Process) {
	for _, p := range processes {
		if !p.Ended() {
			_ = syscall.Kill(p.PID, signal) // it may have ended just now
		}
	}
}

package vm

import (
	"fmt"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

const synLoss = "connect.syn-loss"

// serve listens on the host outside the cluster, and returns the address.
func (n node) serve(t *testing.T, port string) string {
	t.Helper()
	n.Outside.Accept(t, ":"+port)
	return testlab.OutsideIP + ":" + port
}

func synsTo(port string) string {
	return "ip saddr " + testlab.VMIP + " tcp dport " + port + " tcp flags == syn "
}

// Before Linux 6.5 the wait doubles from the first lost SYN on, so two cost 3 s and not 2 s.
func TestLostSYNsCostOneSecondAndThenThree(t *testing.T) {
	t.Parallel()
	const oncePort, twicePort = "7101", "7102"
	n := newNode(t)
	n.start(t, testlab.App{Name: "app"})
	once, twice := n.serve(t, oncePort), n.serve(t, twicePort)
	for _, set := range []string{"alone", "first", "second"} {
		n.Node.Nft(t, fmt.Sprintf("table inet %s { set %s { type inet_service; flags dynamic; }; }", n.Namespace, set))
	}
	n.Node.Filter(t, "forward",
		synsTo(oncePort)+`tcp sport != @alone numgen inc mod 10 == 5 add @alone { tcp sport } counter drop comment "alone"`,
		synsTo(twicePort)+"tcp sport @second accept",
		synsTo(twicePort)+`tcp sport @first add @second { tcp sport } counter drop comment "second"`,
		synsTo(twicePort)+`numgen inc mod 10 == 5 add @first { tcp sport } counter drop comment "first"`,
	)
	rep := n.examine(t, "app", "connect", "-c", "50", "--rate", "10", once, twice)

	rep.Want(t, synLoss, once, report.Critical)
	rep.WantFigure(t, synLoss, once, "syns_lost", n.Node.Counter(t, "alone"))
	rep.WantFigure(t, synLoss, once, "gap_1s", n.Node.Counter(t, "alone"))
	rep.Want(t, synLoss, twice, report.Critical)
	rep.WantFigure(t, synLoss, twice, "syns_lost", n.Node.Counter(t, "first")+n.Node.Counter(t, "second"))
	rep.WantFigure(t, synLoss, twice, "gap_3s", n.Node.Counter(t, "second"))
}

// inPodNetwork is the start of a command that runs in the network of the pod "app".
func (n node) inPodNetwork(t *testing.T) string {
	t.Helper()
	return "nsenter --net -t " + n.OnVM(t, "head -1 "+n.cgroup(t, "app")+"/cgroup.procs") + " "
}

func TestDelayIsNotLossAndLossIs(t *testing.T) {
	t.Parallel()
	const delayMS = 200
	n := newNode(t)
	n.start(t, testlab.App{Name: "app"})
	target := n.serve(t, "7103")
	inPod := n.inPodNetwork(t)
	dropped := func() float64 { return n.count(t, inPod+"tc -s qdisc show dev eth0", "dropped") }

	n.OnVM(t, inPod+fmt.Sprintf("tc qdisc add dev eth0 root netem delay %dms", delayMS))
	rep := n.examine(t, "app", "connect", "-c", "50", "--rate", "10", target)
	rep.WantFigure(t, synLoss, target, "syns_lost", int(dropped()))
	if delayed := rep.Want(t, synLoss, target, report.OK, report.Unknown); delayed.Figures["p50_ms"] < delayMS {
		t.Errorf("no connect can be quicker than the link's %d ms: %v", delayMS, delayed.Figures)
	}

	// The chance that this spares all of 100 SYNs is one in ten million.
	n.OnVM(t, inPod+"tc qdisc replace dev eth0 root netem delay 0ms loss 15%")
	rep = n.examine(t, "app", "connect", "-c", "100", "--rate", "15", target)
	lossy := rep.Want(t, synLoss, target, report.Critical, report.Warning)
	wantPartOf(t, "lost SYNs", lossy.Figures["syns_lost"], dropped())
}

// It cuts off the whole node, so it runs alone.
func TestFullConntrackTable(t *testing.T) {
	const (
		maxEntries = 64
		setting    = "net.netfilter.nf_conntrack_max"
		// Each port is a new entry.
		fill = `systemd-run --unit=fill --collect -p RuntimeMaxSec=300 bash -c ` +
			`'while sleep 0.5; do for _ in {1..20}; do echo >/dev/udp/127.0.0.1/$((20000 + RANDOM)); done; done 2>/dev/null'`
	)
	n := newNode(t)
	debug := testlab.Debug{Pod: "node/" + testlab.VMName, Profile: "general", Args: []string{"node", "-d", "5s", "-o", "json"}}
	parse(t, n.Debug(t, debug).Stdout).Want(t, "node.conntrack", "node", report.OK)

	turnedAway := func() float64 { return n.count(t, "conntrack -S", "drop") + n.count(t, "conntrack -S", "early_drop") }
	before := turnedAway()
	mend := "systemctl stop fill || true; sysctl " + setting + "=" + n.OnVM(t, "sysctl -n "+setting)
	t.Cleanup(func() { n.OnVM(t, mend) })
	n.OnVM(t, fmt.Sprintf("sysctl %s=%d; %s", setting, maxEntries, fill))
	testlab.Eventually(t, "the table to overflow", func() bool { return turnedAway() > before })
	pod, container := n.StartDebug(t, debug)
	// The pod's status still arrives, on a connection that is open already. Its log would not.
	n.Kubectl(t, "wait", "pod/"+pod, "--timeout=170s", "--for=jsonpath={.status.containerStatuses[0].state.terminated.reason}")
	n.OnVM(t, mend)

	rep := parse(t, n.AwaitExit(t, pod, container).Stdout)
	full := rep.Want(t, "node.conntrack", "node", report.Critical)
	rep.WantFigure(t, "node.conntrack", "node", "max_entries", maxEntries)
	wantPartOf(t, "drops and evictions", full.Figures["drops"]+full.Figures["early_drops"], turnedAway()-before)
}

func TestFleetPointsToTheNodeThatLosesSYNs(t *testing.T) {
	t.Parallel()
	const port = "7104"
	n := newNode(t)
	web := map[string]string{"app": "web"}
	n.StartApps(t, testlab.App{Name: "a", Labels: web}, testlab.App{Name: "b", Labels: web})
	n.start(t, testlab.App{Name: "c", Labels: web}, testlab.App{Name: "d", Labels: web})
	target := n.serve(t, port)
	n.Node.Nft(t, fmt.Sprintf("table inet %s { set hit { type inet_service; flags dynamic; }; }", n.Namespace))
	n.Node.Filter(t, "forward", synsTo(port)+`tcp sport != @hit numgen inc mod 5 == 2 add @hit { tcp sport } counter drop comment "dropped"`)

	res := n.plugin(t, "-l", "app=web", "--verbose", "--", "connect", "-c", "100", target)
	res.WantExit(t, 1)
	want := fmt.Sprintf("Loss only on node %s: %d of 200 connects there, 0 of 200 elsewhere", testlab.VMName, n.Node.Counter(t, "dropped"))
	if !strings.Contains(strings.Join(strings.Fields(res.Stdout), " "), want) {
		t.Errorf("want %q in:\n%s", want, res.Stdout)
	}
}

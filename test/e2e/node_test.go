//go:build linux

package e2e

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const nodeTarget = testlab.ServerIP + ":8000"

var nodeNetAdmin = []int{unix.CAP_NET_ADMIN}

func runNode(t *testing.T, c testlab.Command, args ...string) verdict.Report {
	t.Helper()
	c.Args = append([]string{"node", "-o", "json"}, args...)
	return verdict.Parse(t, testlab.Run(t, c).Stdout)
}

func nodeNAT(rules ...string) string {
	return "table ip nat {\nchain post {\ntype nat hook postrouting priority 100\n" + strings.Join(rules, "\n") + "\n}\n}"
}

// nodeInsertFailed is the kernel's count, by way of conntrack's own tool.
func nodeInsertFailed(t *testing.T, ns *testlab.Namespace) (sum int) {
	t.Helper()
	for _, match := range regexp.MustCompile(`insert_failed=(\d+)`).FindAllStringSubmatch(ns.Exec(t, "conntrack", "-S"), -1) {
		n, _ := strconv.Atoi(match[1])
		sum += n
	}
	return sum
}

// nodeWithClash makes a node that gives some SYNs a source port which another connection holds.
func nodeWithClash(t *testing.T, clashing, flags string) *testlab.Network {
	t.Helper()
	lab := testlab.NewNetwork(t)
	lab.Server.Listen(t, ":8000")
	const held = " snat to " + testlab.RouterIP + ":30000"
	lab.Router.Nft(t, nodeNAT("tcp sport 20000"+held+flags, "tcp dport 8000 "+clashing+held+flags, "masquerade"+flags))
	lab.Client.Do(t, func() error {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{Port: 20000}}
		conn, err := dialer.Dial("tcp", nodeTarget)
		if err == nil {
			t.Cleanup(func() { _ = conn.Close() })
		}
		return err
	})
	return lab
}

func TestNodeCountsFailedInsertsBesideLostSYNs(t *testing.T) {
	testlab.Slow(t)
	t.Parallel()
	for name, hideFile := range map[string]bool{"from /proc": false, "over netlink": true} {
		t.Run(name, func(t *testing.T) {
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			lab := nodeWithClash(t, "numgen inc mod 20 == 10", "")
			command := testlab.Command{Net: lab.Router, Capabilities: nodeNetAdmin}
			if hideFile {
				command = nodeWithoutStatFile(t, command)
			}
			runNode(t, command, "-d", "1s", "-c", "20", nodeTarget)
			before := nodeInsertFailed(t, lab.Router)
			rep := runNode(t, command, "-d", "3s", nodeTarget)
			failed := nodeInsertFailed(t, lab.Router) - before
			if before == 0 || failed == 0 {
				t.Fatalf("the kernel counted %d failed inserts before the run and %d in it", before, failed)
			}
			rep.Want(t, "node.conntrack", "node", report.Warning, report.Critical)
			rep.WantFigure(t, "node.conntrack", "node", "insert_failed", failed)
			rep.WantFigure(t, "node.conntrack", "node", "syns_lost", failed)
			snat := rep.Want(t, "node.snat", "node", report.Warning, report.Critical)
			if len(snat.Suspects) == 0 || snat.Suspects[0].Cause != "snat" {
				t.Errorf("suspects: %+v", snat.Suspects)
			}
		})
	}
}

// nodeWithoutStatFile acts as a kernel built without /proc/net/stat/nf_conntrack. No single
// file of a process can be hidden, so the command gets a /proc with copies of a few others.
func nodeWithoutStatFile(t *testing.T, c testlab.Command) testlab.Command {
	t.Helper()
	proc := testlab.OpenTempDir(t)
	c.Net.Exec(t, "sh", "-c", "cd /proc && cp --parents --no-preserve=mode self/net/route sys/net/ipv4/ip_forward "+
		"sys/net/netfilter/nf_conntrack_count sys/net/netfilter/nf_conntrack_max "+proc)
	c.Prepare = func() error { return unix.Mount(proc, "/proc", "", unix.MS_BIND, "") }
	return c
}

func TestNodeHealthyTwin(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := nodeWithClash(t, "tcp sport 1", "")
	rep := runNode(t, testlab.Command{Net: lab.Router, Capabilities: nodeNetAdmin}, "-d", "3s", nodeTarget)
	rep.WantNoAlarm(t, "node.exec-load") // it sees this machine's containers
	rep.Want(t, "node.conntrack", "node", report.OK)
	rep.WantFigure(t, "node.conntrack", "node", "insert_failed", 0)
	rep.Want(t, "node.snat", "node", report.Info)

	// Without the capability the counters are still there, and the rules are unknown.
	rep = runNode(t, testlab.Command{Net: lab.Router}, "-d", "2s")
	rep.Want(t, "node.conntrack", "node", report.OK)
	rep.Want(t, "node.snat", "node", report.Unknown)
	rep = runNode(t, nodeWithoutStatFile(t, testlab.Command{Net: lab.Router}), "-d", "2s")
	if result := rep.Want(t, "node.conntrack", "node", report.Unknown); len(result.Figures) != 2 {
		t.Errorf("figures beyond the table's fill: %v", result.Figures)
	}
}

func TestNodeReadsSNATRules(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"nftables", "iptables-nft", "iptables-legacy"} {
		t.Run(backend, func(t *testing.T) {
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			node := testlab.NewNetwork(t).Router
			read := func(status report.Status, want ...string) {
				t.Helper()
				rep := runNode(t, testlab.Command{Net: node, Capabilities: nodeNetAdmin}, "-d", "100ms")
				rep.Want(t, "node.snat", "node", status)
				var got []string
				for _, r := range rep.Measurements.Node.SNAT.Rules {
					got = append(got, fmt.Sprint(r.Backend == backend, " ", r.Family, " ", r.Chain, " ", r.Action, " ", r.FullyRandom, " ", r.Comment))
				}
				slices.Sort(got)
				slices.Sort(want)
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("rules (-want +got):\n%s", diff)
				}
			}
			read(report.OK)
			if tables := node.Exec(t, "sh", "-c", "cat /proc/self/net/ip*_tables_names; nft list tables"); tables != "" {
				t.Errorf("reading made tables: %s", tables)
			}
			random := nodeAddRules(t, node, backend, true)
			read(report.OK, random...)
			read(report.Info, append(random, nodeAddRules(t, node, backend, false)...)...)
		})
	}
}

// nodeAddRules adds a MASQUERADE, a SNAT and a DNAT rule for each family, and describes the first two.
func nodeAddRules(t *testing.T, node *testlab.Namespace, backend string, fullyRandom bool) (added []string) {
	t.Helper()
	chain, nftFlag, flag := "PLAIN", "", ""
	if fullyRandom {
		chain, nftFlag, flag = "RANDOM", " fully-random", " --random-fully"
	}
	for family, address := range map[string]string{"ip": testlab.RouterIP, "ip6": testlab.RouterIP6} {
		added = append(added, fmt.Sprint("true ", family, " POSTROUTING MASQUERADE ", fullyRandom, " pods"),
			fmt.Sprint("true ", family, " ", chain, " SNAT ", fullyRandom, " "))
		if backend == "nftables" {
			node.Nft(t, fmt.Sprintf("table %s nat {\nchain POSTROUTING {\ntype nat hook postrouting priority 100\nmasquerade%s comment \"pods\"\n}\n"+
				"chain %s {\nsnat to %s%[2]s\n}\nchain IN {\ndnat to %[4]s\n}\n}", family, nftFlag, chain, address))
			continue
		}
		for _, rule := range []string{
			"-A POSTROUTING -m comment --comment pods -j MASQUERADE" + flag, "-N " + chain,
			"-A " + chain + " -j SNAT --to-source " + address + flag, "-A PREROUTING -j DNAT --to-destination " + address,
		} {
			args := append([]string{"XTABLES_LOCKFILE=" + t.TempDir() + "/lock", testlab.NeedTool(t, family+strings.TrimPrefix(backend, "ip")), "-t", "nat"}, strings.Fields(rule)...)
			node.Exec(t, "env", args...)
		}
	}
	return added
}

func TestNodeInAPodIsUnknownNotZero(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := testlab.NewNetwork(t)
	// A pod inherits forwarding from its node, and a mesh gives it conntrack and NAT rules of its own.
	lab.Client.Sysctl(t, "net.ipv4.ip_forward", "1")
	lab.Client.Nft(t, nodeNAT("tcp dport 9 masquerade"))
	lab.Server.Accept(t, ":443")
	pod := testlab.NewPod(t, testlab.Command{Net: lab.Client, Program: "sleep", Args: []string{"600"}})
	lab.Client.SetResolvConf("nameserver 127.0.0.1\n")
	command := testlab.Command{Pod: pod, Net: lab.Client, Capabilities: nodeNetAdmin, Env: dnsPodEnv, Args: []string{"node", "-o", "json"}}
	res := testlab.Run(t, command)
	res.WantExit(t, 3)
	for _, id := range []string{"node.conntrack", "node.snat", "node.exec-load"} {
		result := verdict.Parse(t, res.Stdout).Want(t, id, "node", report.Unknown)
		if len(result.Figures) > 0 || !strings.Contains(result.Fix, "$ kubectl debug node/") {
			t.Errorf("%s: figures %v, fix %q", id, result.Figures, result.Fix)
		}
	}

	command.Args = []string{"-d", "1s", "-o", "json"}
	if rep := verdict.Parse(t, testlab.Run(t, command).Stdout); rep.Measurements.Node != nil {
		t.Errorf("a default run in a pod looked at the node:\n%s", rep)
	}
}

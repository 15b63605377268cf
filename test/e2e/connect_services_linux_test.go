package e2e

import (
	"slices"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/internal/servicelinks"
	"podtriage/test/testlab"
)

// What real clusters put between a pod and a server: Services, in each proxy's way, and SNAT.

const apiServiceIP = "10.96.0.1"

// serviceLab has a router that leads the API Service, and connectService's one port, to the server.
func serviceLab(t *testing.T) *testlab.Network {
	t.Helper()
	lab := testlab.NewNetwork(t)
	lab.Server.Accept(t, ":443")
	connectNAT(t, lab.Router, "prerouting", "ip daddr "+apiServiceIP+" dnat to "+testlab.ServerIP+"\n"+
		"ip daddr "+connectServiceIP+" tcp dport 8000 dnat to "+testlab.ServerIP)
	return lab
}

func serviceRun(t *testing.T, from *testlab.Namespace, pod string, args ...string) *testlab.Process {
	t.Helper()
	return connectStart(t, from, []string{"KUBERNETES_SERVICE_HOST=" + apiServiceIP, "PODTRIAGE_POD_NAME=" + pod}, args...)
}

func suspectsOf(result report.Result) (causes []string) {
	for _, suspect := range result.Suspects {
		causes = append(causes, suspect.Cause)
	}
	return causes
}

func isolatedCases(t *testing.T, cases map[string]func(*testing.T)) {
	testlab.Slow(t)
	t.Parallel()
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			testlab.Parallel(t)
			if testlab.Isolate(t) {
				run(t)
			}
		})
	}
}

// kube-proxy's nftables mode rejects a Service's other ports, and so does many a firewall.
// The kernel rations those ICMP errors, so the closed port seems to lose SYNs as the server does.
func TestAClosedPortNeverClearsAGuiltyServer(t *testing.T) {
	rejectedAt := func(ip string) func(*testing.T) {
		return func(t *testing.T) {
			lab := serviceLab(t)
			connectStageQueue(t, lab, true)
			lab.Router.Exec(t, "ip", "route", "add", connectServiceIP, "via", testlab.ServerIP)
			lab.Router.Sysctl(t, "net.ipv4.icmp_ratelimit", "24")
			lab.Router.Filter(t, "forward", "ip daddr "+ip+` tcp dport 9 counter reject comment "rejected"`)
			target := ip + ":8000"
			rep := connectReport(t, serviceRun(t, lab.Client, "web", target, "-c", "300", "--closed-port", "9"))
			if lab.Router.Counter(t, "rejected") == 0 || connectRecord(t, rep, ip+":9").Loss.Rejected == 0 {
				t.Fatal("the rejects were not made, or not told from resets")
			}
			loss := rep.Want(t, "connect.syn-loss", target, report.Critical, report.Warning)
			connectWantText(t, loss, "tells nothing")
			at := slices.Index(suspectsOf(loss), "accept-queue")
			if at < 0 {
				t.Fatalf("the server is cleared: %v", suspectsOf(loss))
			}
			if confirm := loss.Suspects[at].Confirm; !strings.Contains(confirm, "SERVER_POD") {
				t.Errorf("it is not confirmed at the server: %s", confirm)
			}
		}
	}
	isolatedCases(t, map[string]func(*testing.T){"Service": rejectedAt(connectServiceIP), "firewall": rejectedAt(testlab.ServerIP)})
}

func TestAForwardedAddressIsNoLocalServer(t *testing.T) {
	forwarded := func(device string, portIsHeld bool) func(*testing.T) {
		return func(t *testing.T) {
			lab := connectLab(t, connectDropSYNs)
			lab.Client.Exec(t, "ip", "link", "add", device, "type", "veth", "peer", "name", "spare")
			lab.Client.Exec(t, "ip", "address", "add", connectServiceIP+"/32", "dev", device)
			connectNAT(t, lab.Client, "output", "ip daddr "+connectServiceIP+" dnat to "+testlab.ServerIP)
			connectNAT(t, lab.Client, "postrouting", "ip daddr "+testlab.ServerIP+" masquerade")
			if portIsHeld {
				lab.Client.Accept(t, ":8000")
			}
			rep := connectReport(t, connectStart(t, lab.Client, nil, connectService, "-c", "200", "--rate", "100"))
			rep.WantFigure(t, "connect.syn-loss", connectService, "syns_lost", lab.Router.Counter(t, "lost"))
			if got := suspectsOf(rep.Get(t, "connect.syn-loss", connectService)); !slices.Contains(got, "path-loss") || got[0] == "accept-queue" {
				t.Errorf("the path drops SYNs, and the suspects are %v", got)
			}
		}
	}
	isolatedCases(t, map[string]func(*testing.T){"IPVS": forwarded("kube-ipvs0", true), "NodePort": forwarded("eth1", false)})
}

func TestServiceFaults(t *testing.T) {
	isolatedCases(t, map[string]func(*testing.T){
		"SNAT race that hits the API Service too": func(t *testing.T) {
			const onePort = "snat to " + testlab.RouterIP + ":30000"
			lab := serviceLab(t)
			connectStageSNAT(t, lab, true) // it empties the table
			connectNAT(t, lab.Router, "prerouting", "ip daddr "+apiServiceIP+" dnat to "+testlab.ServerIP)
			connectNAT(t, lab.Router, "postrouting", `tcp dport 443 numgen inc mod 30 == 0 `+onePort)
			connectHold(t, lab.Client, apiServiceIP+":443")
			rep := connectReport(t, serviceRun(t, lab.Client, "web", connectServer, "-c", "300"))
			rep.Want(t, "connect.syn-loss", apiServiceIP+":443", report.Critical, report.Warning)
			if got := suspectsOf(rep.Get(t, "connect.syn-loss", connectServer)); len(got) == 0 || got[0] != "snat" {
				t.Errorf("suspects %v", got)
			}
		},
		"no endpoint, as Cilium says it": func(t *testing.T) {
			lab := serviceLab(t)
			lab.Client.Exec(t, "ip", "route", "add", "unreachable", connectServiceIP)
			rep := connectReport(t, serviceRun(t, lab.Client, "web", connectService))
			connectWantText(t, rep.Want(t, "connect.failures", connectService, report.Critical), "no route to host", "no ready endpoint", "endpointslices")
		},
		"hairpin": func(t *testing.T) {
			own, other := serviceLab(t), serviceLab(t)
			own.Client.Accept(t, ":8000")
			own.Router.Nft(t, "insert rule ip nat prerouting ip daddr "+connectServiceIP+" dnat to "+testlab.ClientIP)
			own.Router.Filter(t, "forward", "ip saddr "+testlab.ClientIP+" ip daddr "+testlab.ClientIP+" drop")
			other.Router.Filter(t, "forward", "tcp dport 8000 drop")
			web := servicelinks.Service{Name: "web", ClusterIP: connectServiceIP, Ports: []servicelinks.Port{{Number: 8000}}}
			link := slices.Clip(append(web.Variables(), "KUBERNETES_SERVICE_HOST="+apiServiceIP))
			toItself := connectStart(t, own.Client, append(link, "PODTRIAGE_POD_NAME=web-7d9f-x2x"), connectService)
			blocked := connectStart(t, other.Client, append(link, "PODTRIAGE_POD_NAME=cart-5c4b-k8k"), connectService)
			if got := suspectsOf(connectReport(t, toItself).Get(t, "connect.failures", connectService)); got[0] != "hairpin" {
				t.Errorf("a pod that calls itself: %v", got)
			}
			if got := suspectsOf(connectReport(t, blocked).Get(t, "connect.failures", connectService)); slices.Contains(got, "hairpin") {
				t.Errorf("a pod that calls another: %v", got)
			}
		},
	})
}

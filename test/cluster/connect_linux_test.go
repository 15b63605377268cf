package cluster

import (
	"fmt"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func connectReport(t *testing.T, c *testlab.Cluster, args ...string) verdict.Report {
	t.Helper()
	return verdict.Parse(t, c.Debug(t, testlab.Debug{Pod: "web", Target: "app", Args: append([]string{"connect", "-o", "json"}, args...)}).Stdout)
}

func confirmCommand(t *testing.T, result report.Result, cause string) string {
	t.Helper()
	for _, suspect := range result.Suspects {
		if suspect.Cause == cause {
			return suspect.Confirm
		}
	}
	t.Fatalf("%s is no suspect in %+v", cause, result)
	return ""
}

func TestPrintedCommandsTakeAFullSample(t *testing.T) {
	t.Parallel()
	const target = testlab.OutsideIP + ":5440"
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "web"})
	c.Outside.Accept(t, ":5440")
	small := connectReport(t, c, "-c", "10", target)
	for _, subject := range []string{target, testlab.APIService} {
		commands := verdict.Commands(small.Want(t, "connect.syn-loss", subject, report.Unknown))
		if log := rerunAsPrinted(t, c, strings.Join(commands, "\n")); !strings.Contains(log, "OK        connect.syn-loss  "+subject) {
			t.Errorf("%v did not settle it:\n%s", commands, log)
		}
	}
}

// A Service with one live endpoint and one that refuses, behind the real kube-proxy.
func TestDeadEndpointOfAServiceAndItsConfirmCommand(t *testing.T) {
	t.Parallel()
	c := testlab.NewCluster(t)
	c.StartApps(t, testlab.App{Name: "web"}, testlab.App{Name: "dead"})
	c.Outside.Accept(t, ":5441")
	dead := c.PodIP(t, "dead")
	c.Apply(t, fmt.Sprintf(`
{apiVersion: v1, kind: Service, metadata: {name: half-dead}, spec: {ports: [{port: 5441}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: half-dead, labels: {kubernetes.io/service-name: half-dead}}
addressType: IPv4
ports: [{port: 5441}]
endpoints: [{addresses: [%s]}, {addresses: [%s]}]
`, testlab.OutsideIP, dead))
	testlab.Eventually(t, "kube-proxy's rules", func() bool {
		return strings.Contains(c.OnNode(t, "iptables-save", "-t", "nat"), dead+":5441")
	})

	target := c.Kubectl(t, "get", "service", "half-dead", "-o", "jsonpath={.spec.clusterIP}") + ":5441"
	failures := connectReport(t, c, "--rate", "200", target).Want(t, "connect.failures", target, report.Critical)
	confirmed := testlab.Run(t, c.Command(t, "bash", "-c", confirmCommand(t, failures, "dead-endpoint")))
	if confirmed.WantExit(t, 0); !strings.Contains(confirmed.Stdout, dead) {
		t.Errorf("the command does not list the dead endpoint:\n%s", confirmed.Stdout)
	}
}

func TestSNATConfirmCommandReadsTheNode(t *testing.T) {
	t.Parallel()
	const target = testlab.OutsideIP + ":5442"
	c := testlab.NewCluster(t)
	c.StartApps(t, testlab.App{Name: "web"})
	c.Outside.Accept(t, ":5442")
	c.Node.Filter(t, "forward", "ip saddr "+c.PodIP(t, "web")+" tcp dport 5442 tcp flags == syn numgen inc mod 50 == 10 drop")
	loss := connectReport(t, c, "--rate", "200", target).Want(t, "connect.syn-loss", target, report.Critical)
	confirmed := testlab.Run(t, c.Command(t, "bash", "-c", confirmCommand(t, loss, "snat")))
	confirmed.WantExit(t, 0)
	pod := c.Kubectl(t, "get", "pods", "-o", `jsonpath={.items[?(@.spec.hostNetwork)].metadata.name}`)
	if log := c.AwaitExit(t, pod, "debugger").Stdout; !strings.Contains(log, "insert_failed") || !strings.Contains(log, "node.snat") {
		t.Errorf("the command did not read the node:\n%s", log)
	}
}

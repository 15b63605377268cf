//go:build linux

package e2e

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"podtriage/checks/report"
	"podtriage/internal/dnsstage"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const (
	dnsName   = "api.example.com"
	dnsSearch = "search shop.svc.k8s.test svc.k8s.test k8s.test\noptions ndots:5\n"
	// dnsPrimary is across the router. dnsSecondary is on it, so forward rules spare it.
	dnsPrimary   = "nameserver " + testlab.ServerIP + "\n"
	dnsSecondary = "nameserver " + testlab.GatewayIP + "\n"
	dnsAPIName   = "kubernetes.default.svc.k8s.test"
)

var dnsZone = dnsstage.Zone(dnsName+".", dnsAPIName+".", "db.shop.svc.k8s.test.")

// dnsLab is a client with two resolvers, of which only the primary has a fault.
type dnsLab struct {
	*testlab.Network
	primary *dnsstage.Server
}

func newDNSLab(t *testing.T, handler dnsstage.Handler, resolvConf string) dnsLab {
	t.Helper()
	lab := testlab.NewNetwork(t)
	serve := func(ns *testlab.Namespace, ip string, handler dnsstage.Handler) *dnsstage.Server {
		server := dnsstage.Serve(ns.ListenPacket(t, ip+":53").(*net.UDPConn), ns.Listen(t, ip+":53"), handler)
		t.Cleanup(server.Close)
		return server
	}
	serve(lab.Router, testlab.GatewayIP, dnsZone)
	lab.Client.SetResolvConf(resolvConf)
	return dnsLab{lab, serve(lab.Server, testlab.ServerIP, handler)}
}

func (lab dnsLab) run(t *testing.T, env []string, args ...string) verdict.Report {
	t.Helper()
	res := testlab.Run(t, testlab.Command{Net: lab.Client, Env: env, Args: append(args, "-o", "json")})
	return verdict.Parse(t, res.Stdout)
}

// dnsExcept answers the names with a suffix in its own way.
func dnsExcept(suffix string, reply dnsstage.Reply) dnsstage.Handler {
	return func(q dnsstage.Query) dnsstage.Reply {
		if strings.HasSuffix(q.Name, suffix) {
			return reply
		}
		return dnsZone(q)
	}
}

func dnsWantText(t *testing.T, result report.Result, want string) {
	t.Helper()
	if text := fmt.Sprint(result.Summary, result.Evidence, result.Fix); !strings.Contains(text, want) {
		t.Errorf("%s does not say %q: %s", result.ID, want, text)
	}
}

// dnsSequence is the queries that a server saw, and whether a pair shared its socket.
func dnsSequence(log []dnsstage.Query) []string {
	var lines []string
	for i, q := range log {
		socket := "new socket"
		if i > 0 && log[i-1].From == q.From && log[i-1].Name == q.Name && q.AAAA {
			socket = "same socket"
		}
		lines = append(lines, fmt.Sprintf("%s AAAA=%v TCP=%v, %s", q.Name, q.AAAA, q.TCP, socket))
	}
	return lines
}

func TestDNSQueriesAreThoseOfGlibc(t *testing.T) {
	t.Parallel()
	truncating := func(q dnsstage.Query) dnsstage.Reply {
		reply := dnsZone(q)
		reply.Truncate = !q.TCP && q.Name == dnsName+"."
		if reply.Truncate {
			// The retry over TCP must not overtake the second query of the pair on its way into the log.
			reply.Delay = 300 * time.Millisecond
		}
		return reply
	}
	for name, test := range map[string]struct {
		host, options string
		handler       dnsstage.Handler
	}{
		"outside name":          {dnsName, "", dnsZone},
		"trailing dot":          {dnsName + ".", "", dnsZone},
		"service":               {"db", "", dnsZone},
		"other namespace":       {"db.shop", "", dnsZone},
		"as it is first":        {"db.shop", "options ndots:1", dnsZone},
		"missing":               {"nope", "", dnsZone},
		"no-tld-query":          {"nope", "options no-tld-query", dnsZone},
		"domain line":           {"db", "domain shop.svc.k8s.test", dnsZone},
		"single-request":        {dnsName, "options single-request", dnsZone},
		"single-request-reopen": {dnsName, "options single-request-reopen", dnsZone},
		"use-vc":                {dnsName, "options use-vc", dnsZone},
		"empty answer":          {dnsName, "", dnsExcept(".svc.k8s.test.", dnsstage.Reply{})},
		"SERVFAIL":              {dnsName, "options attempts:3", dnsExcept(".svc.k8s.test.", dnsstage.Reply{Rcode: dnsstage.ServFail})},
		"REFUSED":               {dnsName, "", dnsExcept(".k8s.test.", dnsstage.Reply{Rcode: dnsstage.Refused})},
		"no recursion":          {dnsName, "", dnsExcept(".k8s.test.", dnsstage.Reply{Lame: true})},
		"truncated":             {dnsName, "", truncating},
	} {
		t.Run(name, func(t *testing.T) {
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			getent := testlab.NeedTool(t, "getent")
			version := testlab.Run(t, testlab.Command{Program: getent, Args: []string{"--version"}})
			testlab.Need(t, strings.Contains(version.Stdout, "Free Software Foundation"), "needs glibc's getent")
			lab := newDNSLab(t, test.handler, dnsPrimary+dnsSearch+test.options+"\n")
			testlab.Run(t, testlab.Command{Net: lab.Client, Program: getent, Args: []string{"-s", "dns", "ahosts", test.host}})
			want := dnsSequence(lab.primary.TakeLog())

			rep := lab.run(t, nil, "dns", "-c", "1", test.host)
			log := lab.primary.TakeLog()
			// On a loaded machine we may resend early. The report says which queries those are.
			var sent []bool
			for _, step := range rep.Measurements.DNS.Names[0].Steps {
				for _, q := range step.Queries {
					sent = append(sent, q.Resend)
				}
			}
			if len(want) == 0 || len(log) < len(sent) {
				t.Fatalf("glibc sent %d queries; we report %d and sent %d", len(want), len(sent), len(log))
			}
			var ours []dnsstage.Query
			for i, resend := range sent {
				if !resend {
					ours = append(ours, log[i])
				}
			}
			if diff := cmp.Diff(want, dnsSequence(ours)); diff != "" {
				t.Errorf("queries (-glibc +ours):\n%s", diff)
			}
			rep.WantFigure(t, "dns.search-path", test.host, "queries", len(want))
		})
	}
}

func TestDNSGoesPastAServerThatDoesNotRecurse(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := newDNSLab(t, dnsExcept(".", dnsstage.Reply{Lame: true}), dnsPrimary+dnsSecondary)
	testlab.Run(t, testlab.Command{Net: lab.Client, Program: testlab.NeedTool(t, "getent"), Args: []string{"-s", "dns", "ahosts", dnsName}}).WantExit(t, 0)
	dnsWantText(t, lab.run(t, nil, "dns", "-c", "4", dnsName).Want(t, "dns.answer", dnsName, report.Warning), testlab.ServerIP+" gave LAME")

	forwarder := newDNSLab(t, func(q dnsstage.Query) dnsstage.Reply {
		reply := dnsZone(q)
		reply.Lame = true // which leaves only its AAAA replies empty
		return reply
	}, dnsPrimary)
	forwarder.run(t, nil, "dns", "-c", "4", dnsName).Want(t, "dns.answer", dnsName, report.OK, report.Info)
}

var dnsPodEnv = []string{"KUBERNETES_SERVICE_HOST=" + testlab.ServerIP, "KUBERNETES_SERVICE_PORT=443"}

func dnsReplies(rep verdict.Report) (replies int) {
	for _, name := range rep.Measurements.DNS.Names {
		for _, sample := range name.Samples {
			replies += sample.Replies
		}
	}
	return replies
}

func TestDNSInADefaultRun(t *testing.T) {
	testlab.Slow(t)
	t.Parallel()
	for name, test := range map[string]struct {
		env        []string
		search     string
		targets    []string
		names      []string
		maxQueries int
	}{
		"a pod":                    {dnsPodEnv, dnsSearch, []string{"db:443", "10.2.0.2:443"}, []string{"db", dnsAPIName}, 350},
		"dnsPolicy Default":        {dnsPodEnv, "search ec2.internal\n", nil, nil, 0},
		"outside a pod":            {nil, dnsSearch, nil, nil, 0},
		"a name of the hosts file": {nil, dnsSearch, []string{"localhost:443"}, nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			lab := newDNSLab(t, dnsZone, dnsPrimary+test.search)
			lab.Server.Exec(t, "ip", "address", "add", "192.0.2.1/32", "dev", "lo")
			lab.Server.Accept(t, ":443")
			rep := lab.run(t, test.env, test.targets...)
			var names []string
			for _, result := range rep.All("dns.answer") {
				names = append(names, result.Subject)
				rep.Want(t, "dns.answer", result.Subject, report.OK, report.Info)
				// A machine under heavy load may not get the whole sample out in time.
				want := report.OK
				if dnsReplies(rep) < 300 {
					want = report.Unknown
				}
				rep.Want(t, "dns.loss", result.Subject, want)
			}
			if slices.Sort(names); !slices.Equal(names, test.names) {
				t.Errorf("looked up %v, want %v", names, test.names)
			}
			if sent := len(lab.primary.TakeLog()); sent > test.maxQueries {
				t.Errorf("sent %d queries, want %d at most", sent, test.maxQueries)
			}
		})
	}
}

func TestDNSSmallSampleIsUnknownAndItsCommandSettlesIt(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := newDNSLab(t, dnsZone, "nameserver 127.0.0.1\n")
	rep := lab.run(t, nil, "dns", "-c", "20", "--dns-server", testlab.ServerIP, dnsName)
	rep.WantFigure(t, "dns.loss", dnsName, "lookups", 20)
	command := strings.Fields(verdict.Commands(rep.Want(t, "dns.loss", dnsName, report.Unknown))[0])
	lab.run(t, nil, command[1:]...).Want(t, "dns.loss", dnsName, report.OK)
}

func TestDNSSparesAPublicResolver(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	const public = "198.51.100.53" // reserved for documentation, and here on the lab's server
	lab := testlab.NewNetwork(t)
	lab.Server.Exec(t, "ip", "address", "add", public+"/32", "dev", "lo")
	server := dnsstage.Serve(lab.Server.ListenPacket(t, public+":53").(*net.UDPConn), nil, dnsZone)
	defer server.Close()
	lab.Client.SetResolvConf("nameserver " + public + "\n")
	rep := dnsLab{lab, server}.run(t, nil, "dns", "-d", "1h", dnsName)
	rep.WantFigure(t, "dns.loss", dnsName, "lookups", 50)
	dnsWantText(t, rep.Want(t, "dns.loss", dnsName, report.Unknown), "public address")
}

func TestDNSWithNoNameOutsideAPod(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := newDNSLab(t, dnsZone, dnsPrimary+dnsSearch)
	testlab.Run(t, testlab.Command{Net: lab.Client, Args: []string{"dns"}}).WantExit(t, 3)
	if log := lab.primary.TakeLog(); len(log) > 0 {
		t.Errorf("asked %v", log)
	}
}

func TestDNSDemo(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	res := testlab.Run(t, testlab.Command{Args: []string{"demo", "dns", "-o", "json"}})
	res.WantExit(t, 0)
	dnsWantText(t, verdict.Parse(t, res.Stdout).Want(t, "dns.loss", dnsName, report.Critical), "single-request-reopen")
}

//go:build linux

package e2e

import (
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/dnsstage"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// dnsCase is a resolver, a network and a resolv.conf. What is left out is healthy.
type dnsCase struct {
	handler func() dnsstage.Handler
	rule    string // on the router, for what it forwards
	conf    string // follows the primary server and the search list
	name    string
}

// dnsScenario is a fault, and a twin that differs from it in one point and is healthy.
type dnsScenario struct {
	fault, twin dnsCase
	check       string
	status      report.Status
	says        string
}

func dnsFixed(handler dnsstage.Handler) func() dnsstage.Handler {
	return func() dnsstage.Handler { return handler }
}

func dnsDelayed(delay time.Duration, rcode int) func() dnsstage.Handler {
	return dnsFixed(func(q dnsstage.Query) dnsstage.Reply {
		reply := dnsZone(q)
		if reply.Rcode == rcode {
			reply.Delay = delay
		}
		return reply
	})
}

func dnsScenarios() map[string]dnsScenario {
	racing := func() dnsstage.Handler { return dnsstage.DropFromPairs(5, dnsZone) }
	truncating := dnsFixed(func(q dnsstage.Query) dnsstage.Reply {
		if reply := dnsZone(q); q.TCP || reply.Rcode != 0 {
			return reply
		}
		return dnsstage.Reply{Truncate: true}
	})
	noAAAA := dnsFixed(func(q dnsstage.Query) dnsstage.Reply {
		reply := dnsZone(q)
		reply.Drop = q.AAAA
		return reply
	})
	flaky := func() dnsstage.Handler {
		queries := 0
		return func(q dnsstage.Query) dnsstage.Reply {
			if queries++; queries%40 == 0 {
				return dnsstage.Reply{Rcode: dnsstage.ServFail}
			}
			return dnsZone(q)
		}
	}
	lateNowAndThen := func(delay time.Duration) func() dnsstage.Handler {
		return func() dnsstage.Handler {
			queries := 0
			return func(q dnsstage.Query) dnsstage.Reply {
				reply := dnsZone(q)
				if queries++; queries%40 == 0 {
					reply.Delay = delay
				}
				return reply
			}
		}
	}
	noAAAAOfTheName := dnsFixed(func(q dnsstage.Query) dnsstage.Reply {
		reply := dnsZone(q)
		reply.Drop = q.AAAA && reply.Rcode == 0
		return reply
	})
	const dropEvery = ` numgen inc mod 11 == 10 counter drop comment "lost"`
	return map[string]dnsScenario{
		"lost queries, against slow replies": {
			fault: dnsCase{rule: "udp dport 53" + dropEvery}, twin: dnsCase{handler: dnsDelayed(600*time.Millisecond, 0)},
			check: "dns.loss", status: report.Critical, says: "one at a time were lost too",
		},
		"lost replies": {
			fault: dnsCase{rule: "udp sport 53" + dropEvery}, twin: dnsCase{rule: "udp sport 54" + dropEvery},
			check: "dns.loss", status: report.Critical, says: "stall the app for 5 s",
		},
		"one of a pair lost": {
			fault: dnsCase{handler: racing}, twin: dnsCase{handler: racing, conf: "options single-request-reopen", name: dnsName + "."},
			check: "dns.loss", status: report.Critical, says: "points to the conntrack race",
		},
		"AAAA never answered": {
			fault: dnsCase{handler: noAAAA, name: dnsName + "."}, twin: dnsCase{handler: noAAAA, conf: "options no-aaaa"},
			check: "dns.answer", status: report.Critical, says: "AAAA queries get no reply",
		},
		"AAAA answered only on the search list": {
			fault: dnsCase{handler: noAAAAOfTheName}, twin: dnsCase{handler: noAAAAOfTheName, conf: "options no-aaaa"},
			check: "dns.answer", status: report.Critical, says: "AAAA queries get no reply",
		},
		"a late reply now and then": {
			fault: dnsCase{handler: lateNowAndThen(3 * time.Second), name: dnsName + "."}, twin: dnsCase{handler: lateNowAndThen(200 * time.Millisecond)},
			check: "dns.answer", status: report.Warning, says: "took 1 s or more in 6 of 120 lookups",
		},
		"a slow search path": {
			fault: dnsCase{handler: dnsDelayed(40*time.Millisecond, dnsstage.NoName)},
			twin:  dnsCase{handler: dnsDelayed(40*time.Millisecond, dnsstage.NoName), conf: "options ndots:2"},
			check: "dns.search-path", status: report.Warning, says: "wastes 6 of its 8 queries",
		},
		"a search domain with no reply": {
			fault: dnsCase{handler: dnsFixed(dnsExcept("com.k8s.test.", dnsstage.Reply{Drop: true}))},
			twin:  dnsCase{handler: dnsFixed(dnsExcept("com.k8s.test.", dnsstage.Reply{Drop: true})), name: dnsName + "."},
			check: "dns.search-path", status: report.Critical, says: "the app waits 10 s",
		},
		"a dead server among two": {
			fault: dnsCase{rule: "udp dport 53 drop", conf: dnsSecondary}, twin: dnsCase{conf: dnsSecondary},
			check: "dns.answer", status: report.Critical, says: testlab.ServerIP + " is dead",
		},
		"a refusing server among two": {
			fault: dnsCase{rule: "udp dport 53 reject", conf: dnsSecondary}, twin: dnsCase{conf: dnsSecondary + "options rotate"},
			check: "dns.answer", status: report.Warning, says: testlab.ServerIP + " cannot be reached",
		},
		"a dead spare": {
			fault: dnsCase{rule: "ip daddr 10.2.0.9 drop", conf: "nameserver 10.2.0.9"}, twin: dnsCase{rule: "ip daddr 10.2.0.9 drop"},
			check: "dns.answer", status: report.Warning, says: "spare server 10.2.0.9 is dead",
		},
		"a total block": {
			fault: dnsCase{rule: "udp dport 53 drop"}, twin: dnsCase{rule: "udp dport 53 drop", conf: "options use-vc"},
			check: "dns.answer", status: report.Critical, says: "no reply from " + testlab.ServerIP,
		},
		"SERVFAIL": {
			fault: dnsCase{handler: dnsFixed(dnsExcept(dnsName+".", dnsstage.Reply{Rcode: dnsstage.ServFail}))},
			check: "dns.answer", status: report.Critical, says: "SERVFAIL",
		},
		"SERVFAIL now and then": {
			fault: dnsCase{handler: flaky},
			check: "dns.answer", status: report.Warning, says: "gave SERVFAIL in",
		},
		"NXDOMAIN": {
			fault: dnsCase{name: "bd"}, twin: dnsCase{name: "db"},
			check: "dns.answer", status: report.Critical, says: "NXDOMAIN",
		},
		"truncation with TCP blocked": {
			fault: dnsCase{handler: truncating, rule: "tcp dport 53 drop"}, twin: dnsCase{handler: truncating},
			check: "dns.answer", status: report.Critical, says: "truncated, and TCP",
		},
		"the empty answer that stops musl": {
			fault: dnsCase{handler: dnsFixed(dnsExcept("com.k8s.test.", dnsstage.Reply{}))},
			check: "dns.answer", status: report.Warning, says: "stops musl",
		},
	}
}

func (c dnsCase) run(t *testing.T) (lab dnsLab, name string, rep verdict.Report) {
	t.Helper()
	handler := dnsZone
	if c.handler != nil {
		handler = c.handler()
	}
	lab = newDNSLab(t, handler, dnsPrimary+dnsSearch+c.conf+"\n")
	if c.rule != "" {
		lab.Router.Filter(t, "forward", c.rule)
	}
	if name = c.name; name == "" {
		name = dnsName
	}
	return lab, name, lab.run(t, nil, "dns", "-c", "120", "--rate", "200", name)
}

func TestDNSFaults(t *testing.T) {
	testlab.Slow(t)
	t.Parallel()
	for title, scenario := range dnsScenarios() {
		t.Run(title, func(t *testing.T) {
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			lab, name, rep := scenario.fault.run(t)
			result := rep.Want(t, scenario.check, name, scenario.status)
			dnsWantText(t, result, scenario.says)
			if scenario.check == "dns.loss" {
				rep.WantNoAlarm(t, "dns.loss")
			}
			if scenario.check == "dns.loss" && scenario.fault.rule != "" {
				rep.WantFigure(t, "dns.loss", name, "lost_replies", lab.Router.Counter(t, "lost"))
			}
			t.Log(rep)

			_, name, rep = scenario.twin.run(t)
			rep.WantNoAlarm(t)
			rep.Want(t, "dns.answer", name, report.OK, report.Info)
		})
	}
}

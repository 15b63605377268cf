package incidents

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/servicelinks"
	"podtriage/test/testlab"
)

// These pods are merely slow: every request is answered, and unless a test says so, none queues.

const (
	// defaultSlow is podtriage's default for --slow.
	defaultSlow = 250 * time.Millisecond
	// noDelay makes a program set TCP_NODELAY.
	noDelay = "export NO_DELAY=1"
)

// steady is traffic whose requests count as hurt from podtriage's own threshold.
func steady(perSecond int, path string) traffic {
	return traffic{path: path, perSecond: perSecond, slow: defaultSlow}
}

// stageSteady is stage with a short lead, as no queue has to form.
func stageSteady(t *testing.T, incidents ...incident) {
	for i := range incidents {
		incidents[i].lead = time.Second
	}
	stage(t, incidents...)
}

func TestOwnCPU(t *testing.T) {
	users := steady(1, "/compute/300")
	stageSteady(t,
		incident{name: "python", app: pythonOf("3.14"), users: users, quiet: true, cause: report.CauseOwnCPU, function: "compute"},
		incident{name: "node", app: node(), users: users, quiet: true, cause: report.CauseOwnCPU},
		incident{name: "healthy-ruby", app: ruby(2), users: steady(5, "/compute/15"), quiet: true},
	)
}

func TestRoundTrips(t *testing.T) {
	const cause = report.CauseRoundTrips
	queries := steady(2, strings.Repeat("/query/10", 40))
	connects := steady(2, strings.Repeat("/connect/15", 25))
	stageSteady(t,
		incident{name: "many-queries-python", app: python("server.py"), users: queries, cause: cause, subject: database},
		incident{name: "many-queries-java", app: java(8), users: queries, cause: cause, subject: database},
		incident{name: "new-connections-ruby", app: ruby(3), users: connects, cause: cause, subject: api},
		incident{name: "new-connections-go", app: golang(""), users: connects, cause: cause, subject: api},
		incident{name: "healthy-queries-python", app: python("server.py"), users: steady(4, strings.Repeat("/query/1", 20))},
		incident{name: "healthy-connections-go", app: golang(""), users: steady(4, strings.Repeat("/connect/5", 3))},
	)
}

// A message in two small writes waits 40 ms for the delayed ACK of the first.
func TestNagle(t *testing.T) {
	const cause, calls = report.CauseNagle, 8
	appWrites := steady(2, strings.Repeat("/query-in-parts/0", calls))
	peerWrites := steady(2, strings.Repeat("/query/"+inParts, calls))
	stageSteady(t,
		incident{name: "in-the-app-python", app: python("server.py"), users: appWrites, cause: cause, subject: database},
		incident{name: "in-the-app-node", app: node(), users: appWrites, cause: cause, subject: database},
		incident{name: "in-the-peer-ruby", app: ruby(1), users: peerWrites, cause: cause, subject: database},
		incident{name: "in-the-peer-python", app: python("server.py"), users: peerWrites, cause: cause, subject: database},
		incident{name: "healthy-app-python", app: python("server.py").after(noDelay), users: appWrites},
		incident{name: "healthy-peer-ruby", app: ruby(1), users: steady(2, strings.Repeat("/query/"+inPartsNoDelay, calls))},
		incident{name: "peer-that-takes-40-ms-python", app: python("server.py"), users: steady(2, strings.Repeat("/query/40", calls)),
			cause: report.CauseRoundTrips, orCause: report.CauseSlowDependency, subject: database},
	)
}

// The server writes its headers and its body apart. That costs 40 ms, which only a lower --slow calls slow.
func TestNagleTowardsClients(t *testing.T) {
	app := python("server.py --keep-alive")
	// A client delays its ACKs only while it sends again soon after each answer.
	calm := traffic{path: "/ok", callers: 1, pause: 20 * time.Millisecond, keepAlive: true}
	users := calm
	users.slow = 30 * time.Millisecond
	args := []string{"--slow", "20ms"}
	stageSteady(t,
		incident{name: "python", app: app, users: users, args: args, cause: report.CauseNagle, subject: ":8080"},
		incident{name: "healthy-python", app: app.after(noDelay), users: calm, args: args, quiet: true},
	)
}

func TestSleep(t *testing.T) {
	users := steady(3, "/sleep/400")
	stageSteady(t,
		incident{name: "python", app: python("server.py"), users: users, cause: report.CauseSleep, function: "back_off"},
		// Before 3.11 Python sleeps in select, like an idle event loop.
		incident{name: "python3.9", app: pythonOf("3.9"), users: users, cause: report.CauseSleep, function: "back_off"},
		incident{name: "php", app: phpFPM().behindNginx("fastcgi_pass unix:app.sock"), users: users, cause: report.CauseSleep},
		incident{name: "healthy-python", app: python("server.py --beside send_metrics"), users: steady(3, "/sleep/40")},
	)
}

// Three slow downloads each hold a worker. With three workers, everybody else queues.
func TestSlowClients(t *testing.T) {
	const cause = report.CauseSlowClient
	downloads := subscribers{path: "/download", count: 3, pause: 100 * time.Millisecond}
	stage(t,
		incident{name: "python", app: python("server.py --workers 3"), then: downloads.join, users: quick, cause: cause, subject: ":8080"},
		incident{name: "ruby", app: ruby(3), then: downloads.join, users: quick, cause: cause, subject: ":8080"},
		incident{name: "healthy-python", app: python("server.py --workers 8"), then: downloads.join, users: quick},
	)
}

// TestHealthyDependencies has the twins.
func TestSteadySlowPeer(t *testing.T) {
	const cause = report.CauseSlowDependency
	stageSteady(t,
		incident{name: "java", app: java(8), users: steady(3, "/query/380"), cause: cause, subject: database},
		incident{name: "node", app: node(), users: steady(6, "/call/380"), cause: cause, subject: api},
		incident{name: "python", app: pythonOf("3.14"), users: steady(3, "/connect/380"),
			cause: cause, subject: api, function: "fetch"},
		incident{name: "http2-go", app: golang(""), users: steady(10, "/call2/900"), cause: cause, subject: api},
	)
}

// delayLookups slows the app's name alone, so podtriage's own lookups say nothing of it.
func delayLookups(s *scene) { s.DelayLookups(400 * time.Millisecond) }

func TestSlowLookups(t *testing.T) {
	users := steady(3, "/lookup")
	stageSteady(t,
		incident{name: "python", app: python("server.py"), prepare: delayLookups, users: users, cause: report.CauseDNS},
		incident{name: "go", app: golang(""), prepare: delayLookups, users: users, cause: report.CauseDNS},
		incident{name: "healthy-node", app: node(), users: users},
	)
}

// One request in twenty is slow, and the mean stays under --slow.
func TestSlowAmongFast(t *testing.T) {
	const cause = report.CauseSlowDependency
	mix := func(route string, rareMS int) traffic {
		users := steady(20, route+"/2")
		users.rarePath = fmt.Sprint(route, "/", rareMS)
		users.hurtShare = 0.03
		return users
	}
	stageSteady(t,
		incident{name: "python", app: python("server.py"), users: mix("/query", 2000), cause: cause, subject: database},
		incident{name: "go", app: golang(""), users: mix("/call", 2000), cause: cause, subject: api},
		incident{name: "healthy-go", app: golang(""), users: mix("/call", 80)},
	)
}

// addServices gives the pod the links of 300 Services, which cost an app that starts no process nothing.
func addServices(s *scene) {
	for i := range 300 {
		service := servicelinks.Service{Name: fmt.Sprint("shop-", i), ClusterIP: testlab.ServerIP, Ports: []servicelinks.Port{{Number: 80}}}
		s.Env = append(s.Env, service.Variables()...)
	}
}

// The fault that holds more of the time comes first, whichever kind it is.
func TestTwoFaults(t *testing.T) {
	const peer, sleep, dns = report.CauseSlowDependency, report.CauseSleep, report.CauseDNS
	stageSteady(t,
		incident{name: "peer-then-sleep-python", app: python("server.py"), users: steady(3, "/query/700/sleep/300"),
			cause: peer, subject: database, secondCause: sleep},
		incident{name: "sleep-then-peer-python", app: python("server.py"), users: steady(3, "/query/300/sleep/700"),
			cause: sleep, secondCause: peer},
		incident{name: "peer-then-dns-go", app: golang(""), prepare: delayLookups, users: steady(3, "/lookup/0/call/900"),
			cause: peer, subject: api, secondCause: dns},
		incident{name: "peer-then-links-node", app: node(), prepare: addServices, users: steady(3, "/call/400"),
			cause: peer, subject: api, secondCause: report.CauseServiceLinks},
	)
}

package incidents

import (
	"strings"
	"testing"

	"podtriage/checks/report"
)

// On these connections, the side that sent last is not always the one that waits.

// backToBack is the traffic of a load generator, or of a caller whose pool is used up.
func backToBack(callers int, path string) traffic {
	return traffic{path: path, callers: callers, keepAlive: true, slow: defaultSlow}
}

func (users traffic) overTLS() traffic {
	users.tls = true
	return users
}

func (users traffic) overHTTP2() traffic {
	users.http2 = true
	return users
}

func (users traffic) keptAlive() traffic {
	users.keepAlive = true
	return users
}

func TestBackToBackRequests(t *testing.T) {
	twoWrites := python("server.py --keep-alive").after(noDelay)
	stageSteady(t,
		incident{name: "queries-python", app: twoWrites, users: backToBack(2, strings.Repeat("/query/10", 40)),
			cause: report.CauseRoundTrips, subject: database},
		incident{name: "pool-node", app: node(), users: backToBack(8, "/query/100"), cause: report.CauseSlowDependency, subject: database},
		incident{name: "like-long-polls-go", app: golang(""), users: backToBack(4, "/sleep/1500"), cause: report.CauseSleep},
		incident{name: "healthy-python", app: twoWrites, users: backToBack(4, "/query/50")},
	)
}

func TestTLS(t *testing.T) {
	const peer = report.CauseSlowDependency
	goApp, nodeApp := golang("").after(serveTLS), node().after(serveTLS)
	stage(t,
		incident{name: "cancelled-go", app: goApp, users: steady(4, "/query/600000").overTLS(), cause: peer, subject: database},
		incident{name: "hang-node", app: nodeApp, users: steady(4, "/call/600000").overTLS(), cause: peer, subject: api},
		incident{name: "slow-node", app: nodeApp, users: steady(4, "/call/400").overTLS(), cause: peer, subject: api},
		incident{name: "calls-time-out-go", app: golang(""), prepare: startSecureAPI, users: steady(4, "/call-tls/600000"),
			cause: peer, subject: secureAPI},
		incident{name: "healthy-node", app: nodeApp, prepare: startSecureAPI, users: steady(2, "/call-tls/20").overTLS()},
	)
}

func TestRequestsOnOneConnection(t *testing.T) {
	const peer = report.CauseSlowDependency
	nodeApp := node().after("export HTTP2=1")
	stage(t,
		incident{name: "peer-node", app: nodeApp, users: steady(8, "/call/900").overHTTP2(), cause: peer, subject: api},
		incident{name: "hang-node", app: nodeApp, users: steady(4, "/call/600000").overHTTP2(), cause: peer, subject: api},
		incident{name: "sleep-go", app: golang(""), users: steady(8, "/sleep/900").overHTTP2(), cause: report.CauseSleep},
		incident{name: "deadlock-go", app: golang(""), users: steady(8, "/transfer").overHTTP2(), cause: report.CauseLock},
		incident{name: "healthy-go", app: golang(""), users: steady(20, "/call/60").overHTTP2()},
		// Each request leaves a slow call behind, which ends just as a later request is answered.
		incident{name: "healthy-work-after-the-answer-node", app: node(), users: steady(10, "/query/40/call-later/1000").keptAlive()},
	)
}

func TestHealthyWaitsOnOneConnection(t *testing.T) {
	users := quick.overHTTP2()
	stage(t,
		incident{name: "server-sent-events-go", app: golang(""), users: users,
			then: subscribers{path: "/events/50", count: 8, over: users}.join},
		incident{name: "long-polls-go", app: golang(""), users: users,
			then: subscribers{path: "/sleep/10000", count: 24, over: users}.join},
		incident{name: "long-polls-passed-on-node", app: node().after("export HTTP2=1"), users: users,
			then: subscribers{path: "/call/12000", count: 24, over: users}.join},
	)
}

func TestAnswersInParts(t *testing.T) {
	const peer = report.CauseSlowDependency
	stageSteady(t,
		incident{name: "of-the-peer-node", app: node(), users: steady(4, "/call-streamed/600"), cause: peer, subject: api},
		incident{name: "of-the-app-node", app: node(), users: steady(4, "/flush/0/call/600"), cause: peer, subject: api},
	)
}

// Calls to the API wait all the time, and hold little of a request's time, or none.
func TestCallsThatHoldLittle(t *testing.T) {
	stageSteady(t,
		incident{name: "fan-out-node", app: node(), users: steady(2, "/fan-out/200/query/600"),
			cause: report.CauseSlowDependency, subject: database},
		incident{name: "poller-node", app: node().after("export POLL_MS=500"), users: steady(4, "/sleep/600"),
			cause: report.CauseUnexplained},
	)
}

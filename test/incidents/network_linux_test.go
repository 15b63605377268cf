package incidents

import (
	"strings"
	"testing"
	"time"

	"podtriage/checks/report"
)

// drop has the router drop the packets that match, with its counter as a witness.
func drop(match string) func(*scene) {
	return func(s *scene) {
		s.Network.Router.Filter(s.t, "forward", match+` counter drop comment "fault"`)
		s.witness(func(time.Time) {
			dropped := s.Network.Router.Counter(s.t, "fault")
			s.t.Logf("the router dropped %d packets", dropped)
			if dropped == 0 {
				s.t.Errorf("no packet matched %s", match)
			}
		})
	}
}

// forgetDatabaseConnections acts as a NAT that lost its state: new connections still work.
func forgetDatabaseConnections(s *scene) {
	var ports []string
	for line := range strings.Lines(s.Network.Client.Exec(s.t, "ss", "-Htn", "dst", database)) {
		_, port, _ := strings.Cut(strings.Fields(line)[3], ":")
		ports = append(ports, port)
	}
	drop("tcp dport 7001 tcp sport { " + strings.Join(ports, ", ") + " }")(s)
}

func TestLossOnOpenConnections(t *testing.T) {
	const retransmit = 200 * time.Millisecond // the kernel's shortest timeout
	const everySixth = " tcp flags & psh == psh numgen inc mod 6 == 0"
	stage(t,
		incident{name: "node", app: node(), then: drop("tcp dport 7000" + everySixth),
			users: traffic{path: "/call/0", perSecond: 10, slow: retransmit, hurtShare: 0.1},
			cause: report.CausePacketLoss, subject: api},
		incident{name: "go", app: golang(""), then: drop("tcp dport 7001" + everySixth),
			users: traffic{path: "/query/0", perSecond: 10, keepAlive: true, slow: retransmit, hurtShare: 0.1},
			cause: report.CausePacketLoss, subject: database},
		incident{name: "of-the-answers-python", app: python("server.py"), then: drop("tcp sport 7001" + everySixth),
			users: traffic{path: "/query/5", perSecond: 10, slow: retransmit, hurtShare: 0.1},
			cause: report.CausePacketLoss, subject: database},
		incident{name: "of-the-answers-node", app: node(), then: drop("tcp sport 7000" + everySixth),
			users: traffic{path: "/call/5", perSecond: 10, slow: retransmit, hurtShare: 0.1},
			cause: report.CausePacketLoss, subject: api},
	)
}

func TestForgottenConnection(t *testing.T) {
	users := traffic{path: "/query/0", perSecond: 3}
	stage(t,
		incident{name: "go", app: golang(""), then: forgetDatabaseConnections, users: users,
			cause: report.CauseDeadConnection, subject: database},
		incident{name: "node", app: node(), then: forgetDatabaseConnections, users: users,
			cause: report.CauseDeadConnection, subject: database},
	)
}

func TestLostSYNs(t *testing.T) {
	loss := drop("tcp dport 7000 tcp flags == syn numgen inc mod 10 == 0")
	users := traffic{path: "/connect/0", perSecond: 10, hurtShare: 0.05}
	stage(t,
		incident{name: "go", app: golang(""), then: loss, users: users, cause: report.CauseSYNLoss, subject: api},
		incident{name: "ruby", app: ruby(8), then: loss, users: users, cause: report.CauseSYNLoss, subject: api},
	)
}

// Only the app's queries are lost, so podtriage's own lookups say nothing of them.
func TestDroppedLookups(t *testing.T) {
	const forBilling = "udp dport 53 @th,160,32 0x0762696c" // the name starts with a label of 7 bytes, "bil..."
	stage(t,
		incident{name: "all-node", app: node(), then: drop(forBilling),
			users: traffic{path: "/lookup", perSecond: 2}, cause: report.CauseDNS},
		incident{name: "some-go", app: golang(""), then: drop(forBilling + " numgen inc mod 7 == 0"),
			users: traffic{path: "/lookup", perSecond: 4, hurtShare: 0.2}, cause: report.CauseDNS},
	)
}

func TestRefusedConnects(t *testing.T) {
	refuse := func(s *scene) { s.Network.Server.Filter(s.t, "input", "tcp dport 7000 reject with tcp reset") }
	users := traffic{path: "/connect/0", perSecond: 8}
	stage(t,
		incident{name: "node", app: node(), then: refuse, users: users, cause: report.CauseUnreachable},
		incident{name: "python", app: python("server.py --workers 4"), then: refuse, users: users, cause: report.CauseUnreachable},
	)
}

// Requests fail once the leak has used up the file descriptors.
func TestUnclosedSockets(t *testing.T) {
	stage(t,
		incident{name: "running-out-go", app: golang("").after("ulimit -n 170"),
			users: traffic{path: "/leak", perSecond: 15, hurtShare: 0.1},
			cause: report.CauseSocketLeak, subject: api},
		incident{name: "run-out-ruby", app: ruby(1).after("ulimit -n 100"),
			users: traffic{path: "/leak", perSecond: 20},
			cause: report.CauseSocketLeak, subject: api},
	)
}

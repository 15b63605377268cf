package incidents

import (
	"testing"

	"podtriage/checks/report"
)

func TestSlowDependency(t *testing.T) {
	const cause = report.CauseSlowDependency
	queueing := traffic{path: "/connect/2000", perSecond: 3}
	unqueued := traffic{path: "/call/2500", perSecond: 4, keepAlive: true}
	stage(t,
		incident{name: "queue-python", app: python("server.py --workers 4"), users: queueing, cause: cause, subject: api},
		incident{name: "queue-ruby", app: ruby(3), users: queueing, cause: cause, subject: api},
		incident{name: "no-queue-node", app: node(), users: unqueued, cause: cause, subject: api},
		incident{name: "no-queue-go", app: golang(""), users: unqueued, cause: cause, subject: api},
	)
}

func TestSilentPeerBehindPool(t *testing.T) {
	users := traffic{path: "/query/600000", perSecond: 4}
	stage(t,
		incident{name: "java", app: java(50), users: users, cause: report.CauseSlowDependency, subject: database},
		incident{name: "go", app: golang(""), users: users, cause: report.CauseSlowDependency, subject: database},
	)
}

// Two connections serve 5 queries a second, and 8 are asked for.
func TestSaturatedPool(t *testing.T) {
	users := traffic{path: "/query/400", perSecond: 8, keepAlive: true}
	stage(t,
		incident{name: "node", app: node(), users: users, cause: report.CauseSlowDependency, subject: database},
		incident{name: "java", app: java(50), users: users, cause: report.CauseSlowDependency, subject: database},
	)
}

func TestPeerDoesNotRead(t *testing.T) {
	users := traffic{path: "/publish", perSecond: 4}
	stage(t,
		incident{name: "python", app: python("server.py"), users: users, cause: report.CauseSlowDependency, subject: broker},
		incident{name: "node", app: node(), users: users, cause: report.CauseSlowDependency, subject: broker},
	)
}

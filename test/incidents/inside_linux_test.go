package incidents

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/checks/report"
)

// holdLedger takes the lock on a file of the app's from outside, as another pod on the volume would.
func holdLedger(s *scene) {
	file, err := os.Create(filepath.Join(s.dir, "ledger"))
	s.must(err)
	s.t.Cleanup(func() { file.Close() })
	s.must(unix.Flock(int(file.Fd()), unix.LOCK_EX))
}

// stallLogReader makes the pipe "log", whose reader is outside the pod and never reads.
func stallLogReader(s *scene) {
	path := filepath.Join(s.dir, "log")
	s.must(unix.Mkfifo(path, 0o600))
	reader, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	s.must(err)
	s.t.Cleanup(func() { reader.Close() })
}

func TestDeadlock(t *testing.T) {
	users := traffic{path: "/transfer", perSecond: 4}
	stage(t,
		incident{name: "python", app: python("server.py"), users: users, cause: report.CauseLock, function: "transfer"},
		incident{name: "python3.9", app: pythonOf("3.9"), users: users, cause: report.CauseLock, function: "transfer"},
		incident{name: "java", app: java(200), users: users, cause: report.CauseLock},
		// Go parks goroutines, and its threads look idle.
		incident{name: "go", app: golang(""), users: users, cause: report.CauseLock, function: "main.transfer"},
	)
}

// Requests come faster than one lock lets them through. All are answered, each later than the last.
func TestLockConvoy(t *testing.T) {
	users := traffic{path: "/report/340", perSecond: 4, patience: 30 * time.Second}
	stage(t,
		// The time in line goes to what the lock's holder does, where that shows.
		incident{name: "python", app: python("server.py"), users: users, cause: report.CauseSleep, function: "report"},
		incident{name: "java", app: java(200), users: users, cause: report.CauseLock},
		incident{name: "go", app: golang(""), users: users, cause: report.CauseSleep, function: "main.report"},
		incident{name: "healthy-python", app: python("server.py"), users: traffic{path: "/report/20", perSecond: 4}},
	)
}

func TestFileLock(t *testing.T) {
	users := traffic{path: "/ledger", perSecond: 3}
	stage(t,
		incident{name: "python", app: python("server.py --workers 4"), prepare: holdLedger, users: users, cause: report.CauseLock},
		incident{name: "go", app: golang(""), prepare: holdLedger, users: users, cause: report.CauseLock},
	)
}

func TestBlockedEventLoop(t *testing.T) {
	const hurtShare = 0.15 // the loop stands still for 1.5 s in every 4
	users := traffic{path: "/ok", perSecond: 10, slow: usualSlow / 2, hurtShare: hurtShare}
	keptAlive := users
	keptAlive.keepAlive = true
	stage(t,
		incident{name: "node", app: node().after("export STALL_MS=1500"), users: keptAlive, quiet: true, cause: report.CauseOneThread},
		incident{name: "python", app: python("loop.py --stall 1.5"), users: users, quiet: true, cause: report.CauseOneThread},
	)
}

func TestWorkersBusy(t *testing.T) {
	const cause = report.CauseWorkersBusy
	users := traffic{path: "/sleep/2000", perSecond: 3}
	stage(t,
		incident{name: "tcp-python", app: python("server.py --workers 3"), users: users, cause: cause, subject: ":8080"},
		incident{name: "tcp-ruby", app: ruby(3), users: users, cause: cause, subject: ":8080"},
		incident{name: "unix-php", app: phpFPM().behindNginx("fastcgi_pass unix:app.sock"), users: users,
			cause: cause, subject: "app.sock"},
		incident{name: "unix-python", app: python("server.py --workers 3 --unix app.sock").behindNginx("proxy_pass http://unix:app.sock"),
			users: users, cause: cause, subject: "app.sock"},
	)
}

func TestStalledLogReader(t *testing.T) {
	const toPipe = "exec >log"
	users := traffic{path: "/log", perSecond: 4}
	stage(t,
		incident{name: "go", app: golang("").after(toPipe), prepare: stallLogReader, users: users, cause: report.CauseLogPipe},
		incident{name: "java", app: java(50).after(toPipe), prepare: stallLogReader, users: users, cause: report.CauseLogPipe},
	)
}

// The handlers await something that never comes, and no thread or socket shows what.
func TestHangWithNothingToSee(t *testing.T) {
	const cause = report.CauseUnexplained
	users := traffic{path: "/hang", perSecond: 3}
	stage(t,
		// Node closes a connection as soon as its client gives up, so nothing piles up.
		incident{name: "node", app: node(), users: users, cause: cause, subject: ":8080"},
		incident{name: "python", app: python("loop.py"), users: users, cause: cause, subject: ":8080"},
	)
}

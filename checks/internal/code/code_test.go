package code

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

const (
	site   = "/usr/local/lib/python3.12/site-packages/"
	std    = "/usr/local/lib/python3.12/"
	flask  = "Flask.wsgi_app " + site + "flask/app.py 1473; <module> /usr/local/bin/gunicorn 8"
	goHTTP = "net/http.serverHandler.ServeHTTP /usr/local/go/src/net/http/server.go 3301"
	tomcat = "jakarta.servlet.http.HttpServlet.service HttpServlet.java 658; java.lang.Thread.run Thread.java 840"
	db     = "10.96.0.7:5432"
)

// frames reads "function file line; ...".
func frames(text string) (list []record.Frame) {
	for frame := range strings.SplitSeq(text, ";") {
		fields := strings.Fields(frame)
		line, _ := strconv.Atoi(fields[2])
		list = append(list, record.Frame{Function: fields[0], File: fields[1], Line: line})
	}
	return list
}

func snapshotOf(runtime record.Runtime, groups ...record.StackGroup) *record.Snapshot {
	for i := range groups {
		groups[i].Runtime = runtime
	}
	return &record.Snapshot{
		App:    &record.App{PID: 1, Readable: true},
		Stacks: &record.Stacks{Runtime: runtime, Module: "example.com/shop", Samples: 100, Groups: groups},
	}
}

func diagnosed(s *record.Snapshot, cause report.Cause, subject string) report.Diagnosis {
	diagnoses := []report.Diagnosis{{Cause: cause, Subject: subject}}
	Add(s, diagnoses)
	return diagnoses[0]
}

func wantCode(t *testing.T, s *record.Snapshot, cause report.Cause, subject string, want ...string) {
	t.Helper()
	var got []string
	for _, c := range diagnosed(s, cause, subject).Code {
		line := strings.TrimSpace(fmt.Sprintf("%s %s:%d %.0f%% %s", c.Function, c.File, c.Line, 100*c.Share, c.Calls))
		if c.HoldsLock {
			line += " (holds)"
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s %s: got %q, want %q", cause, subject, got, want)
	}
}

func TestEachCauseGetsItsOwnThreadsAndNoIdleOnes(t *testing.T) {
	const running, socket, sleeping = record.ActivityRunning, record.KernelSocket, record.KernelSleeping
	query := frames("Cursor.execute " + site + "psycopg/cursor.py 97; list_orders /app/shop/views.py 88; " + flask)
	s := snapshotOf(record.RuntimePython,
		record.StackGroup{Threads: 3, Kernel: socket, Peer: db, Frames: query},
		record.StackGroup{Threads: 1, Kernel: socket, Frames: query},
		record.StackGroup{Threads: 5, Kernel: socket, Peer: "10.96.0.8:6379", Frames: frames("cached /app/shop/cache.py 5; " + flask)},
		record.StackGroup{Threads: 0.4, Activity: running, Frames: frames("render /app/shop/views.py 20; " + flask)},
		record.StackGroup{Threads: 0.3, Activity: running, Frames: frames("render /app/shop/views.py 21; " + flask)},
		record.StackGroup{Threads: 0.3, Activity: running, Frames: frames(
			"dumps " + std + "json/__init__.py 231; send /app/shop/api.py 7; " + flask)},
		record.StackGroup{Threads: 6, Activity: record.ActivityGIL, Frames: frames("parse /app/shop/api.py 3; " + flask)},
		record.StackGroup{Threads: 0.5, Kernel: sleeping, Frames: frames("retry /app/shop/pay.py 12; " + flask)},
		record.StackGroup{Threads: 4, Kernel: sleeping, Frames: frames("poll /app/shop/jobs.py 9")},
		record.StackGroup{Threads: 30, Activity: record.ActivityPool, Frames: frames(
			"Queue.get " + std + "queue.py 171; work /app/shop/jobs.py 30")},
	)
	wantCode(t, s, report.CauseRoundTrips, db, "list_orders shop/views.py:88 100% psycopg's Cursor.execute")
	wantCode(t, s, report.CauseOwnCPU, "", "render shop/views.py:20 70%", "send shop/api.py:7 30% json's dumps")
	wantCode(t, s, report.CauseSleep, "", "retry shop/pay.py:12 100%")
	wantCode(t, s, report.CauseLock, "")
	wantCode(t, s, report.CauseSlowDependency, "10.96.0.9:80")
	wantCode(t, s, report.CauseDiskFull, "/data")
}

func TestADeadlockShowsBothSides(t *testing.T) {
	waiting := func(function string, line int, threads float64) record.StackGroup {
		return record.StackGroup{Threads: threads, Activity: record.ActivityLock, Frames: frames(fmt.Sprintf(
			"sync.(*Mutex).Lock /usr/local/go/src/sync/mutex.go 46; example.com/shop/bank.%s /src/bank/bank.go %d; %s", function, line, goHTTP))}
	}
	s := snapshotOf(record.RuntimeGo, waiting("Pay", 10, 60), waiting("Refund", 20, 38), waiting("Pay", 12, 1), waiting("Refund", 22, 1))
	wantCode(t, s, report.CauseLock, "",
		"example.com/shop/bank.Pay bank/bank.go:10 60% sync.(*Mutex).Lock",
		"example.com/shop/bank.Refund bank/bank.go:20 38% sync.(*Mutex).Lock",
		"example.com/shop/bank.Pay bank/bank.go:12 1% sync.(*Mutex).Lock (holds)",
		"example.com/shop/bank.Refund bank/bank.go:22 1% sync.(*Mutex).Lock (holds)")
}

func TestAJVMNamesTheHolderOutsideAnyRequest(t *testing.T) {
	s := snapshotOf(record.RuntimeJVM,
		record.StackGroup{Threads: 9, Activity: record.ActivityLock, Frames: frames(
			"com.shop.Prices.get Prices.java 14; com.shop.Prices$$SpringCGLIB$$0.get <generated> 0; " + tomcat)},
		record.StackGroup{Threads: 1, Parked: 1, Activity: record.ActivitySleep, Blocks: true, Frames: frames(
			"java.lang.Thread.sleep Thread.java 0; com.shop.Prices.reload Prices.java 40")},
	)
	wantCode(t, s, report.CauseLock, "",
		"com.shop.Prices.get Prices.java:14 90%", "com.shop.Prices.reload Prices.java:40 10% Thread.sleep (holds)")
}

func TestGoCallersAreNamedAndNotTheGoroutineThatReadsForThem(t *testing.T) {
	const network = record.ActivityNetwork
	s := snapshotOf(record.RuntimeGo,
		record.StackGroup{Threads: 9, Activity: network, Peer: db, Frames: frames(
			"net/http.(*persistConn).readLoop /go/src/net/http/transport.go 1")},
		record.StackGroup{Threads: 4, Activity: network, Frames: frames(
			"github.com/go-resty/resty/v2.(*Request).Get /go/pkg/mod/github.com/go-resty/resty/v2@v2.1.0/request.go 9;" +
				"main.price /src/main.go 30; " + goHTTP)},
	)
	wantCode(t, s, report.CauseSlowDependency, db, "main.price src/main.go:30 100% resty.(*Request).Get")
}

func TestAnAppThatIsInstalledAsAPackageIsStillOwnCode(t *testing.T) {
	s := snapshotOf(record.RuntimePython, record.StackGroup{Threads: 1, Activity: record.ActivityRunning, Frames: frames(
		"Template.render " + site + "jinja2/environment.py 1304; index " + site + "shop/views.py 5; " + flask)})
	wantCode(t, s, report.CauseOwnCPU, "", "index shop/views.py:5 100% jinja2's Template.render")
}

func TestNoLineIsNamedOnThinOrForeignEvidence(t *testing.T) {
	computing := func(threads float64, stack string) *record.Snapshot {
		return snapshotOf(record.RuntimePython, record.StackGroup{Threads: threads, Activity: record.ActivityRunning, Frames: frames(stack)})
	}
	wantCode(t, computing(0.02, "render /app/views.py 20; "+flask), report.CauseOwnCPU, "")
	wantCode(t, computing(1, flask+"; main /app/main.py 9"), report.CauseOwnCPU, "")
	supervisor := computing(0.1, "watch /app/supervise.py 3")
	supervisor.Stacks.Unread = record.StacksNoReader
	wantCode(t, supervisor, report.CauseOwnCPU, "")
}

func TestTheNextStepIsTheCommandThatWouldGetTheStacks(t *testing.T) {
	for name, c := range map[string]struct {
		stacks record.Stacks
		want   []string
	}{
		"Yama": {
			record.Stacks{Runtime: record.RuntimeGo, Unread: record.StacksRefused},
			[]string{"--profile=general", "-- podtriage --stacks"},
		},
		"a JVM": {
			record.Stacks{Runtime: record.RuntimeJVM, Unread: record.StacksNotAsked},
			[]string{"--profile=restricted", "-- podtriage --stacks"},
		},
		"too new": {
			record.Stacks{Runtime: record.RuntimePython, Unread: record.StacksUnknownVersion, Detail: "it is 3.20"},
			[]string{"it is 3.20"},
		},
		"Node.js":  {stacks: record.Stacks{Unread: record.StacksNoReader}},
		"all read": {stacks: record.Stacks{Runtime: record.RuntimeGo}},
	} {
		s := &record.Snapshot{
			Place: record.Place{InPod: true, Pod: "web", UID: 1000}, Stacks: &c.stacks,
			App: &record.App{PID: 1, UID: 1000, Container: "app", Readable: true, Needs: record.AccessSameIDs},
		}
		fix := diagnosed(s, report.CauseOwnCPU, "").Fix
		if (fix == "") != (c.want == nil) || slices.ContainsFunc(c.want, func(part string) bool { return !strings.Contains(fix, part) }) {
			t.Errorf("%s: the fix is %q, want %q in it", name, fix, c.want)
		}
	}
}

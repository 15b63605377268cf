package incidents

import (
	"os"
	"path/filepath"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

// catalogue is a JVM with a heap of 48 MiB, of which it keeps so many MiB in use, or all for "all".
func catalogue(kept string) program {
	return program{
		command: "java -Xmx48m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC Catalogue.java " + kept,
		tools:   []string{"java", "javac"},
	}
}

// firstCPU prints the first CPU that the test may use.
const firstCPU = `$(taskset -pc $$ | sed 's/.*: //; s/[-,].*//')`

// hogTheCPU spins outside the pod, on the CPU that a pinned app has. It is in the incident's
// session, so it takes no more from the other incidents than any busy app.
func hogTheCPU(s *scene) {
	testlab.NeedTool(s.t, "taskset")
	testlab.Start(s.t, testlab.Command{Program: "sh", Args: []string{"-c", "exec taskset -c " + firstCPU + ` sh -c 'while :; do :; done'`}})
}

// giveWay pins the app, once it has started, and gives it the least share of that CPU.
const giveWay = `(until [ -e started ]; do sleep 0.2; done; taskset -apc ` + firstCPU + ` 1; renice -n 19 $(ls /proc/1/task)) >/dev/null &`

func TestFullHeap(t *testing.T) {
	users := traffic{path: "/search", perSecond: 4}
	stage(t,
		incident{name: "java", app: catalogue("all"), users: users, cause: report.CauseGC, subject: "jvm"},
		incident{name: "healthy-java", app: catalogue("8"), users: users},
	)
}

func TestNoisyNeighbour(t *testing.T) {
	app := program{command: "ruby busy.rb", tools: []string{"ruby", "taskset", "renice"}}.after(giveWay)
	crowd := func(s *scene) {
		s.must(os.WriteFile(filepath.Join(s.dir, "started"), nil, 0o600))
		hogTheCPU(s)
	}
	stage(t,
		incident{name: "ruby", app: app, then: crowd, users: traffic{path: "/work", perSecond: 4}, cause: report.CauseCPUContention},
		incident{name: "healthy-ruby", app: program{command: app.command, tools: app.tools}, then: crowd, users: traffic{path: "/ok", perSecond: 4}},
	)
}

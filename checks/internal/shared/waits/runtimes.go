package waits

import (
	"strconv"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/stacks"
	"podtriage/probes/record"
)

// RuntimeStep says how to see where in its own code the app waits, which no counter shows.
func RuntimeStep(s *record.Snapshot) string {
	var runtime record.Runtime
	if s.Vitals.Threads != nil {
		runtime = s.Vitals.Threads.Runtime
	}
	if s.App == nil || s.App.PID == 0 {
		return s.Owner.Title() + "'s threads are not visible from here. " + advice.AccessFix(s)
	}
	if database, found := advice.AppDatabase(s); found {
		return database.HolderStep(s)
	}
	if stacks.AreEnough(stacks.Requests(stacks.Groups(s.Stacks)), s.Stacks) {
		return "The sampled stacks show where each request is. --verbose prints them."
	}
	if step := advice.StacksStep(s); step != "" {
		return step
	}
	pid := strconv.Itoa(s.App.PID)
	switch runtime {
	case record.RuntimeJVM:
		return "A thread dump shows where each request is. This prints one to " + s.Owner.Name() +
			"'s log:" + inAppContainer(s, "kill -QUIT "+pid)
	case record.RuntimeGo:
		return "A goroutine profile shows where each request is. If " + s.Owner.Name() +
			" serves net/http/pprof, fetch /debug/pprof/goroutine?debug=2 from it."
	case record.RuntimePython:
		return advice.Step(s, "A dump of its stacks shows where each request is. With py-spy, as root with SYS_PTRACE",
			advice.WithAppAccess.Tool("py-spy dump --subprocesses --pid "+pid))
	case record.RuntimeNode:
		return "A CPU profile or the pending promises show where each request is. This opens Node's inspector on the pod's own port 9229:" +
			inAppContainer(s, "kill -USR1 "+pid)
	case record.RuntimePHP:
		return "PHP-FPM's slow log shows where each request is: set slowlog, and request_slowlog_timeout = 1s."
	case record.RuntimeRuby:
		return advice.Step(s, "A dump of its stacks shows where each request is. With rbspy, as root with SYS_PTRACE",
			advice.WithAppAccess.Tool("rbspy snapshot --pid "+pid))
	case record.RuntimeDotNet:
		return "A dump of its stacks shows where each request is. With the .NET diagnostic tools:" +
			inAppContainer(s, "dotnet-stack report --process-id "+pid)
	}
	return s.Owner.Title() + "'s own view shows where each request is: a dump of its stacks, its slow log or its traces."
}

// inAppContainer runs a command in the app's own container, or plainly on a host.
func inAppContainer(s *record.Snapshot, line string) string {
	if !advice.InDebugContainer(s) {
		return advice.Line(s, advice.Here.Tool(line))
	}
	return advice.Line(s, advice.ExecInShell(line))
}
